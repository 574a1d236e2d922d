"""Column detection and reading order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pit_tui.documents.formats.pdf.layout import Column, Line, Page, Span, group_by_baseline, is_prose_like

_MAX_GUTTERS = 12
_MAX_SPLIT_DEPTH = 12
_MAX_CELL_LINES = 12


def order_lines(page: Page) -> Iterator[Line]:
    for rows in _split_columns(group_by_baseline(page.spans), _MAX_SPLIT_DEPTH):
        left = min(row[0].left for row in rows)
        column = Column(page, left, max(row[-1].right for row in rows) - left)
        yield from (Line(row, column) for row in rows)


def _split_columns(rows: Sequence[list[Span]], depth: int) -> Iterator[Sequence[list[Span]]]:
    """Cut at the longest gutter, then read what is above it, to its left, to its right and below it."""
    for x, start, end in sorted(_find_gutters(rows), key=lambda gap: gap[1] - gap[2]) if depth else ():
        left = [span for row in rows[start:end] for span in row if span.left < x]
        right = [span for row in rows[start:end] for span in row if span.left >= x]
        if left and right and _are_columns(left, right):
            for part in (rows[:start], group_by_baseline(left), group_by_baseline(right), rows[end:]):
                yield from _split_columns(part, depth - 1)
            return
    if rows:
        yield rows


def _find_gutters(rows: Sequence[list[Span]]) -> Iterator[tuple[float, int, int]]:
    """Yield each x just before a common left edge, with a range of rows in which nothing crosses it."""
    edges = Counter(int(span.left) - 2 for row in rows for span in row)
    cell_gaps = [list(_find_cell_gaps(row)) for row in rows]
    for x, _ in edges.most_common(_MAX_GUTTERS):
        tabular = {index for index, gaps in enumerate(cell_gaps) if any(left < x < right for left, right in gaps)}
        crossed = {index for index, row in enumerate(rows) for span in row if span.left < x < span.right}
        for above, below in pairwise([-1, *sorted(crossed | tabular), len(rows)]):
            # A few lines close to a table are one of its rows, with cells that wrap.
            neighbors = [(index, step) for index, step in ((above, 1), (below, -1)) if index in tabular]
            if below - above > 2 and (
                below - above > _MAX_CELL_LINES
                or not any(_are_close(rows[index], rows[index + step]) for index, step in neighbors)
            ):
                yield x, above + 1, below


def _find_cell_gaps(row: list[Span]) -> Iterator[tuple[float, float]]:
    """Yield the gaps between names or numbers that were drawn one after the other, as a table's cells are."""
    for span, next_span in pairwise(row):
        last = span.words[-1]
        is_consecutive = 0 < next_span.words[0].start - last.start <= len(last.text) + 2
        if is_consecutive and not is_prose_like(span.text) and not is_prose_like(next_span.text):
            yield span.right, next_span.left


def _are_close(row: list[Span], other: list[Span]) -> bool:
    return abs(row[0].y - other[0].y) < 3 * row[0].size


def _are_columns(left: list[Span], right: list[Span]) -> bool:
    """Tell columns of text from the columns of a table, whose rows must stay whole."""
    if max(span.y for span in left) < min(span.y for span in right):
        return False
    if any(len(side) == 1 and len(side[0].words) < 3 for side in (left, right)):
        return False
    drawn = sorted((span.words[0].start, side is left) for side in (left, right) for span in side)
    crossings = sum(before[1] != after[1] for before, after in pairwise(drawn))
    if crossings <= max(1, min(len(left), len(right)) // 4):
        # Drawn one after the other.
        return _is_prose(left) or _is_prose(right) or _are_staggered(left, right)
    return all(_is_prose(side) and _is_running_text(side) for side in (left, right))


def _are_staggered(left: list[Span], right: list[Span]) -> bool:
    """Return whether two sides mostly keep to baselines of their own."""
    sides = [{round(span.y) for span in side} for side in (left, right)]
    shared = sum(not sides[1].isdisjoint((y - 1, y, y + 1)) for y in sides[0])
    return min(map(len, sides)) > max(4, 2 * shared)


def _is_prose(spans: list[Span]) -> bool:
    lengths = [len(span.text) for span in spans if is_prose_like(span.text) or len(span.text) > 40]
    return len(lengths) > 1 and sum(lengths) > 0.5 * sum(len(span.text) for span in spans)


def _is_running_text(spans: list[Span]) -> bool:
    """Return whether lines mostly start in mid-sentence at an even pitch, as the lines of cells do not."""
    rows = group_by_baseline(spans)
    close = [row for above, row in pairwise(rows) if row[0].y - above[0].y < 1.6 * row[0].size]
    return len(rows) > 3 and sum(row[0].text[:1].islower() for row in close) > 0.6 * len(rows)
