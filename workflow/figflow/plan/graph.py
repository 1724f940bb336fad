"""The jobs that a paper's figures need: ingest, align, slice and draw."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from typing import Any

from figflow.errors import FigflowError, absence
from figflow.plan import paths, publishing
from figflow.plan import settings as paper
from figflow.plan.code import Code, version
from figflow.plan.digests import Digests, of_value
from figflow.plan.jobs import Job
from figflow.plan.runs import RunFiles, choose
from figstyle.sheets import find_sheet

_TABLES = ("numpy", "pandas", "pyarrow")
_LIBRARIES = {
    "align": (*_TABLES, "tzdata"),
    "draw": (*_TABLES, "matplotlib", "seaborn", "fonttools"),
}
_BASE_SHEETS = ("paper", "color")
# Behind figflow.read and figflow.dataset.
_FOR_SCRIPTS = ("figflow.api.notebook", "figflow.readers.*")


def _slug(text: str, identity: Any) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', text)[-40:].strip('-')}-{of_value(identity)[:10]}"


class Plan:
    """The plan for the paper in the current folder. Making one writes nothing."""

    def __init__(self) -> None:
        self.digests = Digests()
        self._code = Code(self.digests)
        self.settings = paper.load(self.digests, self._code)
        self.output: str = self.settings["output"]
        self.trials: dict[str, Any] = self.settings["trials"]
        self.jobs: dict[tuple[str, str], Job] = {}
        self._runs: dict[str, list[tuple[dict[str, Any], Job]]] = {}
        self._sheets: dict[str, str] = {}
        self._made = self._outputs()
        self.figures = {name: self._draw(name, f) for name, f in self.settings["figures"].items()}
        publishing.add_jobs(self)

    def _outputs(self) -> set[str]:
        """What the build writes, which must not come back as data, by relative and full path."""
        names = [f"{name}.{end}" for name in self.settings["figures"] for end in ("pdf", "csv")]
        names += [f"{name}.tex" for name in ("numbers", *self.settings["tables"])]
        folders = os.path.relpath(self.output), os.path.abspath(self.output)  # noqa: PTH100
        return {f"{folder}/{name}".removeprefix("./") for folder in folders for name in names}

    def add(
        self, stage: str, name: str, settings: dict[str, Any], modules: Any = (), **rest: Any
    ) -> Job:
        """A job that depends on its stage's code, and on `modules` that the stage loads by name."""
        code = {"figflow": self._code.digest(f"figflow.stages.{stage}", *modules)}
        versions = {library: version(library) for library in _LIBRARIES.get(stage, _TABLES)}
        job = Job(stage, name, self.digests, settings, code | versions, **rest)
        for path in job.files:
            if job.problem is None and self.digests.file(path) is None:
                why = "cannot be read" if Path(path).exists() else absence(path)
                job.problem = f"{path}: {why}"
        return self.jobs.setdefault((stage, name), job)

    def write_stamps(self) -> None:
        for job in self.jobs.values():
            job.write_stamp()
        self.digests.save()

    def inputs(self, stage: str, name: str) -> list[str]:
        """A job's inputs for Snakemake: its stamp first."""
        job = self.jobs[stage, name]
        return [job.stamp_path, *(need.receipt_path for need in job.needs)]

    def runs(self, dataset: str, where: dict[str, Any]) -> list[tuple[dict[str, Any], Job]]:
        """The columns and the align job of each run that `where` keeps."""
        key = json.dumps([dataset, where])
        if key not in self._runs:
            self._runs[key] = [
                (run.labels, self._align(run, self.settings["datasets"][dataset]))
                for run in choose(dataset, self.settings, where, self._made)
            ]
        return self._runs[key]

    def _ingest(self, source: dict[str, Any]) -> Job:
        if "schedule" in source:
            return self.add("model", source["paths"][0], {"schedule": source["schedule"]})
        settings = {"paths": source["paths"], "reading": source["reading"]}
        name = _slug(source["paths"][0], settings)
        if ("ingest", name) in self.jobs:
            return self.jobs["ingest", name]
        files = [file for path in source["paths"] for file in paths.files_in(path, self._made)]
        if reader := source["reading"].get("reader"):
            files.append(reader.rpartition(":")[0])
        return self.add("ingest", name, settings, ["figflow.readers.*"], files=files)

    def _align(self, run: RunFiles, dataset: dict[str, Any]) -> Job:
        ingests = [self._ingest(source) for source in run.sources.values()]
        sources = {
            name: {"folder": job.folder, "timezone": source["timezone"], "offset": source["offset"]}
            for (name, source), job in zip(run.sources.items(), ingests, strict=True)
        }
        first = next(iter(run.sources.values()))["paths"][0]
        settings = {"name": first, "sources": sources}
        settings |= {key: dataset.get(key) for key in ("align", "simulate")}
        name = _slug(first, settings)
        needs = list(dict.fromkeys(ingests))
        return self.jobs.get(("align", name)) or self.add("align", name, settings, needs=needs)

    def _slice(self, name: str, panels: list[dict[str, Any]], kinds: list[str]) -> Job:
        chosen, problem = [], None
        try:
            chosen = [self.runs(panel["data"], panel.get("where", {})) for panel in panels]
        except FigflowError as error:
            problem = str(error)
        listed = [[{"labels": labels, "folder": job.folder} for labels, job in c] for c in chosen]
        needs = list(dict.fromkeys(job for each in chosen for _, job in each))
        settings = {"panels": panels, "runs": listed}
        modules = [*kinds, "figstyle.units"]  # a series may be named after a size
        return self.add("slice", name, settings, modules, needs=needs, problem=problem)

    def _sheet(self, name: str) -> str:
        if name not in self._sheets:
            self._sheets[name] = str(find_sheet(name))
        return self._sheets[name]

    def _draw(self, name: str, figure: dict[str, Any]) -> Job:
        own = figure["draw"]
        kinds = sorted(
            {f"figflow.kinds.{p['kind']}".replace("-", "_") for p in own.get("panels", [])}
        )
        sheets = self.settings["sheets"] + own["sheets"]
        files, problem = [], None
        try:
            files += [self._sheet(sheet) for sheet in (*_BASE_SHEETS, *sheets)]
        except ValueError as error:
            problem = f"{paper.PAPER}: sheets: {error}"
        files += [own["tweak"].rpartition(":")[0]] if own["tweak"] else []
        if "script" in own:
            files.append(own["script"])
            for pattern in own["inputs"]:
                found = [path for path, _ in paths.matches(pattern)] or [pattern]
                files += [file for path in found for file in paths.files_in(path, self._made)]
        shared = {key: self.settings[key] for key in ("venue", "usetex")} | {"sheets": sheets}
        return self.add(
            "draw",
            name,
            own | shared,
            [*kinds, "figstyle.*", *(_FOR_SCRIPTS if "script" in own else ())],
            files=files,
            needs=[self._slice(name, figure["slice"], kinds)] if figure["slice"] else [],
            outputs=[f"{self.output}/{name}.pdf", f"{self.output}/{name}.csv"],
            lookups=self.settings["series"],
            problem=problem,
        )
