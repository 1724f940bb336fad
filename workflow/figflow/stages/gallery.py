"""Write the gallery."""

from figflow.errors import say
from figflow.files import atomic
from figflow.plan.graph import Plan
from figflow.publish import DIST, gallery
from figflow.stages.task import Task


def run(task: Task) -> None:
    path = DIST / "gallery.html"
    atomic.write_text(path, gallery.page(Plan()))
    say(f"wrote {path}")
