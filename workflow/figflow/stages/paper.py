"""Typeset the paper with latexmk."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from figflow.errors import say
from figflow.files import atomic
from figflow.plan.digests import BUILD
from figflow.plan.graph import Plan
from figflow.publish import DIST, release
from figflow.publish.manuscript import scaling, texlog, typesetting
from figflow.publish.review import leftovers
from figflow.stages.task import Task
from figstyle.checks.pdf import check_document, read_pdf

PDF = DIST / "paper.pdf"


def run(task: Task) -> None:
    plan = Plan()
    with release.renewing(PDF):
        main = typesetting.source(plan.settings.latex)
        paper = typesetting.typeset(main, plan.output, Path(BUILD, "latex"))
    with atomic.replacing(PDF) as partial:
        shutil.copyfile(paper.pdf, partial)
    for warning in (
        *texlog.warnings(paper.log, paper.folder, list(paper.read)),
        *typesetting.stand_ins(paper, plan.products()),
        *leftovers.among(plan, [paper.folder / path for path in paper.read]),
        *dict.fromkeys(_of_pages(plan)),
        *release.warnings(plan),
    ):
        say(f"warning: {warning}")
    say(f"wrote {PDF}")


def _of_pages(plan: Plan) -> Iterator[str]:
    try:
        pages, venue = read_pdf(PDF), plan.settings.venue
    except ValueError as error:
        yield str(error)
        return
    for finding in check_document(pages, venue):
        if finding.check in ("type3-font", "unembedded-font"):
            yield f"{PDF}: {finding.where}: {finding.problem}"
    figures = {name: job.outputs[0] for name, job in plan.figures.items()}
    yield from (f"{PDF}: {text}" for text in scaling.warnings(pages, figures, venue))
