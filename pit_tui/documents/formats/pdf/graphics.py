"""The lines, filled shapes and images of a page, which decide what its text means and whether it is visible."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import pypdfium2
from pypdfium2 import raw

from pit_tui.documents.formats.pdf.layout import Rule, rotate_point

_MAX_SHAPES = 5_000
_MAX_LINE_WIDTH = 3
_MAX_RECTANGLE_SEGMENTS = 6
_MIN_CONTRAST = 10
"""The smallest visible difference of a color channel, out of 255."""
_MIN_SCAN_COVERAGE = 0.4
_WHITE = (255, 255, 255)

type Color = tuple[int, ...]
type Box = tuple[float, float, float, float]
"""Left, bottom, right and top, in PDF coordinates."""


@dataclass(frozen=True)
class _Shape:
    box: Box
    color: Color | None
    """None unless it is an opaque rectangle of one color."""


class Graphics:
    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page_box: Box = page.get_bbox()
        self._lines: list[Box] = []
        self._shapes: list[_Shape] = []
        self.image_area = 0.0
        objects = map(raw.FPDFPage_GetObject, repeat(page.raw), range(raw.FPDFPage_CountObjects(page)))
        self.may_have_unpainted_text = False
        for handle in objects:
            object_type = raw.FPDFPageObj_GetType(handle)
            if object_type == raw.FPDF_PAGEOBJ_TEXT:
                self.may_have_unpainted_text |= (
                    raw.FPDFTextObj_GetTextRenderMode(handle) == raw.FPDF_TEXTRENDERMODE_INVISIBLE
                )
            elif len(self._shapes) + len(self._lines) < _MAX_SHAPES:
                self.may_have_unpainted_text |= object_type == raw.FPDF_PAGEOBJ_FORM
                self._add_object(handle)
        self._has_unknown_shapes = len(self._shapes) + len(self._lines) >= _MAX_SHAPES
        self._colors = {_WHITE, *(shape.color for shape in self._shapes if shape.color)}
        self._contrasting_colors: dict[Color, bool] = {}

    def _add_object(self, handle: raw.FPDF_PAGEOBJECT) -> None:
        left, bottom, right, top = (ctypes.c_float() for _ in range(4))
        raw.FPDFPageObj_GetBounds(handle, left, bottom, right, top)
        box = left.value, bottom.value, right.value, top.value
        if raw.FPDFPageObj_GetType(handle) != raw.FPDF_PAGEOBJ_PATH:
            self.image_area += _get_area(box) if _contains_image(handle) else 0
            self._shapes.append(_Shape(box, None))
        elif min(box[2] - box[0], box[3] - box[1]) < _MAX_LINE_WIDTH:
            self._lines.append(box)
        else:
            fill_mode, *channels = ctypes.c_int(), *(ctypes.c_uint() for _ in range(4))
            raw.FPDFPath_GetDrawMode(handle, fill_mode, ctypes.c_int())
            raw.FPDFPageObj_GetFillColor(handle, *channels)
            is_plain = raw.FPDFPath_CountSegments(
                handle
            ) <= _MAX_RECTANGLE_SEGMENTS and not raw.FPDFPageObj_HasTransparency(handle)
            if fill_mode.value:
                self._shapes.append(_Shape(box, tuple(channel.value for channel in channels[:3]) if is_plain else None))

    @property
    def is_empty(self) -> bool:
        return not self._shapes

    @property
    def is_scan(self) -> bool:
        return self.image_area > _MIN_SCAN_COVERAGE * _get_area(self._page_box)

    def is_visible(self, x: float, y: float, color: Color) -> bool:
        """Return whether text of `color` at a point is on the page, and differs from the topmost shape there."""
        if not _contains_point(self._page_box, x, y):
            return False
        if color not in self._contrasting_colors:
            self._contrasting_colors[color] = all(_have_contrast(color, other) for other in self._colors)
        if self._contrasting_colors[color] or self._has_unknown_shapes:
            return True
        background = next((shape.color for shape in reversed(self._shapes) if _contains_point(shape.box, x, y)), _WHITE)
        return background is None or _have_contrast(color, background)

    def iterate_rules(self, octant: int) -> Iterator[Rule]:
        """Yield the lines that are parallel to text rotated by `octant`."""
        for left, bottom, right, top in self._lines:
            (x0, y0), (x1, y1) = rotate_point(left, top, octant), rotate_point(right, bottom, octant)
            if abs(y1 - y0) < _MAX_LINE_WIDTH < abs(x1 - x0):
                yield Rule((y0 + y1) / 2, min(x0, x1), max(x0, x1))

    def iterate_borders(self, octant: int) -> Iterator[tuple[float, float, float]]:
        """Yield the x, top and bottom of each line that is perpendicular to text rotated by `octant`."""
        for left, bottom, right, top in self._lines:
            (x0, y0), (x1, y1) = rotate_point(left, top, octant), rotate_point(right, bottom, octant)
            if abs(x1 - x0) < _MAX_LINE_WIDTH < abs(y1 - y0):
                yield (x0 + x1) / 2, min(y0, y1), max(y0, y1)


def _contains_image(handle: raw.FPDF_PAGEOBJECT) -> bool:
    if (object_type := raw.FPDFPageObj_GetType(handle)) != raw.FPDF_PAGEOBJ_FORM:
        return object_type == raw.FPDF_PAGEOBJ_IMAGE
    children = map(raw.FPDFFormObj_GetObject, repeat(handle), range(raw.FPDFFormObj_CountObjects(handle)))
    return any(map(_contains_image, children))


def _get_area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _contains_point(box: Box, x: float, y: float) -> bool:
    return box[0] <= x <= box[2] and box[1] <= y <= box[3]


def _have_contrast(color: Color, other: Color) -> bool:
    return any(abs(first - second) >= _MIN_CONTRAST for first, second in zip(color, other, strict=True))
