"""The quick search for imports, against Python's own parser."""

import ast

from figflow.plan import code
from places import ROOT

# These import the bare package for its folder or its drawing functions, which `draw` covers.
BARE = {"figflow", "figstyle"}


def run_imports(node):
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return [name for child in node.orelse for name in run_imports(child)]
    if isinstance(node, ast.ImportFrom):
        base = "figflow.RELATIVE" if node.level else node.module
        return [f"{base}.{alias.name}" for alias in node.names]
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    return [name for child in ast.iter_child_nodes(node) for name in run_imports(child)]


def test_no_import_of_our_own_code_is_missed():
    files = [*ROOT.glob("workflow/figflow/**/*.py"), *ROOT.glob("figstyle/**/*.py")]
    assert len(files) > 100
    for path in files:
        names = run_imports(ast.parse(path.read_text(encoding="utf-8")))
        ours = {name for name in names if name.split(".")[0] in BARE} - BARE
        assert ours <= set(code.imports(str(path))), path
