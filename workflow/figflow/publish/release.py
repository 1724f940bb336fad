"""What the typeset paper, the archives and a push have in common: others will see them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from figflow.errors import FigflowError
from figflow.plan.graph import Plan
from figflow.plan.outcome import STALE
from figflow.publish.review import findings, measurements


def warnings(plan: Plan) -> Iterator[str]:
    """Why a number may be wrong, though every figure is up to date. It is said on every run."""
    for notice in measurements.of(plan).of_paper(measurements.ABSENT):
        if not notice.reason:
            yield f"{notice.doubt.where}: {notice} [{notice.doubt.check}]. {notice.doubt.remedy}"
    for name, why in findings.failed_claims(plan):
        yield f"the claim {name} does not hold: {why}"


@contextmanager
def renewing(product: Path) -> Iterator[None]:
    """If the block fails, an earlier `product` must not pass for today's."""
    try:
        yield
    except FigflowError as error:
        if not product.exists():
            raise
        STALE.mkdir(parents=True, exist_ok=True)
        shutil.move(product, STALE / product.name)
        raise FigflowError(f"{error}\nMoved {product} to {STALE}/, as it is out of date.") from None
