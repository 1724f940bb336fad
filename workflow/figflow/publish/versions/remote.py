"""Commit figflow's files to a folder of a git remote, from a scratch clone with no working tree."""

import json
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from figflow.errors import FigflowError, listing
from figflow.files import stored
from figflow.publish.versions import git

RECORD = "figflow-files.json"
"""In the remote's folder: git's id of each file, as figflow last wrote it."""
FORMAT, VERSION = "figflow-files", 1
# What the user's own repository may say about reaching a remote, and about who commits.
_CARRIED = r"^(credential|http|ssh|url|user|author|committer)\.|^core\.(sshcommand|askpass)$"
_ATTEMPTS = 5


@dataclass(frozen=True)
class Change:
    word: str
    path: str
    blob: str | None


class Clone:
    def __init__(self, remote: str, branch: str | None, scratch: Path) -> None:
        self._scratch = scratch
        pairs = git.records(git.ask(".", "config", "-z", "--get-regexp", _CARRIED))
        self._variables = {"GIT_CONFIG_COUNT": str(len(pairs)), "GIT_LITERAL_PATHSPECS": "1"}
        for n, pair in enumerate(pairs):
            key, valued, value = pair.partition("\n")
            self._variables[f"GIT_CONFIG_KEY_{n}"] = key
            self._variables[f"GIT_CONFIG_VALUE_{n}"] = value if valued else "true"
        self._git("clone", "--quiet", "--bare", "--origin=origin", "--", _address(remote), ".")
        self.branch = self._choose(branch)

    def _git(self, *words: str, given: bytes = b"") -> str:
        return git.run(self._scratch, "--git-dir=.", *words, given=given, **self._variables)

    def _choose(self, asked: str | None) -> str:
        known = self._git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()
        branch = asked or self._git("symbolic-ref", "HEAD").removeprefix("refs/heads/")
        if branch in known or not known:
            return branch
        if not asked and len(known) == 1:
            return known[0]
        raise FigflowError(f"it has no branch '{branch}'. Give --branch: {listing(known)}")

    def _tip(self) -> str | None:
        return (
            self._git("for-each-ref", "--format=%(objectname)", f"refs/heads/{self.branch}") or None
        )

    def _store(self, content: bytes) -> str:
        return self._git("hash-object", "-w", "--no-filters", "--stdin", given=content)

    def push(
        self, files: dict[str, bytes], folder: PurePosixPath, *, dry: bool
    ) -> tuple[list[Change], str | None]:
        """What changes, and the commit. If a coauthor gets in first, it is made again on theirs."""
        ours = {name: self._store(content) for name, content in sorted(files.items())}
        record = json.dumps({"format": FORMAT, "version": VERSION, "files": ours}, indent=1)
        ours[RECORD] = self._store(f"{record}\n".encode())
        branch = f"refs/heads/{self.branch}"
        for _ in range(_ATTEMPTS):
            tip = self._tip()
            changes = self._changes(tip, ours, folder)
            if dry or not changes:
                return changes, None
            commit = self._commit(tip, changes)
            try:
                self._git("push", "--quiet", "origin", f"{commit}:{branch}")
            except git.GitError:
                self._git("fetch", "--quiet", "origin", "+refs/heads/*:refs/heads/*")
                if self._tip() == tip:
                    raise
            else:
                return changes, commit
        raise FigflowError(f"it changed {_ATTEMPTS} times meanwhile. Run the same command again.")

    def _changes(
        self, tip: str | None, ours: dict[str, str], folder: PurePosixPath
    ) -> list[Change]:
        listed = git.records(self._git("ls-tree", "-z", tip, "--", f"{folder}/")) if tip else []
        entries = (each.split("\t", 1) for each in listed)
        theirs = {PurePosixPath(path).name: about.split()[2] for about, path in entries}
        recorded = self._recorded(theirs[RECORD], folder) if RECORD in theirs else {}
        changes, refused = [], []
        for name in ours | recorded:
            path, there, blob = str(folder / name), theirs.get(name), ours.get(name)
            if there == blob:
                continue
            if there is None or there == recorded.get(name) or name == RECORD:
                changes.append(
                    Change("remove" if not blob else "update" if there else "add", path, blob)
                )
            else:
                who = self._git("log", "-1", "--format=%an, in %h", str(tip), "--", path)
                how = "was edited" if name in recorded else "is not figflow's; it was committed"
                refused.append(f"{path} {how} by {who}")
        if refused:
            raise FigflowError(
                "nothing was pushed.\n  "
                + "\n  ".join(refused)
                + "\nCarry any edit into paper.yaml. Then delete or rename the file there, or give "
                "another --folder."
            )
        return changes

    def _recorded(self, blob: str, folder: PurePosixPath) -> dict[str, str]:
        copy = self._scratch / RECORD
        copy.write_bytes(os.fsencode(self._git("cat-file", "-p", blob)))
        try:
            files = stored.read(copy, FORMAT, VERSION, "Restore it there, or delete it.").get(
                "files"
            )
        except FigflowError as error:
            raise FigflowError(str(error).replace(str(copy), str(folder / RECORD))) from None
        return files if isinstance(files, dict) else {}

    def _commit(self, tip: str | None, changes: list[Change]) -> str:
        self._git("read-tree", tip or "--empty")
        nothing = "0" * len(tip or "")
        # --index-info would replace a file of theirs that stands where the folder should be.
        added = [w for c in changes if c.blob for w in ("--cacheinfo", f"100644,{c.blob},{c.path}")]
        removed = "".join(f"0 {nothing}\t{c.path}\0" for c in changes if not c.blob)
        self._git("update-index", "--add", *added, "-z", "--index-info", given=os.fsencode(removed))
        message = "Update the figures, numbers and tables\n\n"
        message += "".join(f"{each.word} {each.path}\n" for each in changes)
        parents = ["-p", tip] if tip else []
        return self._git(
            "commit-tree", *parents, self._git("write-tree"), given=os.fsencode(message)
        )


def _address(remote: str) -> str:
    """Of one of the user's remotes, a path, or a URL."""
    named = git.ask(".", "remote", "get-url", "--push", "--", remote)
    top = git.ask(".", "rev-parse", "--show-toplevel") if named else None
    path = Path(top or ".", named or remote)
    if os.path.exists(path):  # noqa: PTH110 (a long URL makes Path.exists raise)
        return str(path.resolve())
    if ":" not in (named or remote):
        known = listing((git.ask(".", "remote") or "").split())
        raise FigflowError(f"no such remote, folder or URL. The remotes here are: {known}")
    return named or remote


def shown(text: str) -> str:
    """Without the token that a URL may hold."""
    return re.sub(r"://[^/@\s]*@", "://", text)
