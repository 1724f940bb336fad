"""An artifact's README."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Any

from figflow.publish import expected, origins, values
from figflow.trials import store
from figstyle.units import format_bytes

if TYPE_CHECKING:
    from figflow.plan.graph import Plan

REQUIREMENTS = "environment/requirements.txt"

_TEXT = """\
# Artifact

This folder rebuilds {count} from the raw data, and checks the result against the authors'.

## What it needs

- Linux or macOS with Python {python}, and about 1 GB of disk for the packages. The data is {size}.
- A network connection, for `pip` only.
- {extras}

## What to run

```sh
python{python} -m venv .venv
. .venv/bin/activate
pip install -r {requirements}
snakemake figures
figflow verify
```

Installing takes a few minutes. {time}

`snakemake figures` replaces the PDFs and CSVs in `{output}/` with your own. `figflow verify` builds
them once more in a scratch folder and compares them with `{expected}/`. It ends with `verified` and
exit status 0 if every figure is `identical`, has the `same numbers` or is `within tolerance`, the
data is unchanged, and every claim holds. Otherwise it names what differs, and by how much.
`snakemake gallery` writes `dist/gallery.html`, which shows every figure with its sources.

## Figures

| Command | Measured on | Seconds to rebuild alone |
|---|---|---|
{figures}

`paper.yaml` defines each figure. `manifest.json` has the SHA-256 of every file, and the data that
each figure reads.
"""


def _cell(text: str) -> str:
    return re.sub(r"([\\`*_<>\[\]|&~$])", r"\\\1", " ".join(text.split()))


def readme(
    plan: Plan, manifest: dict[str, Any], results: dict[str, Any], output: str, wheel: str
) -> str:
    figures = manifest["figures"]
    rows = [
        f"| `{each['command']}` | {_cell('; '.join(each['hardware']))} | "
        f"{origins.UNKNOWN if each['rebuild_s'] is None else math.ceil(each['rebuild_s'])} |"
        for each in figures.values()
    ]
    data = {path for each in figures.values() for path in each["data"]}
    size = sum((plan.digests.signatures.get(path) or [0])[0] for path in data)
    unneeded = "No GPU" + ("" if "torch" in manifest["packages"] else " and no PyTorch")
    text = _TEXT.format(
        count=f"{len(figures)} figure{'s' * (len(figures) != 1)}",
        python=manifest["python"],
        size=format_bytes(size, "decimal"),
        extras=f"LaTeX with dvipng and cm-super, for the figures' text. {unneeded}."
        if plan.settings.usetex
        else f"{unneeded}. No LaTeX.",
        requirements=REQUIREMENTS,
        time=_time(plan, manifest["rebuild_s"], size),
        output=output,
        expected=expected.FOLDER,
        figures="\n".join(rows),
    )
    return text + _claims(plan, results) + _trials(plan, wheel)


def _time(plan: Plan, total_s: float | None, size_bytes: int) -> str:
    how = "the authors' machine needed"
    if total_s is None:
        # A job takes a second or two to start, and a compressed log is read at about 1 MB/s.
        jobs = {job for last in plan.makers() for job in last.chain()}
        total_s, how = 2 * len(jobs) + size_bytes / 1e6, "estimated from its size, it needs"
    minutes = math.ceil(total_s / 60)
    return (
        f"Each of the last two commands does a whole build;\n{how} up to {minutes} "
        f"minute{'s' * (minutes != 1)} of one core for that. All cores are used."
    )


def _claims(plan: Plan, results: dict[str, Any]) -> str:
    lines = []
    for name, claim in plan.settings.claims.items():
        holds, why = values.judge(claim, results["numbers"][claim.number]["value"])
        figure = plan.settings.numbers[claim.number].figure
        lines.append(
            f"- `{name}`, from `{figure}`: {why}.{'' if holds else ' It does not hold.'}\n"
        )
    return "\n## Claims\n\n" + "".join(lines) if lines else ""


def _trials(plan: Plan, wheel: str) -> str:
    shipped = {name: trial for name, trial in plan.trials.items() if store.takes(name)}
    if not shipped:
        return ""
    commands = "".join(
        f"figflow measure {name} --again  # on a {trial['device'].upper()}\n"
        for name, trial in shipped.items()
    )
    return (
        "\n## Measuring again\n\nThis is optional. A new take is kept beside the shipped one, and "
        "`figflow verify` compares the two\nwithin the `tolerance` in `paper.yaml`.\n\n"
        f'```sh\npip install "./{wheel}[trials]"\n{commands}figflow verify\n```\n'
    )
