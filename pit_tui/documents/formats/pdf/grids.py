"""Table detection from the alignment of text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median_high

from pit_tui.documents.blocks import Row, Table
from pit_tui.documents.formats.pdf.hyphens import Dehyphenator
from pit_tui.documents.formats.pdf.layout import Line, Span
from pit_tui.documents.tables import infer_header_hint

_NUMBER = re.compile(r"\W*\d[\d\W]*")
_MAX_ROW_SPACING = 4
_MAX_LINE_SPACING = 1.6


@dataclass
class _Extent:
    left: float
    right: float


def detect_tables(lines: Sequence[Line], dehyphenator: Dehyphenator) -> Iterator[Line | Table]:
    """Replace each run of `lines` that forms a table. Footnotes that interrupt a table follow it."""
    footnotes = _find_footnotes(lines)
    body = [line for line in lines if line not in footnotes]
    indices = {line: index for index, line in enumerate(lines)}
    start = 0
    while start < len(body):
        run = body[start : _find_table_end(body, start)]
        start += len(run)
        yield from [_build_table(run, dehyphenator)] if sum(line.has_cells for line in run) > 1 else run
        next_index = indices[body[start]] if start < len(body) else len(lines)
        yield from (line for line in lines[indices[run[0]] : next_index] if line in footnotes)


def _find_footnotes(lines: Sequence[Line]) -> set[Line]:
    """Return the lines at the bottom of each column, from the first one that starts with a footnote mark."""
    footnotes: set[Line] = set()
    for _, group in groupby(lines[1:], lambda line: line.column):
        column = list(group)
        for index, line in enumerate(column):
            is_smaller = index and line.size < 0.92 * column[index - 1].size and line.text[:1].isdigit()
            if (line.is_footnote_start or is_smaller) and not any(below.has_cells for below in column[index:]):
                footnotes.update(column[index:])
                break
    return footnotes


def _count_spanning(line: Line, other: Line) -> int:
    """Count the spans of a line that lie over more than one span of another."""
    return sum(sum(span.overlaps(cell.left, cell.right) for cell in other.spans) > 1 for span in line.spans)


def _find_table_end(lines: Sequence[Line], start: int) -> int:
    end, widest, pitch = start + 1, lines[start], 0.0
    if not widest.has_cells:
        return end
    for index in range(start + 1, len(lines)):
        line, above = lines[index], lines[index - 1]
        spacing = line.get_line_spacing(above)
        misfit_count = _count_spanning(line, widest) + _count_spanning(widest, line)
        is_new_header = (
            line.is_bold and not above.is_bold and spacing > 1.2 * pitch and not any(map(str.isdigit, line.text))
        )
        if line.column is not above.column:
            if (
                misfit_count
                or len(line.spans) < len(widest.spans) - 1
                or (is_new_header and line.text != lines[start].text)
            ):
                break
        elif spacing > _MAX_ROW_SPACING or (is_new_header and index > start + 1):
            break
        if line.has_cells:
            end, widest = index + 1, max(line, widest, key=lambda candidate: len(candidate.spans))
        elif misfit_count or line.size > 1.1 * widest.size or (spacing > _MAX_LINE_SPACING and index > end):
            break
        elif line.is_bold != above.spans[0].is_bold and line.left < widest.spans[0].right and above is lines[start]:
            break  # A heading with a date at its right, and then prose.
        elif (
            index == end
            and spacing < _MAX_LINE_SPACING
            and (line.left > widest.spans[0].right or line.text[:1].islower())
        ):
            end = index + 1  # The last cell wraps.
        pitch = spacing if spacing <= _MAX_ROW_SPACING else pitch
    return end


def _find_extents(run: Sequence[Line]) -> list[_Extent]:
    """Find the columns, starting from the lines that have the most cells."""
    extents: list[_Extent] = []
    for line in sorted(run, key=lambda line: -len(line.spans)):
        for span in line.spans:
            overlapping = [extent for extent in extents if span.overlaps(extent.left, extent.right)]
            if not overlapping:
                extents.append(_Extent(span.left, span.right))
            elif len(overlapping) == 1:
                overlapping[0].left, overlapping[0].right = (
                    min(overlapping[0].left, span.left),
                    max(overlapping[0].right, span.right),
                )
    merged: list[_Extent] = []
    for extent in sorted(extents, key=lambda extent: extent.left):
        # A centered name and the values at its column's edge never share a line.
        if merged and not any(_fills_both(line, merged[-1], extent) for line in run):
            merged[-1].right = max(merged[-1].right, extent.right)
        else:
            merged.append(extent)
    return merged


def _fills_both(line: Line, first: _Extent, second: _Extent) -> bool:
    pairs = pairwise(line.spans)
    return any(
        span.overlaps(first.left, first.right) and next_span.overlaps(second.left, second.right)
        for span, next_span in pairs
    )


def _assign_cells(spans: Sequence[Span], extents: Sequence[_Extent]) -> list[str]:
    cells = [""] * len(extents)
    for span in spans:
        overlapping = [index for index, extent in enumerate(extents) if span.overlaps(extent.left, extent.right)]
        column = overlapping[0] if overlapping else 0
        cells[column] += " "
        for word in span.words:
            # A full cell can come as close to the next as one word does to another.
            column = next((index for index in overlapping[1:] if abs(word.left - extents[index].left) < 1.5), column)
            cells[column] += word.text
    return [cell.strip() for cell in cells]


def _has_rule_between(above: Line, line: Line) -> bool:
    # An underline is close below its baseline, and too short to be under the row's first and last cell.
    rules = [rule for rule in line.column.page.rules if above.y + 0.15 * above.size < rule.y < line.y]
    return all(
        any(span.overlaps(rule.left, rule.right) for rule in rules) for span in (above.spans[0], above.spans[-1])
    )


def _build_table(run: Sequence[Line], dehyphenator: Dehyphenator) -> Table:
    extents = _find_extents(run)
    ruled = [_has_rule_between(above, line) for above, line in pairwise(run)]
    row_pitch = median_high(
        [line.get_line_spacing(above) for above, line in pairwise(run) if len(line.spans) == len(extents)] or [0]
    )
    rows = [Row(_assign_cells(run[0].spans, extents), run[0].column.page.location)]
    for (above, line), rule in zip(pairwise(run), ruled, strict=True):
        cells, spacing = _assign_cells(line.spans, extents), line.get_line_spacing(above)
        pairs = list(zip(rows[-1].cells, cells, strict=True))
        both = [(before, after) for before, after in pairs if before and after]
        has_two_numbers = any(_NUMBER.fullmatch(before) and _NUMBER.fullmatch(after) for before, after in both)
        is_wrapped = (
            spacing < 0.85 * row_pitch
            or not cells[0]
            or (sum(ruled) > 1 and len(both) < len(pairs))
            or (line.is_bold and above.is_bold and len(rows) == 1)
            or (both and all(before[0].isupper() and after[0].islower() for before, after in both))
        )
        if is_wrapped and spacing < _MAX_LINE_SPACING and not rule and not has_two_numbers:
            rows[-1] = Row([dehyphenator.join_lines(pair) for pair in pairs], rows[-1].location)
        else:
            rows.append(Row(cells, line.column.page.location))
    return Table(rows, infer_header_hint([[span.is_bold for span in line.spans] for line in run]))
