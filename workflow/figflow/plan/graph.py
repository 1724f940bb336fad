"""The jobs of a paper: ingest, align, query, slice and draw, and those that follow the figures."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec

from figflow.errors import FigflowError, absence
from figflow.files.extras import EXTRAS
from figflow.plan import paths, pictures, reading, scripts
from figflow.plan import settings as paper
from figflow.plan.code import Code, version
from figflow.plan.digests import Digests, of_value
from figflow.plan.jobs import Job
from figflow.plan.runs import RunFiles, choose, listed
from figflow.spec.resolved import (
    GatherSettings,
    QuerySettings,
    Quoted,
    ResolvedDataset,
    ResolvedFigure,
    ResolvedPanel,
    RunFolder,
    RunReading,
    SliceSettings,
)
from figstyle.sheets import find_sheet

_TABLES = ("numpy", "pandas", "pyarrow")
_LIBRARIES = {
    "align": (*_TABLES, "tzdata"),
    "gather": (*_TABLES, "tzdata"),
    "draw": (*_TABLES, "matplotlib", "seaborn", "fonttools"),
}
_BASE_SHEETS = ("paper", "color")
# Behind figflow.read and figflow.dataset.
_FOR_SCRIPTS = ("figflow.api.notebook", "figflow.readers.*")
# These run whenever they are asked for: a check must repeat its findings, and the others read
# files that no plan lists. So they need a stamp, but nothing in it.
_ON_REQUEST = ("check", "gallery", "paper", "arxiv", "artifact")


def _slug(text: str, identity: Any) -> str:
    digest = of_value(msgspec.to_builtins(identity))
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', text)[-40:].strip('-')}-{digest[:10]}"


def compares(options: dict[str, Any]) -> bool:
    """Whether a window function may make one run's rows depend on another's."""
    written = str([options.get("derive"), options.get("filter")])
    return bool(re.search(r"(?i)(\b|\\[nt])over\b", written))


class Plan:
    """The plan for the paper in the current folder. Making one writes nothing."""

    def __init__(self, only: str | None = None) -> None:
        """With `only`, it has just that figure, and those that share its run of a script."""
        self.digests = Digests()
        self._code = Code(self.digests)
        self.settings = paper.load(self.digests, self._code)
        self.output, self.trials = self.settings.output, self.settings.trials
        self.jobs: dict[tuple[str, str], Job] = {}
        self._runs: dict[str, list[tuple[RunFolder, Job]]] = {}
        self._listed: dict[str, list[RunFiles]] = {}
        self._unshaped: dict[str, list[tuple[RunFolder, Job]]] = {}
        self._sheets: dict[str, str] = {}
        self._endings = ["pdf", "csv", *self.settings.pictures]
        self._made = self._outputs()
        scripts.share(self.settings.figures.values())
        self._sources = scripts.sources(self.settings, self.digests)
        figures = self.settings.figures
        if only in figures:
            run = figures[only].draw.shared
            figures = {
                n: f for n, f in figures.items() if n == only or (run and f.draw.shared == run)
            }
            self.settings = msgspec.structs.replace(self.settings, numbers={}, tables={})
        self.figures = {name: self._draw(name, f) for name, f in figures.items()}
        code = self._code.digest("figflow.stages.slide")
        self.jobs |= {("slide", n): pictures.slide(job, code) for n, job in self.figures.items()}
        self.quoted: dict[str, Job] = {}
        """For each `numbers.NAME` and `tables.NAME` with no figure: the job that computes it."""
        if self.settings.numbers:
            self._numbers()
        for name, table in self.settings.tables.items():
            self._table(name, table)
        self.jobs |= {(s, "all"): Job(s, "all", self.digests, {}, {}) for s in _ON_REQUEST}
        self.jobs["check", "all"].needs += self.quoted.values()

    def makers(self, *stages: str) -> list[Job]:
        """The jobs of these stages; by default, all that write to the output folder."""
        stages = stages or ("draw", "numbers", "table")
        return [job for job in self.jobs.values() if job.stage in stages]

    def computing(self, figure: str) -> Job:
        """The job whose folder holds a figure's statistics."""
        return self.jobs["draw" if self.settings.figures[figure].draw.script else "slice", figure]

    def products(self, *stages: str) -> list[str]:
        return [path for job in self.makers(*stages) for path in job.outputs]

    def require_current(self, *stages: str) -> None:
        """Snakemake has just built these, but their inputs may have changed in the meantime."""
        for job in (job for job in self.makers(*stages) if job.reasons):
            raise FigflowError(
                f"{job.outputs[0]} is out of date: {job.reasons[0]}. Run the same command again."
            )

    def _outputs(self) -> set[str]:
        """What the build writes, which must not come back as data, by relative and full path."""
        names = [f"{name}.{end}" for name in self.settings.figures for end in self._endings]
        names += [f"{name}.tex" for name in ("numbers", *self.settings.tables)]
        folders = os.path.relpath(self.output), os.path.abspath(self.output)  # noqa: PTH100
        return {f"{folder}/{name}".removeprefix("./") for folder in folders for name in names}

    def add(
        self,
        stage: str,
        name: str,
        settings: Any,
        modules: Any = (),
        sql: bool = False,
        **rest: Any,
    ) -> Job:
        """A job that depends on its stage's code, and on `modules` that the stage loads by name."""
        if (stage, name) in self.jobs:
            return self.jobs[stage, name]
        code = {"figflow": self._code.digest(f"figflow.stages.{stage}", *modules)}
        versions = {library: version(library) for library in _LIBRARIES.get(stage, _TABLES)}
        versions |= {"duckdb": version("duckdb")} if sql else {}
        if "figflow.readers.*" in modules:  # a format is known only once its file is opened
            versions |= {e.packages[0]: v for e in EXTRAS.values() if (v := version(e.packages[0]))}
        job = Job(stage, name, self.digests, settings, code | versions, **rest)
        for path in job.files:
            if job.problem is None and self.digests.file(path) is None:
                why = "cannot be read" if Path(path).exists() else absence(path)
                job.problem = f"{path}: {why}"
        self.jobs[stage, name] = job
        return job

    def write_stamps(self, is_idle: bool = True) -> None:
        """`is_idle` is off while jobs of an earlier plan still run."""
        for job in self.jobs.values():
            job.write_stamp()
        scripts.announce(self.figures.values(), is_idle)
        self.digests.save()

    def runs(self, dataset: str, where: dict[str, Any]) -> list[tuple[RunFolder, Job]]:
        """Each run that `where` keeps, and the job that makes it."""
        key = json.dumps([dataset, where])
        if key not in self._runs:
            self._runs[key] = self._made_runs(dataset, where)
        return self._runs[key]

    def _made_runs(self, name: str, where: dict[str, Any]) -> list[tuple[RunFolder, Job]]:
        dataset, entry = self.settings.datasets[name], ["datasets", name]
        if dataset.sql:
            return [self._queried(entry, dataset)]
        if name not in self._listed:  # once, as files may be appearing
            self._listed[name] = listed(name, self.settings, self._made)
        chosen = choose(name, dataset, self._listed[name], where)
        every = self._listed[name] if compares(dataset.shaping) else chosen
        # Figures that choose the same runs share their jobs, and a new run does not rename these.
        labels = {label for run in self._listed[name] for label in run.labels}
        labelled = {c: v for c, v in where.items() if every is chosen and c in labels}
        if (key := json.dumps([name, labelled])) not in self._unshaped:
            self._unshaped[key] = self._read(every, dataset, labelled)
        runs = self._unshaped[key]
        if not dataset.shaping:
            return runs
        job = self._query(entry, labelled, dataset, {name: runs})
        places = {json.dumps(run.labels): place for place, run in enumerate(every)}
        folders = [f"{job.folder}/{places[json.dumps(run.labels)]}" for run in chosen]
        return [(RunFolder(r.labels, own), job) for r, own in zip(chosen, folders, strict=True)]

    def _queried(self, entry: list[str], dataset: ResolvedDataset) -> tuple[RunFolder, Job]:
        job = self._query(
            entry, {}, dataset, {name: self.runs(name, {}) for name in dataset.inputs}
        )
        return RunFolder({}, f"{job.folder}/0"), job

    def _query(
        self,
        entry: list[str],
        where: dict[str, Any],
        dataset: ResolvedDataset,
        read: dict[str, list[tuple[RunFolder, Job]]],
    ) -> Job:
        folders = {name: [run for run, _ in runs] for name, runs in read.items()}
        settings = QuerySettings(entry, dataset.sql, dataset.shaping, folders)
        needs = list(dict.fromkeys(job for runs in read.values() for _, job in runs))
        return self.add("query", _slug(entry[1], [entry, where]), settings, needs=needs, sql=True)

    def _selected(self, panel: ResolvedPanel) -> list[tuple[RunFolder, Job]]:
        """The runs that a selection must open: more than it shows, if it compares rows."""
        chosen = self.runs(panel.data, panel.where)
        others = self.runs(panel.data, {}) if compares(panel.options) else []
        shown = {json.dumps(run.labels) for run, _ in chosen}
        return chosen + [each for each in others if json.dumps(each[0].labels) not in shown]

    def _read(
        self, runs: list[RunFiles], dataset: ResolvedDataset, where: dict[str, Any]
    ) -> list[tuple[RunFolder, Job]]:
        each = [reading.of_run(run, dataset, self._made) for run in runs]
        made: dict[int, tuple[str, Job]] = {}
        if small := reading.gathered(each, self.digests):
            settings = GatherSettings([each[n] for n in small])
            files = list(dict.fromkeys(path for run in settings.runs for path in run.every_file))
            written = next((own.paths[0] for own in dataset.sources.values() if own.paths), "")
            unshaped = msgspec.structs.replace(dataset, shaping={})
            name = _slug(dataset.trial or written, [unshaped, where])
            # Two datasets of one path differ if a file came between their listings.
            while ("gather", name) in self.jobs and self.jobs["gather", name].settings != settings:
                name += "-late"
            job = self.add("gather", name, settings, ["figflow.readers.*"], files=files)
            made = {n: (f"{job.folder}/{place}", job) for place, n in enumerate(small)}
        for n in (n for n in range(len(runs)) if n not in made):
            job = self._align(each[n], dataset)
            made[n] = job.folder, job
        return [(RunFolder(run.labels, made[n][0]), made[n][1]) for n, run in enumerate(runs)]

    def _align(self, run: RunReading, dataset: ResolvedDataset) -> Job:
        needs = []
        for source, own, files in zip(
            run.align.sources.values(), run.sources, run.files, strict=True
        ):
            if dataset.schedule:
                needs.append(self.add("model", own.paths[0], dataset.schedule))
            else:
                name = _slug(own.paths[0], own)
                needs.append(self.add("ingest", name, own, ["figflow.readers.*"], files=files))
            source.folder = needs[-1].folder
        name = _slug(run.align.name, run.align)
        return self.add("align", name, run.align, needs=list(dict.fromkeys(needs)))

    def _slice(self, name: str, panels: list[ResolvedPanel], kinds: list[str]) -> Job:
        chosen, problem = [], None
        try:
            chosen = [self._selected(panel) for panel in panels]
        except FigflowError as error:
            problem = str(error)
        listed = [[run for run, _ in each] for each in chosen]
        needs = list(dict.fromkeys(job for each in chosen for _, job in each))
        settings = SliceSettings([panel.options for panel in panels], listed)
        sql = any({"derive", "filter"} & panel.options.keys() for panel in panels)
        return self.add("slice", name, settings, kinds, sql, needs=needs, problem=problem)

    def _sheet(self, name: str) -> str:
        if name not in self._sheets:
            self._sheets[name] = str(find_sheet(name))
        return self._sheets[name]

    def _draw(self, name: str, figure: ResolvedFigure) -> Job:
        if ("draw", name) in self.jobs:
            return self.jobs["draw", name]
        own = figure.draw
        kinds = sorted(
            {f"figflow.kinds.{p.kind}".replace("-", "_") for p in figure.panels if p.kind}
        )
        files, problem = [], None
        try:
            files += [self._sheet(sheet) for sheet in (*_BASE_SHEETS, *own.sheets)]
        except ValueError as error:
            problem = f"{paper.PAPER}: sheets: {error}"
        files += [font for font in own.fonts if font.lower().endswith((".ttf", ".otf", ".ttc"))]
        files += [own.tweak.rpartition(":")[0]] if own.tweak else []
        if not own.panels:
            files.append(own.script)
            for pattern in own.inputs:
                found = [path for path, _ in paths.matches(pattern)] or [pattern]
                if not scripts.figures_in([pattern], self.output, self._sources[name]):
                    files += [file for path in found for file in paths.files_in(path, self._made)]
        needs = [self._slice(name, figure.panels, kinds)] if figure.panels else []
        needs += [self._draw(n, self.settings.figures[n]) for n in self._sources.get(name, ())]
        return self.add(
            "draw",
            name,
            own,
            [*kinds, "figstyle.*", *(_FOR_SCRIPTS if own.script else ())],
            files=files,
            needs=needs,
            outputs=[f"{self.output}/{name}.{end}" for end in self._endings],
            lookups=self.settings.spellings() if own.script else self.settings.series,
            problem=problem,
        )

    def _numbers(self) -> None:
        needs, settings, problem = [], {}, None
        for name, number in self.settings.numbers.items():
            settings[name], key = number.options, f"numbers.{name}"
            if number.query is None:
                needs.append(self.computing(str(number.figure)))
                continue
            try:
                run, self.quoted[key] = self._queried(["numbers", name], number.query)
            except FigflowError as error:
                problem = f"{key}: {error}"
            else:
                needs.append(self.quoted[key])
                settings[name] = number.options | {"folder": run.folder}
        needs, outputs = list(dict.fromkeys(needs)), [f"{self.output}/numbers.tex"]
        self.add("numbers", "numbers", settings, needs=needs, outputs=outputs, problem=problem)

    def _table(self, name: str, table: Quoted) -> None:
        own: dict[str, Any] = {"outputs": [f"{self.output}/{name}.tex"]}
        own["lookups"] = self.settings.series
        if table.selection is None:
            self.add("table", name, table.options, needs=[self.computing(str(table.figure))], **own)
            return
        runs = []
        try:
            runs = self._selected(table.selection)
        except FigflowError as error:
            own["problem"] = f"tables.{name}: {error}"
        settings = table.options | {"runs": [run for run, _ in runs]}
        own["needs"] = list(dict.fromkeys(job for _, job in runs))
        own["sql"] = bool({"derive", "filter"} & settings.keys())
        self.quoted[f"tables.{name}"] = self.add("table", name, settings, **own)
