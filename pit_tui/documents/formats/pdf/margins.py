"""Running headers, running footers and page numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from pit_tui.documents.cleaning import ends_sentence, starts_label
from pit_tui.documents.formats.pdf.layout import Page, Span, group_by_baseline, join_spans

_NUMBER = re.compile(r"\b\d{1,5}\b")
_PAGE_NUMBER = re.compile(r"\W*(?:[Pp]age\W*)?(\d{1,4}|(?=[ivx])x{0,2}(?:ix|iv|v?i{0,3}))(?:\s*(?:/|of)\s*\d+)?\W*")
_MAX_MARGIN_LINES = 4
_MAX_PAGE_DISTANCE = 2
"""Left and right pages often have different headers."""

type _Rows = Sequence[list[Span]]


def remove_margins(pages: Sequence[Page]) -> list[Page]:
    """Drop the lines at a page's top and bottom that are separated from the body and recur on a nearby page."""
    edges = [(page, edge) for page in pages for rows in [group_by_baseline(page.spans)] for edge in (rows, rows[::-1])]
    heights: dict[tuple[str, int], list[float]] = defaultdict(list)
    for page, edge in edges:
        for row in edge[:_MAX_MARGIN_LINES]:
            for pattern in _iterate_patterns(row, page):
                heights[pattern, page.number].append(row[0].y)

    def is_recurring(row: list[Span], page: Page) -> bool:
        nearby = [page.number + step for step in range(-_MAX_PAGE_DISTANCE, _MAX_PAGE_DISTANCE + 1) if step]
        matches = (
            y
            for pattern in _iterate_patterns(row, page)
            for number in nearby
            for y in heights.get((pattern, number), ())
        )
        return any(abs(y - row[0].y) < 3 for y in matches) or _is_page_number(row, page)

    removed: set[Span] = set()
    for page, edge in edges:
        for depth, row in enumerate(edge[:_MAX_MARGIN_LINES], 1):
            if not is_recurring(row, page) or _is_content(row, page):
                break
            if _is_separated(row, edge[depth:]):
                removed.update(span for row in edge[:depth] for span in row)
                # Further in, a repeated line is more likely a form's label or a heading.
                if not _is_page_number(row, page):
                    break
    return [replace(page, spans=[span for span in page.spans if span not in removed]) for page in pages]


def _is_content(row: list[Span], page: Page) -> bool:
    """Return whether a recurring line matters: it is a form's title or first fields, or a page's only sentence."""
    text = join_spans(row)
    if len(row) == len(page.spans):
        return ends_sentence(text)
    is_at_top = page.number == 1 and row[0].y < median(span.y for span in page.spans) + 1
    return is_at_top and (starts_label(text) or row[0].size > 1.2 * median(span.size for span in page.spans))


def _iterate_patterns(row: list[Span], page: Page) -> Iterator[str]:
    """Yield what stays the same in a running line. Only a number that rises with the page's may differ."""
    text = join_spans(row)
    yield text
    for number in _NUMBER.finditer(text):
        yield f"{text[: number.start()]}<{int(number[0]) - page.number}>{text[number.end() :]}"


def _is_page_number(row: list[Span], page: Page) -> bool:
    match = _PAGE_NUMBER.fullmatch(join_spans(row))
    return bool(match and (match[1].isalpha() or int(match[1]) == page.number))


def _is_separated(row: list[Span], inner_rows: _Rows) -> bool:
    if not inner_rows:
        return True
    inner = inner_rows[0]
    if len(row) > 1 and len(inner) > 1 and abs(inner[0].y - row[0].y) < 2.5 * row[0].size:
        return False  # The header of a table that goes on for pages.
    # In double-spaced text, every line is separated.
    pitch = abs(inner_rows[1][0].y - inner[0].y) if len(inner_rows) > 1 else 0
    return abs(inner[0].y - row[0].y) > max(1.5 * row[0].size, min(1.1 * pitch, 2.5 * row[0].size))
