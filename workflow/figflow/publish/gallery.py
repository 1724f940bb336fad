"""One HTML page, with no script and no outside file, that shows every figure as it will print."""

import base64
import io
from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2
from PIL.Image import Image

from figflow.plan.graph import Plan
from figflow.publish import explanation, findings, origins, templates, values
from figflow.tables.ledger import reading_notes

_DPI = 288  # three times a CSS inch, so that it stays sharp on dense screens
_MOST_PIXELS = 4000  # on a side


def page(plan: Plan) -> str:
    checked, venue = findings.of_paper(plan), plan.settings.venue
    return templates.render(
        "gallery.html",
        venue=venue,
        summary=findings.report(list(checked.values()), venue.name)[0].splitlines()[-1],
        figures=[described(plan, name, file) for name, file in checked.items()],
        numbers=[_number(plan, name) for name in plan.settings.numbers],
    )


def described(plan: Plan, name: str, file: findings.Checked) -> dict[str, Any]:
    """The `figure` of templates/figure.html.jinja."""
    job, pdf = plan.figures[name], Path(file.path).read_bytes()
    width, height, picture = _rendered(pdf)
    notes = reading_notes(run for _, run in origins.runs(plan, name))
    return {
        "name": name,
        "width_in": width,
        "height_in": height,
        "size_kb": len(pdf) / 1000,
        "pictures": [_png(picture), _png(picture.convert("L"))],
        "checked": file,
        "files": {
            term: (digests, list(dict.fromkeys(f"{Path(path).parent}/" for path in digests)))
            for term, digests in (("Data", origins.data(job)), ("Code", origins.code(job)))
        },
        "hardware": origins.hardware(plan, name),
        "clocks": origins.clocks(plan, name),
        "notes": notes,
        "account": list(explanation.lines(explanation.of_figure(plan, name), most=64)),
        "command": origins.command(name),
    }


def _rendered(pdf: bytes) -> tuple[float, float, Image]:
    with closing(pypdfium2.PdfDocument(pdf)) as document:
        width, height = (side / 72 for side in document[0].get_size())
        dpi = min(_DPI, _MOST_PIXELS / max(width, height))
        return width, height, document[0].render(scale=dpi / 72).to_pil().convert("RGB")


def shown(pdf: bytes) -> tuple[float, float, str]:
    """Its width and height in inches, and its picture for a `data:` address."""
    width, height, picture = _rendered(pdf)
    return width, height, _png(picture)


def _png(image: Image) -> str:
    image.save(stored := io.BytesIO(), "PNG")
    return base64.b64encode(stored.getvalue()).decode()


def _number(plan: Plan, name: str) -> tuple[str, str, str | None, list[tuple[str, bool, str]]]:
    number = plan.settings.numbers[name]
    value = values.stored(plan.jobs["numbers", "numbers"].folder)[name]
    claims = plan.settings.claims.items()
    judged = [(title, *values.judge(c, value)) for title, c in claims if c.number == name]
    text = f"{values.shown(value, number.options['format'])} {number.options['unit'] or ''}"
    return name, text, number.figure, judged
