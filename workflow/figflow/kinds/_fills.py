"""How a series fills a bar or an area."""

from __future__ import annotations

from typing import Any

import figstyle
from figflow.kinds._looks import SeriesLook, ink_on


def fill_style(look: SeriesLook) -> dict[str, Any]:
    """Keywords for a patch: hatched if asked for, or if colour would not do in greyscale."""
    hatched = "hatch" in look.declared or "hatch" in figstyle.cycled()
    hatched |= look.dense_linestyle != "solid" and "linestyle" not in look.declared
    hatch = {"hatch": look.hatch if hatched else None, "hatchcolor": ink_on(look.color)}
    return {"facecolor": look.color, "linewidth": 0} | hatch
