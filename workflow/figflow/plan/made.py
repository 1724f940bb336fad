"""What Snakemake last knew of the data that users' rules make, for those who work without it."""

from pathlib import Path

import msgspec

from figflow.files import atomic
from figflow.plan.digests import BUILD, signature

RECORD = Path(BUILD, "made.json")


class Made(msgspec.Struct):
    """A file or folder that one of the user's rules makes. Paths are from the paper's folder."""

    rule: str
    inputs: dict[str, list[int] | None]
    """Those of the rules before it too, each with its signature when the rule was up to date."""
    snakefiles: dict[str, list[int] | None]
    is_due: bool
    readers: list[str]
    """The folders of the jobs that wait for it: `job.folder`, for a figure."""

    def reason(self, path: str) -> str | None:
        """Why the rule has to run, or may have to. Only Snakemake can tell for certain."""
        if self.is_due or not Path(path).exists():
            return f"rule {self.rule} has to make {path}"
        for each, seen in (self.inputs | self.snakefiles).items():
            if signature(each) != seen:
                return f"{each} changed, so rule {self.rule} may have to make {path} again"
        return None


def recorded() -> dict[str, Made]:
    """By path. A run of Snakemake, also a dry one, records those that its targets need."""
    try:
        return msgspec.convert(atomic.read_cached(RECORD) or {}, dict[str, Made])
    except msgspec.ValidationError:
        return {}


def reasons(known: dict[str, Made] | None = None) -> dict[str, list[str]]:
    """By `job.folder`: why a rule of the user's should run before that job, once a rule."""
    found: dict[str, dict[str, str]] = {}
    for path, made in (recorded() if known is None else known).items():
        for reader in made.readers if (reason := made.reason(path)) else ():
            found.setdefault(reader, {}).setdefault(made.rule, str(reason))
    return {reader: list(by_rule.values()) for reader, by_rule in found.items()}


def record(new: dict[str, Made], readers: set[str]) -> None:
    """`new` is all that these `readers` wait for. What other jobs wait for stays."""
    old, whole = recorded(), dict(new)
    for path, made in old.items():
        if others := [reader for reader in made.readers if reader not in readers]:
            own = new[path].readers if path in new else []
            whole[path] = msgspec.structs.replace(new.get(path, made), readers=[*others, *own])
    if whole != old:
        atomic.write_json(RECORD, msgspec.to_builtins(whole))
