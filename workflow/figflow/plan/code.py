"""Which of figflow's own files, and which libraries, a stage's result depends on."""

from __future__ import annotations

import importlib.metadata
import importlib.util
import os
import re
from functools import cache, cached_property, partial
from pathlib import Path

from figflow.plan.digests import Digests, of_value

# Imports under TYPE_CHECKING do not run. Those inside functions do.
_TYPING = re.compile(r"^if TYPE_CHECKING:\n(?:(?:    .*)?\n)*", re.MULTILINE)
_FROM = re.compile(r"^\s*from (fig(?:flow|style)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_RULES = of_value([_TYPING.pattern, _FROM.pattern])[:8]  # new rules must find imports anew


@cache
def version(library: str) -> str | None:
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return None


def imports(path: str) -> list[str]:
    found = _FROM.findall(_TYPING.sub("", Path(path).read_text(encoding="utf-8")))
    return [f"{base}.{name}" for base, names in found for name in re.findall(r"\w+", names)]


class Code:
    def __init__(self, digests: Digests) -> None:
        self._digests = digests
        self._closures: dict[tuple[str, ...], str] = {}

    @cached_property
    def _files(self) -> dict[str, str]:
        files = {}
        for package in ("figflow", "figstyle"):
            spec = importlib.util.find_spec(package)
            assert spec is not None and spec.submodule_search_locations
            root = spec.submodule_search_locations[0]
            for folder, folders, names in os.walk(root):
                folders[:] = [name for name in folders if name != "__pycache__"]
                prefix = package + folder[len(root) :].replace(os.sep, ".")
                for name in names:
                    if not name.startswith(".") and not name.endswith((".mplstyle", "~")):
                        module = f"{prefix}.{name.removesuffix('.py')}".removesuffix(".__init__")
                        files[module] = f"{folder}/{name}"
        return files

    def digest(self, *modules: str) -> str:
        """Of these modules and all of ours that they import. `name.*` is a whole package."""
        if modules not in self._closures:
            todo = [name for name in modules if not name.endswith(".*")]
            for package in (name[:-1] for name in modules if name.endswith(".*")):
                todo += [name for name in self._files if name.startswith(package)]
            seen: dict[str, str | None] = {}
            while todo:
                name = todo.pop()
                # figflow/__init__.py only forwards the notebook API.
                if name in seen or name in ("", "figflow"):
                    continue
                todo.append(name.rpartition(".")[0])
                if path := self._files.get(name):
                    seen[name] = digest = self._digests.file(path)
                    todo += self._digests.derived(name, f"{_RULES}{digest}", partial(imports, path))
            self._closures[modules] = of_value(sorted(seen.items()))
        return self._closures[modules]
