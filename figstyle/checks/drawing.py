"""Following a page's operators to find the fonts, strokes and images that it really paints.

PDFium would be faster, but it does not tell a font's type, or the line width that a form inherits.
"""

import math
import re
from dataclasses import dataclass, field, replace
from typing import Any

from pypdf.generic import ContentStream, DecodedStreamObject

from figstyle.checks.geometry import IDENTITY, Matrix, Point, apply, area_scale, compose

# Nearly all of a dense curve is lines of this form, and no check needs them.
_SEGMENTS = re.compile(rb"(?m)^(?:[-+.\d ]+ [lc]\r?\n)+")
_STROKES = {b"S", b"s", b"B", b"B*", b"b", b"b*"}
_FILLS = {b"f", b"F", b"f*", b"B", b"B*", b"b", b"b*"}
_SHOWS_TEXT = {b"Tj", b"TJ", b"'", b'"'}
_MAX_DEPTH = 32


@dataclass(frozen=True)
class Font:
    name: str
    type3: bool
    embedded: bool
    truetype: bool


@dataclass(frozen=True)
class Image:
    pixels: tuple[int, int]
    extent: tuple[float, float]  # in user space
    smoothed: bool
    centre: Point


@dataclass(frozen=True)
class Included:
    """A PDF that pdfTeX or LuaTeX put on the page."""

    path: str
    scale: tuple[float, float]
    width: float  # of its own page, unscaled
    form: int  # which of the page's own forms it is, or lies in


@dataclass
class Drawing:
    fonts: dict[Font, None] = field(default_factory=dict)  # in order of first use
    # (width in user space, whether it outlines a fill) -> where the first such stroke starts
    strokes: dict[tuple[float, bool], Point] = field(default_factory=dict)
    images: list[Image] = field(default_factory=list)
    included: list[Included] = field(default_factory=list)


@dataclass
class _State:
    ctm: Matrix = IDENTITY
    width: float = 1.0
    opacity: float = 1.0
    font: Any = None
    text_mode: int = 0
    pattern: Any = None


def read_drawing(page: Any, *, is_paper: bool = False) -> Drawing:
    """Collect what a pypdf page paints, in its forms and fill patterns too.

    A paper's own strokes are the rules of its tables and formulas, and are left out.
    """
    walker = _Walker(is_paper)
    contents = page.get_contents()
    if contents is not None:
        walker.walk(contents, _entry(page, "/Resources"), _State(), 0)
    return walker.drawing


class _Walker:
    def __init__(self, is_paper: bool) -> None:
        self.drawing, self.is_paper = Drawing(), is_paper
        self.forms, self.in_file = 0, False
        self.seen: set[tuple[Any, ...]] = set()

    def walk(self, stream: Any, resources: Any, state: _State, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise ValueError(f"its forms are nested more than {_MAX_DEPTH} deep")
        base, stack, start, closed = state.ctm, [], (0.0, 0.0), False
        for args, op in _operations(stream):
            if op == b"q":
                stack.append(replace(state))
            elif op == b"Q" and stack:
                state = stack.pop()
            elif op == b"cm" and len(args) == 6:
                state.ctm = compose(tuple(map(float, args)), state.ctm)
            elif op in (b"m", b"re") and len(args) >= 2:
                start, closed = (float(args[0]), float(args[1])), op == b"re"
            elif op == b"h":
                closed = True
            elif op in _STROKES or op in _FILLS:
                at = apply(state.ctm, *start)
                if op in _STROKES and state.opacity > 0 and (depth or not self.is_paper):
                    width = round(state.width * math.sqrt(area_scale(state.ctm)), 3)
                    outline = op in _FILLS and (closed or op.startswith(b"b"))
                    self.drawing.strokes.setdefault((width, outline), at)
                if op in _FILLS and hasattr(state.pattern, "get_data"):
                    # A pattern repeats, so its faults are placed at the shape that it fills.
                    origin = _State((*base[:4], *at))
                    self.enter(state.pattern, resources, origin, depth)
            elif op in _SHOWS_TEXT and state.font and state.text_mode != 3:
                self.drawing.fonts.setdefault(_font(state.font))
            elif op == b"INLINE IMAGE":
                self.image(args["settings"], state)
            elif op == b"Do" and args:
                xobject = _entry(_entry(resources, "/XObject"), args[0])
                if xobject.get("/Subtype") == "/Image":
                    self.image(xobject, state)
                elif xobject.get("/Subtype") == "/Form":
                    self.form(xobject, resources, state, depth)
            else:
                _set_state(state, op, args, resources)

    def form(self, form: Any, resources: Any, state: _State, depth: int) -> None:
        self.forms += depth == 0
        path, outer = _entry(form, "/PTEX.FileName"), self.in_file
        if path and not outer:
            self.in_file, m, box = True, state.ctm, _entry(form, "/BBox")
            scale = math.hypot(m[0], m[1]), math.hypot(m[2], m[3])
            name = path.original_bytes.decode(errors="replace")
            width = abs(float(box[2]) - float(box[0]))
            self.drawing.included.append(Included(name, scale, width, self.forms - 1))
        self.enter(form, resources, state, depth)
        self.in_file = outer

    def enter(self, form: Any, resources: Any, state: _State, depth: int) -> None:
        matrix = tuple(float(n.get_object()) for n in _entry(form, "/Matrix")) or IDENTITY
        inner = replace(state, ctm=compose(matrix, state.ctm))
        # A marker is one form, painted thousands of times in the same state.
        key = (id(form), inner.ctm[:4], inner.width, inner.opacity > 0, id(inner.font))
        if key not in self.seen:
            self.seen.add(key)
            self.walk(form, _entry(form, "/Resources") or resources, inner, depth + 1)

    def image(self, image: Any, state: _State) -> None:
        width, height, smoothed = (
            _entry(image, key) or _entry(image, key[:2]) or 0  # inline images abbreviate
            for key in ("/Width", "/Height", "/Interpolate")
        )
        m = state.ctm
        extent = math.hypot(m[0], m[1]), math.hypot(m[2], m[3])
        smoothed = bool(getattr(smoothed, "value", False))
        pixels = int(width), int(height)
        self.drawing.images.append(Image(pixels, extent, smoothed, apply(m, 0.5, 0.5)))


def _set_state(state: _State, op: bytes, args: Any, resources: Any) -> None:
    if not args:
        return
    if op == b"w":
        state.width = float(args[0])
    elif op == b"Tf":
        state.font = _entry(_entry(resources, "/Font"), args[0])
    elif op == b"Tr":
        state.text_mode = int(args[0])
    elif op in (b"scn", b"sc", b"g", b"rg", b"k", b"cs"):
        state.pattern = _entry(_entry(resources, "/Pattern"), args[-1])
    elif op == b"gs":
        settings = _entry(_entry(resources, "/ExtGState"), args[0])
        state.width = float(settings["/LW"]) if "/LW" in settings else state.width
        state.opacity = float(settings["/CA"]) if "/CA" in settings else state.opacity
        if "/Font" in settings:
            state.font = settings["/Font"][0].get_object()


def _operations(stream: Any) -> Any:
    data = stream.get_data()
    short = DecodedStreamObject()
    short.set_data(data if re.search(rb"\bBI\s", data) else _SEGMENTS.sub(b"", data))
    return ContentStream(short, None).operations


def _entry(dictionary: Any, key: Any) -> Any:
    """A dictionary's entry with references followed; empty when it is absent or null."""
    value = dictionary[key] if key in dictionary else None  # noqa: SIM401 (get follows none)
    return {} if value is None or type(value).__name__ == "NullObject" else value


def _font(font: Any) -> Font:
    descendants = _entry(font, "/DescendantFonts")
    descriptor = _entry(descendants[0].get_object() if descendants else font, "/FontDescriptor")
    name = _entry(font, "/BaseFont") or _entry(descriptor, "/FontName") or _entry(font, "/Name")
    type3 = _entry(font, "/Subtype") == "/Type3"
    embedded = type3 or any(f"/FontFile{n}" in descriptor for n in ("", "2", "3"))
    shown = re.sub(r"^/([A-Z]{6}\+)?", "", str(name or "(unnamed)"))
    return Font(shown, type3, embedded, "/FontFile2" in descriptor)
