"""Saving a PDF of an exact size, with the same bytes on every run."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_pdf import PdfFile, RendererPdf
from matplotlib.figure import Figure
from matplotlib.text import Text

from figstyle.exponents import keep_exponents_legible
from figstyle.layout import fit_page
from figstyle.legends import close_lines
from figstyle.measuring import in_points
from figstyle.remembering import remembering
from figstyle.sizes import inches
from figstyle.style import active_venue
from figstyle.unit_axes import settle

_RASTER_DPI = 600
_SPINE: Any = {"top": "axes.spines.top", "right": "axes.spines.right"}
_FORCED: Any = {"pdf.fonttype": 42, "pdf.use14corefonts": False}


class _StablePdfFile(PdfFile):
    @staticmethod
    def _get_subset_prefix(charset: Iterable[int]) -> str:
        # For LaTeX's fonts, matplotlib derives this name from a memory address.
        digest = hashlib.sha256(repr(sorted(charset)).encode()).digest()
        return "".join(chr(ord("A") + byte % 26) for byte in digest[:6]) + "+"


def save(
    fig: Figure, path: str | os.PathLike[str], *, size: Sequence[str | float] | None = None
) -> None:
    """Write a PDF of exactly `size`, by default the figure's own, with all of the figure on it.

    The figure keeps the size and layout that were saved. A failure leaves an earlier file as it is.
    """
    target = Path(path)
    if target.suffix.lower() in {f".{kind}" for kind in fig.canvas.filetypes} - {".pdf"}:
        raise ValueError(f"{target}: figstyle.save writes PDF; name the file {target.stem}.pdf")
    lengths = fig.get_size_inches().tolist() if size is None else size
    if isinstance(lengths, str | int | float) or len(lengths) != 2:
        raise ValueError(f"size is {size!r}; give a width and a height, such as (3.25, 1.5)")
    venue = active_venue()
    width, height = (inches(length, venue) for length in lengths)
    try:
        with mpl.rc_context(_FORCED), in_points(fig) as renderer:
            _finish_axes(fig, venue.min_font_pt)
            for text in fig.findobj(Text):
                close_lines(text)
            with remembering():
                fit_page(fig, (width, height), renderer)
                content = _render(fig)
    except RuntimeError as error:
        if "latex" not in str(error):
            raise
        raise ValueError(latex_problem(str(error))) from None
    _write(target, content)


def _finish_axes(fig: Figure, min_font_pt: float) -> None:
    ax: Any
    for ax in (each for parent in fig.axes for each in (parent, *parent.child_axes)):
        for axis, far_side in ((ax.xaxis, "top"), (ax.yaxis, "right")):
            settle(axis)
            keep_exponents_legible(axis, min_font_pt)
            # The sheet hides the far spines, which would leave a twin's ticks in the air.
            is_twin = not ax.patch.get_visible() and axis.get_label_position() == far_side
            if is_twin and far_side in ax.spines and not mpl.rcParams[_SPINE[far_side]]:
                ax.spines[far_side].set_visible(True)


def _render(fig: Figure) -> bytes:
    """Draw once. `savefig` would draw twice, and lay the figure out again."""
    width, height = fig.get_size_inches()
    asked = mpl.rcParams["savefig.dpi"]
    dpi = _RASTER_DPI if asked == "figure" else asked
    buffer = BytesIO()
    file = _StablePdfFile(buffer, metadata={"CreationDate": None})
    engine = fig.get_layout_engine()
    fig.set_layout_engine("none")
    try:
        file.newPage(width, height)
        vector = RendererPdf(file, dpi, height, width)
        renderer: Any = MixedModeRenderer(fig, width, height, dpi, vector)
        fig.draw(renderer)
        renderer.finalize()
        file.finalize()
    finally:
        file.close()
        if engine is not None:
            fig.set_layout_engine(engine)
    return buffer.getvalue()


def _write(target: Path, content: bytes) -> None:
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(f"cannot write {target}: {error.strerror}") from None


def latex_problem(report: str) -> str:
    text = re.search(r"following string:\n(.*)", report)
    cause = re.search(r"^(?:!|\S+\.tex:\d+:) (.*)", report, re.MULTILINE)
    return (
        f"LaTeX cannot typeset {text[1] if text else 'the figure'}: "
        f"{cause[1] if cause else report.splitlines()[0]} "
        "Escape plain text with figstyle.literal, install what is missing, or turn usetex off"
        + ", and name a font that has it (`fonts` in paper.yaml)"
        * ("Unicode character" in report)
    )
