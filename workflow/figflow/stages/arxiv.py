"""Pack the paper's sources for arXiv."""

from figflow.errors import say
from figflow.files import archives, atomic
from figflow.plan.graph import Plan
from figflow.publish import release
from figflow.publish.manuscript import arxiv, texlog, typesetting
from figflow.publish.review import leftovers
from figflow.stages.task import Task
from figstyle.units import format_bytes


def run(task: Task) -> None:
    plan = Plan()
    with release.renewing(arxiv.ARCHIVE), atomic.replacing(arxiv.ARCHIVE) as partial:
        plan.require_current()
        main = typesetting.source(plan.settings.latex)
        paper = typesetting.typeset(main, plan.output, task.folder / "paper")
        members = arxiv.members(paper)
        archives.write(members, partial)
        pages = arxiv.prove(partial, main, paper, task.folder / "archive")
    undefined = [
        w for w in texlog.warnings(paper.log, paper.folder, list(paper.read)) if "undefined" in w
    ]
    old = leftovers.among(plan, [paper.folder / path for path in paper.read])
    old += typesetting.stand_ins(paper, plan.products())
    for warning in (*undefined, *old, *release.warnings(plan)):
        say(f"warning: {warning}")
    size = format_bytes(arxiv.ARCHIVE.stat().st_size, "decimal")
    say(
        f"wrote {arxiv.ARCHIVE} ({len(members)} files, {size}), which compiles by itself to the "
        f"paper's {pages} page{'s' * (pages != 1)}"
    )
