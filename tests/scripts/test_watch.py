"""What users' code reads is a dependency, listed or not; nothing else is."""

import json
import shutil
import textwrap

import pandas as pd
import pytest

from papers import Paper


def scripted(folder, body):
    paper = Paper(folder, "figures:\n  mine: {script: scripts/plot.py}\n")
    head = "import glob, os, pathlib\nimport matplotlib.pyplot as plt\n"
    paper.write("scripts/plot.py", head + textwrap.dedent(body) + "\nplt.plot(values)\n")
    return paper


def plotted(paper):
    """The values after a build, which must leave nothing more to do."""
    values = paper.csv("mine")["y"].tolist()
    assert paper.plan().figures["mine"].reasons == []
    return values


def test_local_modules_at_any_depth(tmp_path):
    paper = scripted(tmp_path, "from shared import scale\nvalues = [scale.FACTOR]")
    paper.write("scripts/shared/scale.py", "from base import FACTOR")
    paper.write("base.py", "FACTOR = 1")
    paper.write("scripts/other.py", "")
    assert plotted(paper) == [1]
    receipt = json.loads((paper / "build/draw/mine/receipt.json").read_text())
    read = set(receipt["read"])
    assert read == {"scripts/plot.py", "scripts/shared/scale.py", "base.py"}
    paper.write("scripts/other.py", "unused = 1")
    assert paper.build() == []
    paper.write("base.py", "FACTOR = 2")
    assert paper.plan().figures["mine"].reasons == ["base.py changed"]
    assert plotted(paper) == [2]
    assert not list(tmp_path.rglob("__pycache__"))


READ = "values = [int(open(name).read()) for name in sorted(names)]"
FINDERS = {
    "glob": f"names = glob.glob('runs/*/n.txt')\n{READ}",
    "rglob": f"names = pathlib.Path().rglob('n.txt')\n{READ}",
    "exists": f"names = filter(os.path.exists, ['runs/a/n.txt', 'runs/b/n.txt'])\n{READ}",
    "chdir": f"os.chdir(os.path.dirname(__file__))\nnames = glob.glob('../runs/*/*')\n{READ}",
    "processes": """
        import multiprocessing
        def number(name): return int(open(name).read())
        with multiprocessing.get_context("fork").Pool(1) as pool:
            values = pool.map(number, sorted(glob.glob("runs/*/*.txt")))
    """,
    "threads": """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(2) as pool:
            values = list(pool.map(lambda n: int(open(n).read()), sorted(glob.glob("runs/*/*"))))
    """,
}


@pytest.mark.parametrize("finder", FINDERS)
def test_a_result_that_arrives_or_changes_is_noticed(tmp_path, finder):
    paper = scripted(tmp_path, FINDERS[finder])
    paper.write("runs/a/n.txt", "1")
    (paper / "runs/b").mkdir()
    assert plotted(paper) == [1]
    paper.write("runs/b/n.txt", "2")
    assert plotted(paper) == [1, 2]
    paper.write("runs/a/n.txt", "3")
    assert paper.plan().figures["mine"].reasons != []


@pytest.mark.parametrize(
    "frame",
    [
        "pq.ParquetFile('parts/n.parquet').read().to_pandas()",
        "pandas.read_parquet(pathlib.Path('parts', 'n').with_suffix('.parquet'))",
        "pandas.read_parquet('parts')",
    ],
)
def test_a_file_that_a_library_opens_natively(tmp_path, frame):
    paper = scripted(tmp_path, f"import pandas, pyarrow.parquet as pq\nvalues = {frame}['n']")
    (paper / "parts").mkdir()
    for value in (1, 2):
        pd.DataFrame({"n": [value]}).to_parquet(paper / "parts/n.parquet")
        assert plotted(paper) == [value]


def test_what_it_writes_itself_is_no_change_and_the_folder_can_move(tmp_path):
    body = """
        import tempfile
        values = [int(open(os.path.abspath("n.txt")).read()), len(glob.glob("*.txt"))]
        if not os.path.exists("notes"):
            os.mkdir("notes")
        print(values, file=open("notes/log", "a"))
        pathlib.Path("summary").write_text("done")
        with tempfile.NamedTemporaryFile() as scratch:
            open(scratch.name).read()
    """
    paper = scripted(tmp_path / "old", body)
    paper.write("n.txt", "4")
    assert plotted(paper) == [4, 1]
    moved = Paper(shutil.move(tmp_path / "old", tmp_path / "new"))
    assert moved.build() == []


def test_a_tweak_and_a_reader_are_followed_too(tmp_path):
    paper = Paper(
        tmp_path,
        """
        datasets:
          mine: {path: run.odd, reader: "code/odd.py:read"}
        figures:
          mine: {kind: cdf, data: mine, x: n, tweak: "code/notes.py:title"}
        """,
    )
    paper.write("run.odd", "1 2")
    paper.write("code/units.py", "FACTOR = 1")
    paper.write(
        "code/odd.py",
        "import pandas, units\ndef read(path):\n"
        "    numbers = [int(n) * units.FACTOR for n in path.read_text().split()]\n"
        "    return pandas.DataFrame({'n': numbers})",
    )
    paper.write("title.txt", "One")
    paper.write("code/notes.py", "def title(_, axes): axes[0].set_title(open('title.txt').read())")
    assert paper.csv("mine")["value"].max() == 2
    assert paper.build() == []
    paper.write("title.txt", "Two")
    assert [job.stage for job in paper.build()] == ["draw"]
    paper.write("code/units.py", "FACTOR = 5")
    assert paper.csv("mine")["value"].max() == 10
    assert paper.build() == []
