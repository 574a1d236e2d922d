"""Text with its position. Units are points; x runs along the text, and y down the page."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from pit_tui.documents.cleaning import clean_line
from pit_tui.documents.typography import SUPERSCRIPT_CHARACTERS

_LIST_MARKER = re.compile(r"\W|o|\(?(?:\d+|[a-zA-Z]|[ivx]+)[.)]|\[\d+\]|\d+(?:\.\d+)+\.?")
_LOWER_CASE_WORD = re.compile(r"\b[^\W\dA-Z]{2,}|[\u3040-\u9fff]{4}")


class Word(NamedTuple):
    text: str
    """With its leading space, if it has one."""
    left: float
    right: float
    y: float
    size: float
    start: int
    """Its index in the page's content stream."""


class Span:
    """Words on one baseline with no wide gap between them: a line of a column, or of a cell."""

    def __init__(self, words: list[Word], is_bold: bool) -> None:
        self.words, self.is_bold = words, is_bold
        self.text = "".join([word.text for word in words]).strip()
        self.left, self.right = min(words[0].left, words[-1].left), max(words[0].right, words[-1].right)
        longest = max(words, key=lambda word: len(word.text))
        # Not from the longest word alone, which may be code in a smaller face, nor from a large initial.
        self.y, self.size = longest.y, max([word.size for word in words if len(word.text) > 3], default=longest.size)

    def overlaps(self, left: float, right: float) -> bool:
        return self.left < right and left < self.right


def rotate_point(x: float, y: float, octant: int) -> tuple[float, float]:
    """Convert PDF coordinates to those of text that is rotated by `octant` times 45 degrees."""
    if not octant:
        return x, -y
    cos, sin = math.cos(octant * math.pi / 4), math.sin(octant * math.pi / 4)
    return x * cos + y * sin, x * sin - y * cos


class Rule(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


@dataclass
class Page:
    number: int
    spans: list[Span]
    rules: list[Rule]
    rotated_text: str
    """The text whose direction differs from the body's."""
    is_scan: bool = False
    """Whether it may show text that only OCR can read."""
    has_invisible_text: bool = False

    @property
    def character_count(self) -> int:
        return sum(len(span.text) for span in self.spans)

    @property
    def location(self) -> str:
        return f"page {self.number}"


@dataclass(eq=False)
class Column:
    """A part of a page that is read from top to bottom."""

    page: Page
    left: float
    width: float


class Line:
    """The spans that stand side by side in a column."""

    def __init__(self, spans: list[Span], column: Column) -> None:
        self.spans, self.column = spans, column
        self.left, self.right = spans[0].left, max(span.right for span in spans)
        longest = max(spans, key=lambda span: len(span.text))
        self.y, self.size, self.is_bold = longest.y, longest.size, all(span.is_bold for span in spans)

    @cached_property
    def text(self) -> str:
        return clean_line(join_spans(self.spans))

    @property
    def is_footnote_start(self) -> bool:
        return self.text[:1] in SUPERSCRIPT_CHARACTERS

    @cached_property
    def has_cells(self) -> bool:
        """Whether its gaps separate cells, rather than follow a bullet or stretch justified prose."""
        gaps = [(after.left - before.right) / self.size for before, after in pairwise(self.spans)]
        if len(gaps) == 1 and _LIST_MARKER.fullmatch(self.spans[0].text):
            return gaps[0] > 4
        if not gaps or (is_prose_like(self.text) and max(gaps) < 2 and len(self.spans[0].words) > 1):
            return False
        # Justifying widens every space alike, so each word is left on its own.
        is_flush = self.column.left + self.column.width - self.right < 0.2 * self.size
        is_stretched = max(gaps) - min(gaps) < 0.1 and all(len(span.words) == 1 for span in self.spans)
        return not (is_flush and is_stretched and any(span.text[0].islower() for span in self.spans))

    def get_line_spacing(self, above: Line) -> float:
        """Return the distance below the line `above`, in multiples of the font size."""
        return (self.y - above.y) / self.size if self.column is above.column else float("inf")


def join_spans(spans: Iterable[Span]) -> str:
    return " ".join(span.text for span in spans)


def group_by_baseline(spans: Iterable[Span]) -> list[list[Span]]:
    """Group `spans` into rows, from the top left."""
    rows: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.y):
        if rows and span.y - rows[-1][0].y < 0.45 * min(span.size, rows[-1][0].size):
            rows[-1].append(span)
        else:
            rows.append([span])
    return [sorted(row, key=lambda span: span.left) for row in rows]


def is_prose_like(text: str) -> bool:
    """Return whether `text` looks like a part of a sentence, rather than a name or a number."""
    return len(_LOWER_CASE_WORD.findall(text)) >= 3
