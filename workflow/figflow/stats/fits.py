"""Least-squares lines and power laws."""

from __future__ import annotations

from typing import Any

from figflow.lazy import np


def _line(x: Any, y: Any) -> tuple[float, float, float]:
    """Slope, intercept and r2, less the last digits, which vary between CPUs."""
    dx, dy = x - x.mean(), y - y.mean()
    slope = (dx * dy).sum() / (dx * dx).sum()
    r2 = 1 - ((dy - slope * dx) ** 2).sum() / (dy * dy).sum() if dy.any() else 1.0
    slope, intercept, r2 = (float(f"{v:.12g}") for v in (slope, y.mean() - slope * x.mean(), r2))
    return slope, intercept, r2


def fit(form: str, x: Any, y: Any) -> dict[str, float]:
    """A power law is a line through the logarithms, and its r2 is theirs."""
    if form == "line":
        return dict(zip(("slope", "intercept", "r2"), _line(x, y), strict=True))
    exponent, offset, r2 = _line(np.log(x), np.log(y))
    return {"exponent": exponent, "coefficient": float(f"{np.exp(offset):.12g}"), "r2": r2}


def predict(found: dict[str, Any], x: Any) -> Any:
    if "slope" in found:
        return found["slope"] * x + found["intercept"]
    return found["coefficient"] * x ** found["exponent"]
