"""Data flows one way, and the imports follow it."""

import ast
import sys

import pytest

from places import ROOT

PACKAGE = ROOT / "workflow" / "figflow"
BASE = {"errors", "lazy", "atomic", "quantities", "values", "usercode", "auditing", "warm"}
BASE |= {"columns", "stored"}
# What each package may import when it runs, besides itself and BASE.
MAY_IMPORT = {
    "trials": set(),
    "readers": {"spec.base", "spec.reading", "trials.store"},
    "schedules": set(),
    "timeline": {"trials.checkpoints"},
    "maps": {"timeline", "figstyle"},
    "kinds": {"spec.base", "spec.figures", "timeline", "maps", "trials.grid", "figstyle"},
    "spec": {"kinds", "readers._streams", "trials", "figstyle"},
    "plan": {"spec", "readers._streams", "trials.store", "figstyle"},
    "publish": {"plan", "readers._streams", "timeline", "trials", "figstyle"},
}


def imports(path):
    """Dotted names, without those under TYPE_CHECKING."""
    todo = [ast.parse(path.read_text(encoding="utf-8"))]
    while todo:
        node = todo.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}: code digests follow only absolute imports"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
            todo += node.orelse
        else:
            todo += ast.iter_child_nodes(node)


def within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def offenders(folder, is_allowed):
    files = sorted(folder.rglob("*.py"))
    assert files
    return [(path.name, name) for path in files for name in imports(path) if not is_allowed(name)]


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_directions(package):
    allowed = {package, *BASE, *MAY_IMPORT[package]}

    def is_allowed(name):
        ours = name.startswith(("figflow.", "figstyle"))
        return not ours or within(name.removeprefix("figflow."), allowed)

    assert offenders(PACKAGE / package, is_allowed) == []


def test_figstyle_stands_alone():
    banned = {"figflow", "snakemake", "pandas", "pydantic"}
    assert offenders(ROOT / "figstyle", lambda name: not within(name, banned)) == []


def test_trials_need_only_torch():
    own = {"figflow.trials", "figflow.errors", "figflow.atomic", "figflow.quantities"}
    allowed = {"torch", *own, *sys.stdlib_module_names}
    assert offenders(PACKAGE / "trials" / "worker", lambda name: within(name, allowed)) == []


def test_readers_never_draw_and_kinds_never_read():
    drawing, reading = {"matplotlib", "seaborn"}, {"pathlib", "os", "pyarrow", "figflow.lazy.pq"}
    assert offenders(PACKAGE / "readers", lambda name: not within(name, drawing)) == []
    assert offenders(PACKAGE / "kinds", lambda name: not within(name, reading)) == []
