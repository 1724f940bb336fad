"""One HTML page, with no script and no outside file, that shows every figure as it will print."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Iterable
from contextlib import closing
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pypdfium2

from figflow.publish import findings, origins, values
from figflow.spec.publishing import Number

if TYPE_CHECKING:
    from PIL.Image import Image

    from figflow.plan.graph import Plan

_DPI = 288  # three times a CSS inch, so that it stays sharp on dense screens
_MOST_PIXELS = 4000  # on a side
_OPEN_UP_TO = 4  # a longer list is folded


def page(plan: Plan) -> str:
    checked, venue = findings.of_paper(plan), plan.settings.venue
    summary = findings.report(list(checked.values()), venue.name)[0].splitlines()[-1]
    links = [
        f'<a href="#{escape(name)}">{escape(name)}{_badges(file)}</a>'
        for name, file in checked.items()
    ]
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<title>Figures</title>\n<link rel="icon" href="data:,">',
            f"<style>\n{Path(__file__).with_suffix('.css').read_text(encoding='utf-8')}</style>",
            f"<h1>Figures</h1>\n<p>{escape(summary[0].upper() + summary[1:])}. "
            f"Each is shown at its printed size, in colour and in greyscale. A column is "
            f"{venue.column_in:.2f} in wide, and the text {venue.text_in:.2f} in.</p>",
            f"<nav>{' '.join(links)}</nav>",
            *(_figure(plan, name, file) for name, file in checked.items()),
            _numbers(plan),
            "</html>\n",
        ]
    )


def _badges(file: findings.Checked) -> str:
    levels = [level for level in ("error", "warning") if file.at(level)]
    return f' <span class="{levels[0]}">({levels[0]})</span>' if levels else ""


def _figure(plan: Plan, name: str, file: findings.Checked) -> str:
    job = plan.figures[name]
    with closing(pypdfium2.PdfDocument(Path(file.path).read_bytes())) as document:
        width, height = (side / 72 for side in document[0].get_size())
        dpi = min(_DPI, _MOST_PIXELS / max(width, height))
        picture = document[0].render(scale=dpi / 72).to_pil().convert("RGB")
    size = f"width: {width:.4f}in; height: {height:.4f}in"
    prints = [
        f'<img alt="{escape(name)}{how}" style="{size}" src="{_address(image)}">'
        for how, image in (("", picture), (" in greyscale", picture.convert("L")))
    ]
    notes = [note for _, run in origins.runs(plan, name) for note in run.index["notes"]]
    for sliced in job.needs:
        panels = json.loads(Path(sliced.folder, "panels.json").read_bytes())["panels"]
        notes += [note for panel in panels for note in panel["computed"]["notes"]]
    facts = {
        "Checks": _list(_finding(file, finding) for finding in file.findings) or "all passed",
        "Data": _files(origins.data(job)) or "no file",
        "Code": _files(origins.code(job)),
        "Hardware": escape("; ".join(origins.hardware(plan, name))),
        "Clocks": _folded(map(escape, origins.clocks(plan, name)), "lines") or "nothing to align",
        "Notes": _folded(map(escape, notes), "notes"),
        "Rebuild": f"<code>{escape(origins.command(name))}</code>",
    }
    size_kb = Path(file.path).stat().st_size / 1000
    return (
        f'<section id="{escape(name)}">\n<h2>{escape(name)} <small>{width:.2f} &times; '
        f"{height:.2f} in, {size_kb:.0f} kB</small></h2>\n"
        f'<div class="prints">{"".join(prints)}</div>\n<dl>\n'
        + "".join(f"<dt>{term}</dt><dd>{text}</dd>\n" for term, text in facts.items() if text)
        + "</dl>\n</section>"
    )


def _address(image: Image) -> str:
    stored = io.BytesIO()
    image.save(stored, "PNG")
    return f"data:image/png;base64,{base64.b64encode(stored.getvalue()).decode()}"


def _finding(file: findings.Checked, finding: findings.Finding) -> str:
    level, advice = file.level(finding), file.waivers.get(finding.check, finding.remedy)
    return (
        f'<span class="{level}">{level}</span> <code>{escape(finding.check)}</code> '
        f"{escape(finding.where)}: {escape(finding.problem)}. {escape(advice)}"
    )


def _list(items: Iterable[str]) -> str:
    body = "".join(f"<li>{item}</li>" for item in items)
    return body and f"<ul>{body}</ul>"


def _folded(items: Iterable[str], what: str) -> str:
    distinct = list(dict.fromkeys(items))
    if len(distinct) <= _OPEN_UP_TO:
        return _list(distinct)
    return f"<details><summary>{len(distinct)} {what}</summary>{_list(distinct)}</details>"


def _files(digests: dict[str, str]) -> str:
    folders = list(dict.fromkeys(f"{Path(path).parent}/" for path in digests))
    where = f" in {escape(', '.join(folders))}" if len(folders) <= _OPEN_UP_TO else ""
    lines = (
        f'<code>{escape(path)}</code> <code class="quiet">{digest[:12]}</code>'
        for path, digest in digests.items()
    )
    return _folded(lines, f"files{where}")


def _numbers(plan: Plan) -> str:
    if not plan.settings.numbers:
        return ""
    found, rows = values.stored(plan.jobs["numbers", "numbers"].folder), []
    for name, entry in plan.settings.numbers.items():
        options = Number.model_validate(entry.options)
        text = f"{values.shown(found[name], options.format)} {options.unit or ''}"
        figure = escape(options.figure)
        claims = []
        for title, claim in plan.settings.claims.items():
            if claim.number == name:
                holds, why = values.judge(claim, found[name])
                verdict = "holds" if holds else '<span class="error">does not hold</span>'
                claims.append(f"{escape(title)} {verdict}: {escape(why)}")
        rows.append(
            f"<tr><td><code>\\{name}</code></td><td>{escape(text)}</td>"
            f'<td><a href="#{figure}">{figure}</a></td><td>{_list(claims)}</td></tr>\n'
        )
    return (
        '<section id="numbers">\n<h2>Numbers</h2>\n<table>\n'
        "<tr><th>Macro</th><th>Value</th><th>Figure</th><th>Claims</th></tr>\n"
        f"{''.join(rows)}</table>\n</section>"
    )
