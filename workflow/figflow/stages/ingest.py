"""Raw files to Parquet tables, each still on its own clock."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from figflow import atomic, readers
from figflow.readers._sink import Sink
from figflow.spec.reading import Reading

if TYPE_CHECKING:
    from figflow.stages.task import Task


def ingest(paths: list[str], reading: dict[str, Any], folder: Path) -> None:
    sink, options = Sink(folder), Reading.model_validate(reading)
    for path in paths:
        readers.read(Path(path), options, sink)
    atomic.write_json(folder / "index.json", sink.close())


def run(task: Task) -> None:
    reading = task.settings["reading"]
    with task.watch if "reader" in reading else nullcontext():
        ingest(task.settings["paths"], reading, task.folder)
