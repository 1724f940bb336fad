"""The checks of a paper's own figures, with their waivers, and how findings are reported."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from msgspec import convert

from figflow.plan.code import version
from figflow.plan.digests import of_value
from figflow.plan.graph import Plan
from figflow.publish import continuity, doubts, latex, quoting
from figstyle import checks
from figstyle.checks import Finding
from figstyle.venues import Venue


@dataclass
class Checked:
    path: str
    findings: list[Finding]
    waivers: dict[str, str] = field(default_factory=dict)
    is_pdf: bool = True

    def level(self, finding: Finding) -> str:
        return "waived" if finding.check in self.waivers else finding.level

    def at(self, level: str) -> list[Finding]:
        return [finding for finding in self.findings if self.level(finding) == level]


def of_file(
    path: str, venue: Venue, size: list[float] | None = None, *, type1: bool = False
) -> list[Finding]:
    """A file that cannot be read is an error of its own, and the other files are still checked."""
    try:
        return checks.check_pdf(path, venue, size=size, type1=type1)
    except ValueError as error:
        return [Finding("unreadable", "error", "", str(error).removeprefix(f"{path}: "), "")]


def of_paper(plan: Plan) -> dict[str, Checked]:
    """Each figure's findings. A PDF is read again only when it or the checks have changed."""
    plan.require_current("draw")
    readers = [version("pypdf"), version("pypdfium2")]
    checked, looks = {}, {}
    for name, job in plan.figures.items():
        pdf, drawn = job.outputs[0], json.loads(Path(job.folder, "drawn.json").read_bytes())
        key = of_value([job.key, plan.digests.file(pdf), readers])
        read = partial(of_file, pdf, plan.settings.venue, drawn["size_in"], type1=True)
        found = plan.digests.derived(job.folder, key, read) + drawn["findings"]
        found += [asdict(each) | {"level": "warning"} for each in doubts.of_figure(plan, name)]
        checked[name] = Checked(
            pdf, convert(found, list[Finding]), plan.settings.figures[name].waive
        )
        looks[name] = drawn["looks"]
    for name, finding in continuity.findings(plan, looks):
        checked[name].findings.append(finding)
    _warn_once("truetype-font", checked.values())
    plan.digests.save()
    return checked


def _warn_once(check: str, files: Iterable[Checked]) -> None:
    """One setting mends this in every figure, so one finding stands for all."""
    found = [(file, each) for file in files for each in file.at("warning") if each.check == check]
    for file, finding in found:
        file.findings.remove(finding)
    for file, finding in found[:1]:
        more = f", as {len(found) - 1} more of the figures do" if found[1:] else ""
        file.findings.append(replace(finding, problem=finding.problem + more))


def of_quoted(plan: Plan) -> list[Checked]:
    """Of the tables, and of the numbers that no figure stands behind."""
    found = {key: quoting.doubts(plan, key) for key in plan.quoted}
    for job in plan.makers("table"):
        text = Path(job.outputs[0]).read_text(encoding="utf-8")
        found.setdefault(f"tables.{job.name}", []).extend(latex.doubts(text))
    return [
        Checked(
            key,
            [Finding(level="warning", **asdict(each)) for each in own],
            plan.settings.quoted(key).waive,
            is_pdf=False,
        )
        for key, own in found.items()
    ]


def report(files: list[Checked], venue: str) -> tuple[str, bool]:
    """What to print, with the errors last, where they stay in view; and whether all passed."""
    lines, counts = [], []
    for file in files:
        unused = set(file.waivers) - {finding.check for finding in file.findings}
        lines += [f"note: {file.path} passes {check}; drop its waiver" for check in sorted(unused)]
    for level in ("waived", "warning", "error"):
        found = [(file, finding) for file in files for finding in file.at(level)]
        for file, finding in found:
            parts = [level, file.path, finding.where, f"{finding.problem} [{finding.check}]"]
            lines.append(": ".join(filter(None, parts)))
            if advice := file.waivers.get(finding.check, finding.remedy):
                lines.append(f"    {advice}")
        if found or level != "waived":
            counts.append(f"{len(found)} {level}{'s' * (len(found) != 1 and level != 'waived')}")
    pdfs = sum(file.is_pdf for file in files)
    what = f"{pdfs} PDF{'s' * (pdfs != 1)}"
    lines.append(f"checked {what} for {venue}: {', '.join(reversed(counts))}")
    return "\n".join(lines), not any(file.at("error") for file in files)
