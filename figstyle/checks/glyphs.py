"""Every printed glyph of a page, with its true size and the box of its ink, from PDFium."""

import ctypes
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import pypdfium2.raw as pdfium

from figstyle.checks.geometry import IDENTITY, Matrix, Point, Polygon, apply, area_scale, compose

Clip = list[Polygon]  # the subpaths of one clipping path


@dataclass(frozen=True)
class Glyph:
    """Lengths and points are in the page's user space."""

    char: str
    size: float
    origin: Point
    direction: Point  # unit vector along the baseline
    centre: Point
    extent: tuple[float, float]  # of the ink, along and across the baseline
    string: int  # the same for glyphs that one operator shows
    after_space: bool
    clips: list[Clip]
    form: int | None = None  # which of the page's own forms it lies in

    def corners(self, inset: float = 0.0) -> list[Point]:
        w, h = (max(length / 2 - inset, 0.0) for length in self.extent)
        cos, sin = self.direction
        frame = (cos, sin, -sin, cos, *self.centre)
        return [apply(frame, x, y) for x, y in ((-w, -h), (w, -h), (w, h), (-w, h))]

    def offset_to(self, point: Point) -> Point:
        """A point's place along and above this glyph's baseline."""
        (cos, sin), x, y = self.direction, point[0] - self.origin[0], point[1] - self.origin[1]
        return x * cos + y * sin, y * cos - x * sin


def read_glyphs(page: Any, *, forms_only: bool = False) -> list[Glyph]:
    """The visible glyphs of a pypdfium2 page. `forms_only` leaves a paper's own text out."""
    clips: dict[int, tuple[list[Clip], int | None]] = {}
    forms = count()
    for index in range(pdfium.FPDFPage_CountObjects(page)):
        item = pdfium.FPDFPage_GetObject(page, index)
        form = next(forms) if pdfium.FPDFPageObj_GetType(item) == pdfium.FPDF_PAGEOBJ_FORM else None
        if form is not None or not forms_only:
            clips |= {string: (own, form) for string, own in _text_clips([item], IDENTITY, [])}
    if not clips:
        return []
    text = page.get_textpage()
    glyphs: list[Glyph] = []
    after_space, previous = False, None
    for index in range(text.count_chars()):
        char = chr(min(pdfium.FPDFText_GetUnicode(text, index), 0x10FFFF))
        string = _address(pdfium.FPDFText_GetTextObject(text, index))
        box = text.get_charbox(index) if string in clips else (0, 0, 0, 0)
        if char == " " or min(box[2] - box[0], box[3] - box[1]) < 0.02:
            after_space = True
            continue
        if glyphs and (string, box) == previous:  # PDFium lists each letter of a ligature
            glyphs[-1] = replace(glyphs[-1], char=glyphs[-1].char + char)
        elif glyph := _glyph(text, index, char, box, string, after_space, *clips[string]):
            glyphs.append(glyph)
        after_space, previous = False, (string, box)
    return glyphs


def _glyph(
    text: Any,
    index: int,
    char: str,
    box: Any,
    string: int,
    after_space: bool,
    clips: list[Clip],
    form: int | None,
) -> Glyph | None:
    raw, x, y = pdfium.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    pdfium.FPDFText_GetMatrix(text, index, raw)
    pdfium.FPDFText_GetCharOrigin(text, index, x, y)
    stretch = math.hypot(raw.a, raw.b)
    if not stretch:
        return None
    # The height at right angles to the baseline, which rotation and slant leave alone.
    size = abs(pdfium.FPDFText_GetFontSize(text, index)) * area_scale(_matrix(raw)) / stretch
    cos, sin = raw.a / stretch, raw.b / stretch
    width, height = box[2] - box[0], box[3] - box[1]
    centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    if abs(sin) < 0.01:
        extent = width, height
    elif abs(cos) < 0.01:
        extent = height, width
    else:
        # PDFium gives the upright box around the turned one. That fixes the centre and the sum of
        # the sides; ink starts about a twentieth of its width past the origin.
        total = (width + height) / (abs(cos) + abs(sin))
        along = (centre[0] - x.value) * cos + (centre[1] - y.value) * sin
        ink = min(max(1.8 * along, 0.1 * total), 0.9 * total)
        extent = ink, total - ink
    if max(extent) > 5 * size:
        size = math.inf  # a bitmap font in its own units, whose size the file does not state
    origin = x.value, y.value
    return Glyph(char, size, origin, (cos, sin), centre, extent, string, after_space, clips, form)


def _text_clips(objects: Any, ctm: Matrix, outer: list[Clip]) -> Iterator[tuple[int, list[Clip]]]:
    """Each visible text object, with all the clipping paths in force on it."""
    for item in objects:
        kind = pdfium.FPDFPageObj_GetType(item)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            mode = pdfium.FPDFTextObj_GetTextRenderMode(item)
            if mode != pdfium.FPDF_TEXTRENDERMODE_INVISIBLE:
                yield _address(item), outer + _clips(item, ctm)
        elif kind == pdfium.FPDF_PAGEOBJ_FORM:
            places = range(pdfium.FPDFFormObj_CountObjects(item))
            children = [pdfium.FPDFFormObj_GetObject(item, i) for i in places]
            if all(pdfium.FPDFPageObj_GetType(c) == pdfium.FPDF_PAGEOBJ_PATH for c in children):
                continue
            raw = pdfium.FS_MATRIX()
            pdfium.FPDFPageObj_GetMatrix(item, raw)
            yield from _text_clips(children, compose(_matrix(raw), ctm), outer + _clips(item, ctm))


def _clips(item: Any, ctm: Matrix) -> list[Clip]:
    """Curves are taken by their control points, which enclose them."""
    paths = pdfium.FPDFPageObj_GetClipPath(item)
    clips: list[Clip] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for path in range(pdfium.FPDFClipPath_CountPaths(paths) if paths else 0):
        subpaths: list[list[Point]] = []
        for index in range(pdfium.FPDFClipPath_CountPathSegments(paths, path)):
            segment = pdfium.FPDFClipPath_GetPathSegment(paths, path, index)
            pdfium.FPDFPathSegment_GetPoint(segment, x, y)
            if not index or pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_MOVETO:
                subpaths.append([])
            subpaths[-1].append(apply(ctm, x.value, y.value))
        clips.append(list(subpaths))
    return clips


def _matrix(raw: Any) -> Matrix:
    return raw.a, raw.b, raw.c, raw.d, raw.e, raw.f


def _address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0
