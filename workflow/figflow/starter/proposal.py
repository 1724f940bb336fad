"""A first paper.yaml. Each figure in it has been built once; the rest is commented out."""

import io
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, redirect_stderr
from pathlib import Path
from typing import Any

import pandas as pd

from figflow.api import notebook
from figflow.errors import FigflowError
from figflow.files.streams import COMPRESSED
from figflow.plan import paths
from figflow.plan.graph import Plan
from figflow.reference.schema import FILE
from figflow.spec.targets import TARGETS
from figflow.starter.survey import Found, name_for, survey

MAX_TRIED, MAX_LISTED, MAX_RUNS = 8, 30, 6
MAX_BYTES = 64 * 10**6  # of all that is tried, taking a compressed file to grow tenfold
_USUAL_KIND = {
    "snapshot": "memory",
    "torch-log": "memory",
    "nvidia-smi": "memory",
    "salus": "cdf",
    "sacct": "cdf",
    "profiler": "ranks",
    "rank-events": "ranks",
    "fairscale": "layers",
    "dtr": "sweep",
    "memory-map": "memmap",
}
_STEP = re.compile(r"t|(time|elapsed)(_s)?|(global_)?step|epoch|iter(ation)?")
_COUNTER = re.compile(r"(^|_)(id|idx|index|seed|rep|repeat|run|trial)$|^(column|unnamed)_\d+$")
_MEMORY = re.compile(r"(mem|alloc|reserved|rss).*_(bytes|[kmg]i?b)$")
# What people write in place of a result.
_NO_VALUE = re.compile(r"'(OOM|oom|DNF|[Tt]imeout|TIMEOUT|[Ff]ail(?:ed)?|FAIL(?:ED)?)' in column")
_SAMPLE_DATASET = """\
  # A modelled schedule, not a measurement. Replace it with your own files.
  example:
    schedule:
      strategy: 1f1b
      ranks: 4
      layers: 4
      microbatches: 4
      sizes: {weights: 1GiB, activations: 1GiB}
  # results: results/{system}.csv        # {system} becomes a column"""
_SAMPLE_FIGURE = """\
  example: {kind: ranks, data: example, width: full, height: 2.4in}
  # latency: {kind: cdf, data: results, x: latency, by: system}
  # mine: {script: plot.py}              # a matplotlib script, unchanged"""

Entry = dict[str, Any]


def paper_yaml(folder: Path) -> str:
    with chdir(folder):
        found, here = survey(), Path.cwd()
    taken, datasets, figures = [*TARGETS, "example"], [], []
    room, tried, built = MAX_BYTES, 0, 0
    # A tool's own format is more surely a result than a table, which may hold settings.
    ranked = sorted(found.datasets, key=lambda each: each.format == "table")
    queue = ranked[:MAX_LISTED]
    while queue:
        each = queue.pop(0)
        name = name_for(each.path, taken)
        with chdir(here):
            where, size = _first_runs(each.path)
        entry: Entry | None = None
        if size > room or built >= MAX_TRIED or tried >= 2 * MAX_TRIED:
            why = "not tried, to keep `figflow init` quick"
        else:
            room, tried = room - size, tried + 1
            print(f"reading {each.path}", flush=True)
            entry, why, source = _try(here, name, each, where)
            if not entry and 1 < len(members := _matches_in(here, each.path)) <= MAX_RUNS:
                queue += [Found(path, each.format) for path in members]  # they may work alone
                continue
        if entry:
            built += 1
            datasets.append(f"  {_flow(name)}: {_flow(source)}  # {each.format}")
            figures += [f"  # The first {MAX_RUNS} runs; remove `where` for all."] * bool(where)
            figures.append(f"  {_flow(name)}: {_flow(entry)}")
            continue
        datasets += [f"  # {why}", f"  # {_flow(name)}: {_flow(each.path)}"]
        if each.format in _USUAL_KIND:
            entry = {"kind": _USUAL_KIND[each.format], "data": name}
            figures.append(f"  # {_flow(name)}: {_flow(entry)}")
    for log in found.logs[:MAX_RUNS]:
        datasets.append(f"  # A log that needs a `pattern` with named groups: {_flow(log)}")
    if found.partial or len(ranked) > MAX_LISTED or len(found.scripts) > MAX_LISTED:
        datasets.append("  # This folder holds more than is listed here.")
    if not built:
        datasets, figures = [_SAMPLE_DATASET, *datasets], [_SAMPLE_FIGURE, *figures]
    if found.scripts:
        figures.append("  # Your scripts, which have not been run. Remove the # to build one.")
    for script in found.scripts[:MAX_LISTED]:
        figures.append(f"  # {_flow(name_for(script, taken))}: {_flow({'script': script})}")
    if ranked or found.scripts:
        print(f"figures of your data: {built}. Comments in paper.yaml list what else was found.")
    head = [f"# yaml-language-server: $schema={FILE}", "venue: mlsys"]
    return "\n".join([*head, "", "datasets:", *datasets, "", "figures:", *figures, ""])


def _flow(value: Any) -> str:
    """YAML on one line, quoted only where it has to be."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[^\W\d][\w./-]*", value)
    if plain and value.lower() not in ("null", "true", "false"):
        return value
    return json.dumps(value, ensure_ascii=False)


def _first_runs(pattern: str) -> tuple[Entry, int]:
    """A `where` that keeps few enough runs to tell apart, and about how many bytes they hold."""
    runs, where = paths.matches(pattern), {}
    if len(runs) > MAX_RUNS:
        *outer, last = runs[0][1]
        where = {key: runs[0][1][key] for key in outer}
        runs = [run for run in runs if where.items() <= run[1].items()][:MAX_RUNS]
        where[last] = [labels[last] for _, labels in runs]
    files = [Path(file) for path, _ in runs for file in paths.files_in(path)]
    sizes = [f.stat().st_size * (10 if f.suffix in COMPRESSED else 1) for f in files if f.exists()]
    return where, sum(sizes)


def _try(here: Path, name: str, found: Found, where: Entry) -> tuple[Entry | None, str, Any]:
    """A figure, or why there is none; and the dataset, with a word among numbers as `missing`."""
    said = io.StringIO()
    entry, why = _build(here, name, found, found.path, where, said)
    if words := list(dict.fromkeys(_NO_VALUE.findall(said.getvalue() + why))):
        source = {"path": found.path, "missing": words}
        if better := _build(here, name, found, source, where, said)[0]:
            return better, "", source
    return entry, why, found.path


def _build(
    here: Path, name: str, found: Found, source: Any, where: Entry, said: io.StringIO
) -> tuple[Entry | None, str]:
    """The first figure of a dataset that builds, in a scratch folder; or else why none does."""
    why = f"{found.format}, with no obvious figure; `figflow inspect` shows its columns"
    with (
        tempfile.TemporaryDirectory(prefix="figflow-") as scratch,
        chdir(scratch),
        redirect_stderr(said),
    ):
        for path in dict.fromkeys(Path(path).parts[0] for path in _matches_in(here, found.path)):
            Path(path).symlink_to(here / path)
        paper: Entry = {"datasets": {name: source}}
        Path("paper.yaml").write_text(json.dumps(paper, ensure_ascii=False), encoding="utf-8")
        try:
            options = list(_figures(notebook.dataset(name, where=where), found))
        except FigflowError as error:
            return None, " ".join(str(error).split())
        for option in options:
            entry = {"kind": option["kind"], "data": name} | option
            entry |= {"where": where} if where else {}
            text = json.dumps(paper | {"figures": {name: entry}}, ensure_ascii=False)
            Path("paper.yaml").write_text(text, encoding="utf-8")
            try:
                plan = Plan()
                notebook.refresh(plan, [plan.figures[name]])
            except FigflowError:
                continue
            return entry, ""
    return None, why


def _matches_in(folder: Path, pattern: str) -> list[str]:
    with chdir(folder):
        return [path for path, _ in paths.matches(pattern)]


def _figures(tables: Mapping[str, pd.DataFrame], found: Found) -> Iterator[Entry]:
    """Figures that suit the tables, the most telling first."""
    labels = paths.placeholders(found.path)
    if "jobs" in tables:
        yield {"kind": "cdf", "x": "jct"}
        yield {"kind": "cdf", "x": "duration"}
    if "trials" in tables:
        yield {"kind": "sweep", "by": "model"}
        yield {"kind": "sweep", "x": "ratio", "by": "model"}
    for table, kind in (("layers", "layers"), ("ranks", "ranks"), ("memory", "memory")):
        if table in tables:
            yield {"kind": kind} | ({"width": "full"} if kind == "ranks" else {})
    if "chunks" in tables:
        yield {"kind": "memmap"}
    if "rows" in tables:
        yield from _of_rows(tables["rows"], labels)


def _of_rows(rows: pd.DataFrame, labels: list[str]) -> Iterator[Entry]:
    own = rows.drop(columns=[*labels, "line"], errors="ignore")
    varying = [name for name in own if own[name].nunique() > 1 or len(own) == 1]
    numbers = list(own[varying].select_dtypes("number"))
    words = [name for name in varying if name not in numbers and own[name].nunique() <= 24]
    by = {"by": [*labels, words[0]] if labels else words[0]} if words else {}
    steps = [name for name in numbers if _STEP.fullmatch(name)]
    values = [name for name in numbers if name not in steps and not _COUNTER.search(name)]
    if not values:
        return
    if steps and (len(own) > 20 or not words):
        if sizes := [name for name in values if _MEMORY.search(name)]:
            yield {"kind": "memory", "y": sizes[0]} | by
        yield {"kind": "line", "x": steps[0], "y": values[-1]} | by
    if len(words) == 1 and 1 < len(values) <= 6 and not labels and own[words[0]].is_unique:
        middles = own[values].median()
        if 0 < middles.max() < 5 * middles.min():  # a column for each system, in one unit
            yield {"kind": "bar", "x": words[0], "y": values}
    if words and len(own) <= 100 and own.groupby([*words[:2]]).size().max() <= 20:
        second = {"by": [*labels, words[1]] if labels else words[1]} if words[1:] else {}
        yield {"kind": "bar", "x": words[0], "y": values[-1]} | second
    if len(values) > 1 and len(own) <= 100 and not words:
        yield {"kind": "line", "x": values[0], "y": values[-1]}
    yield {"kind": "cdf", "x": values[-1]} | by
