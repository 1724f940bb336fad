"""The runs of a dataset: which files make up each, and its columns from the path."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, listing, suggest
from figflow.files.streams import plain_name
from figflow.plan import paths
from figflow.tables.values import same
from figflow.trials import store


@dataclass
class RunFiles:
    labels: dict[str, Any]
    # By source name: its `paths`, with its `reading`, `timezone` and `offset` settings.
    sources: dict[str, dict[str, Any]]


def _fits(labels: dict[str, Any], where: dict[str, Any]) -> bool:
    return all(
        any(same(value, labels.get(name)) for value in _values(wanted))
        for name, wanted in where.items()
    )


def _values(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def choose(
    name: str, settings: dict[str, Any], where: dict[str, Any], made: Container[str] = ()
) -> list[RunFiles]:
    """The runs that `where` keeps, in the order in which it lists them."""
    dataset = settings["datasets"][name]
    if "schedule" in dataset:
        source = {"paths": [name], "timezone": None, "offset": None} | dataset
        return [RunFiles({}, {"": source})]
    runs = _recorded(dataset, settings) if "trial" in dataset else _on_disk(name, dataset, made)
    own = {key: where[key] for key in where if any(key in run.labels for run in runs)}
    chosen = [run for run in runs if _fits(run.labels, own)]
    for column in reversed(own):
        wanted = _values(where[column])
        for value in wanted:
            if not any(_fits(run.labels, {column: value}) for run in runs):
                raise FigflowError(_no_run(name, dataset, runs, column, value))
        chosen.sort(key=lambda run: [not _fits(run.labels, {column: value}) for value in wanted])
    if not chosen:
        raise FigflowError(f"no run of dataset '{name}' fits `where`: {where}")
    return chosen


def _no_run(name: str, dataset: dict[str, Any], runs: list[RunFiles], key: str, value: Any) -> str:
    patterns = [source["path"] for source in dataset.get("sources", {}).values()]
    missing = [paths.fill(p, {key: value}) for p in patterns if key in paths.placeholders(p)]
    hint = suggest(value, dict.fromkeys(run.labels[key] for run in runs if key in run.labels))
    return f"dataset '{name}' has no {key} '{value}'" + "".join(
        [f" ({path} does not exist)" for path in missing[:1]] + [f". {hint}"]
    )


def _recorded(dataset: dict[str, Any], settings: dict[str, Any]) -> list[RunFiles]:
    trial, runs = dataset["trial"], []
    for run in store.runs(trial, settings["trials"][trial], dataset["take"]):
        reading = {"format": run["format"]} if run["format"] else {}
        source = {"paths": run["paths"], "reading": reading, "timezone": None, "offset": None}
        runs.append(RunFiles(run["labels"], {"": source}))
    if not runs:
        raise FigflowError(f"trial '{trial}' has no results yet. Run `snakemake trials`.")
    return runs


def _on_disk(name: str, dataset: dict[str, Any], made: Container[str]) -> list[RunFiles]:
    sources = dataset["sources"]
    found = {key: paths.matches(source["path"], made) for key, source in sources.items()}
    for key, source in sources.items():
        if not found[key]:
            raise FigflowError(f"{source['path']}: no file matches (dataset '{name}')")
    if "" in sources:
        wild = "*" in sources[""]["path"] or "?" in sources[""]["path"]
        stems = [Path(plain_name(Path(path))).stem for path, _ in found[""]]
        files = stems if len(set(stems)) == len(stems) else [path for path, _ in found[""]]
        return [
            RunFiles(labels | ({"file": file} if wild else {}), {"": _source(sources[""], [path])})
            for (path, labels), file in zip(found[""], files, strict=True)
        ]
    # In a joined dataset, a source's matches with the same placeholders belong to one run.
    names = list(dict.fromkeys(p for s in sources.values() for p in paths.placeholders(s["path"])))
    complete = [
        labels for each in found.values() for _, labels in each if len(labels) == len(names)
    ]
    if not complete:
        raise FigflowError(f"dataset '{name}': one source's path must hold all of {listing(names)}")
    runs: list[RunFiles] = []
    for labels in complete:
        if all(run.labels != labels for run in runs):
            parts = {}
            for key, source in sources.items():
                fitting = [path for path, own in found[key] if own.items() <= labels.items()]
                parts[key] = _source(source, fitting or [paths.fill(source["path"], labels)])
            runs.append(RunFiles(labels, parts))
    return runs


def _source(source: dict[str, Any], files: list[str]) -> dict[str, Any]:
    return {key: source[key] for key in ("reading", "timezone", "offset")} | {"paths": files}
