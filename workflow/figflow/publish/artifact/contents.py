"""What the archive holds, so that an evaluator can rebuild and verify every figure."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

import yaml

from figflow.errors import FigflowError, listing
from figflow.files.archives import Members
from figflow.files.streams import read_text
from figflow.plan import authored, paths
from figflow.plan.digests import BUILD, of_file
from figflow.plan.graph import Plan
from figflow.plan.settings import PAPER, other_venue
from figflow.publish import DIST
from figflow.publish.artifact import environment, instructions, manifest, remeasuring
from figflow.publish.review import origins
from figflow.publish.verification import expected
from figflow.trials import origin, reads

ARCHIVE = DIST / "artifact.tar.gz"
TIMINGS = DIST / "artifact-timings.json"
ROOT = "artifact/"


def members(plan: Plan) -> tuple[Members, list[str]]:
    """What the archive holds, by name; and notes for the author."""
    plan.require_current()
    inputs = _inputs(plan)
    trials = [remeasuring.pack(plan, name, set(inputs)) for name in plan.trials]
    inputs = _inside([*inputs, *(path for trial in trials for path in trial.files)])
    rules, left_out = _rules(plan, inputs)
    inputs += rules
    output = plan.output if origin.is_inside(plan.output) else "figures"
    made: Members = {f"{output}/{Path(path).name}": Path(path) for path in plan.products()}

    results, notes = _results(plan)
    made[str(expected.INDEX)] = expected.encode(results)
    for name, job in plan.figures.items():
        made[str(expected.csv_path(name))] = expected.compress(Path(job.outputs[1]).read_bytes())

    scripts = {*rules, *(path for job in plan.makers() for path in origins.code(job))}
    read = {path for job in plan.makers() for path in origins.data(job)}
    pins = environment.pins((path for path in scripts if path.endswith((".py", ".ipynb"))), read)
    name, content = environment.wheel()
    wheel = f"environment/{name}"
    lines = [f"./{wheel}", *(f"{package}=={version}" for package, version in pins.items())]
    made |= {wheel: content, instructions.REQUIREMENTS: "\n".join([*lines, ""]).encode()}

    for trial in (trial for trial in trials if trial.packages):
        made[trial.requirements] = "".join(
            f"{n}=={v}\n" for n, v in trial.packages.items()
        ).encode()

    left_out |= {path: why for trial in trials for path, why in trial.lacking.items()}
    if left_out:
        named = listing((f"{path} ({why})" for path, why in left_out.items()), 5)
        notes.append(f"it lacks {named}. `artifact: {{include: ...}}` packs files of any size.")
    described = manifest.describe(plan, output, pins, results.get("seconds", {}), trials)
    readme = instructions.readme(plan, described, results, output, wheel, trials)
    made["README.md"] = readme.encode()
    own = ["README.md", manifest.NAME, instructions.REQUIREMENTS]
    if taken := [path for path in own if path in inputs]:
        raise FigflowError(
            f"{taken[0]}: the artifact has its own file of that name. Rename or move yours."
        )
    whole: Members = {path: Path(path) for path in inputs} | made
    if output != plan.output:
        whole[PAPER] = _with_default_output()
    if venue := other_venue():
        text = packed.decode() if isinstance(packed := whole[PAPER], bytes) else read_text(packed)
        whole[PAPER] = _with_venue(text, venue).encode()
    described["files"] = {path: _digest(whole[path]) for path in sorted(whole)}
    return whole | {manifest.NAME: expected.encode(described)}, notes


def _inputs(plan: Plan) -> list[str]:
    found = [PAPER, *filter(os.path.isfile, ["Snakefile"])]
    found += paths.files_in("profiles/default") if Path("profiles/default").is_dir() else []
    found += [path for job in plan.makers() for path in origins.files(job)]
    for pattern in plan.settings.include:
        matched = [file for path, _ in paths.matches(pattern) for file in paths.files_in(path)]
        if not matched or not all(map(os.path.isfile, matched)):
            raise FigflowError(f"{PAPER}: artifact.include: no file matches '{pattern}'")
        found += [p for p in matched if Path(p).parts[0] not in (BUILD, DIST.name)]
    return _inside(found)


def _rules(plan: Plan, held: list[str]) -> tuple[list[str], dict[str, str]]:
    """The sources of the user's rules; and those that cannot be packed, each with the reason."""
    own = (f"{BUILD}/logs/", f"{DIST}/", f"{plan.output}/", f"{expected.FOLDER}/", "README.md")
    found = [path for path in authored.files() if path not in held and not path.startswith(own)]
    found = list(reads.Places().local(found))
    reasons = {path: remeasuring.unpackable(path) for path in found}
    return [path for path in found if not reasons[path]], {
        p: why for p, why in reasons.items() if why
    }


def _inside(found: list[str]) -> list[str]:
    if outside := sorted({path for path in found if not origin.is_inside(path)}):
        raise FigflowError(
            f"an evaluator would not find {listing(outside, 3)}: a path must be relative and stay "
            "inside the paper's folder. Link its folder in with `ln -s`, and use the link's path; "
            "the artifact then holds the files themselves."
        )
    return sorted(set(map(os.path.normpath, found)))


def _results(plan: Plan) -> tuple[dict[str, Any], list[str]]:
    """Always those of the figures that are packed, with the timings of the recorded ones."""
    results, old = expected.describe(plan, plan.makers()), expected.load()
    if old is None:
        return results, ["`figflow verify --record` would give its README measured times"]
    notes = []
    names = [
        name
        for section, key in (("figures", "csv"), ("numbers", "text"), ("tables", "tex"))
        for name in old[section] | results[section]
        if old[section].get(name, {}).get(key) != results[section].get(name, {}).get(key)
    ]
    if names:
        notes.append(
            f"it holds today's results, which differ from {expected.FOLDER}/ in {listing(names)}. "
            "`figflow verify` shows how."
        )
    return results | {"seconds": old.get("seconds", {})}, notes


def _with_default_output() -> bytes:
    """paper.yaml without its `output`, which points outside the paper's folder."""
    text, count = re.subn(r"(?m)^output *: *\S.*$", "output: figures", read_text(Path(PAPER)))
    if count != 1:
        raise FigflowError(f"{PAPER}: write `output:` and its folder on a line of their own")
    return text.encode()


def _with_venue(text: str, venue: str) -> str:
    """paper.yaml with the venue of `--config`, for which the packed figures were drawn."""
    root: Any = yaml.compose(text, yaml.BaseLoader)
    start = end = root.value[0][0].start_mark
    after = ", " if root.flow_style else "\n" + " " * start.column
    for key, value in (pair for pair in root.value if pair[0].value == "venue"):
        start, end = key.start_mark, value.end_mark
        # An indented mapping ends where the next key starts.
        after *= isinstance(value, yaml.MappingNode) and not value.flow_style
    return f"{text[: start.index]}venue: {json.dumps(venue)}{after}{text[end.index :]}"


def _digest(member: Path | bytes) -> str | None:
    return hashlib.sha256(member).hexdigest() if isinstance(member, bytes) else of_file(member)


def timings(plan: Plan) -> dict[str, Any]:
    """This build's own, for beside the archive. They leave out the start of each process."""
    figures = {
        name: round(sum((each.receipt or {}).get("seconds", 0) for each in job.chain()), 1)
        for name, job in plan.figures.items()
    }
    return {"format": "figflow-timings", "version": 1, "rebuild_s": figures}
