"""paper.yaml, validated once for each edit."""

from pathlib import Path

import msgspec

from figflow.errors import FigflowError
from figflow.plan.code import Code
from figflow.plan.digests import PAPER, Digests, of_value
from figflow.spec.resolved import ResolvedPaper

_VALIDATORS = ("figflow.plan.resolve", "figflow.spec.*", "figflow.kinds.*", "figstyle.*")


def _validate() -> ResolvedPaper:
    from figflow.plan import resolve
    from figflow.spec import document

    return resolve.resolve(document.read(Path(PAPER)))


def load(digests: Digests | None = None, code: Code | None = None) -> ResolvedPaper:
    """The current folder's settings, as `plan.resolve` divides them."""
    digests = digests or Digests()
    text = digests.file(PAPER)
    if text is None:
        raise FigflowError(
            f"there is no {PAPER} in {Path.cwd()}. Go to your paper's folder, or run `figflow "
            "init`."
        )
    key = of_value([text, (code or Code(digests)).digest(*_VALIDATORS)])
    return msgspec.convert(digests.derived(PAPER, key, _validate), ResolvedPaper)
