"""One HTML page, with no script and no outside file, with old and new side by side."""

from figflow.publish import gallery, templates
from figflow.publish.versions.changes import Change


def page(changes: list[Change], commit: str, notes: list[str]) -> str:
    return templates.render(
        "comparison.html", changes=changes, commit=commit, notes=notes, shown=gallery.shown
    )
