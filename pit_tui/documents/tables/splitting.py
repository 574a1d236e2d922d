"""Separation of the tables that share one grid."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

from pit_tui.documents.blocks import Row
from pit_tui.documents.tables.cells import (
    get_column_types,
    get_distinct_cells,
    has_common_column_name,
    has_value,
    is_header,
    is_placeholder,
    is_value,
)

_MAX_PREAMBLE_ROWS = 12


def split_tables(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Yield the non-empty rows of each table in a grid, whether the tables are side by side or stacked."""
    for side in _split_at_empty_column(rows):
        for stacked in _split_at_empty_rows(side):
            yield from _split_at_empty_column(stacked)


def find_table_start(rows: Sequence[Row]) -> int:
    """Return the index of the first row below any title or account details. A single column has no such row."""
    widths = [len(get_distinct_cells(row)) for row in rows]
    max_width = max(widths, default=0)
    if max_width < 2:
        return len(rows)
    first = next(
        index
        for index, (row, width) in enumerate(zip(rows, widths, strict=True))
        if width > 1 or (max_width == len(row.cells) == 2 and not row.cells[0])
    )
    candidates = range(first, min(first + _MAX_PREAMBLE_ROWS, len(rows) - 1))
    filled = {index: sum(map(bool, rows[index].cells)) for index in candidates}
    if filled.get(first, max_width) >= max_width - 1 and is_header(rows, first):
        return first
    min_filled = max(filled.get(first, 0), max_width / 2)
    return next((index for index in candidates if filled[index] > min_filled and is_header(rows, index)), first)


def _split_at_empty_rows(rows: Sequence[Row]) -> list[list[Row]]:
    tables: list[list[Row]] = []
    for is_filled, group in groupby(rows, lambda row: any(row.cells)):
        if is_filled:
            run = list(group)
            if not tables or _starts_new_table(run, tables[-1]):
                tables.append([])
            tables[-1] += run
    return tables


def _starts_new_table(run: Sequence[Row], previous: Sequence[Row]) -> bool:
    """Return whether the rows after an empty row have a header of their own. The empty row alone is no evidence."""
    start, sample = find_table_start(run), previous[: 2 * _MAX_PREAMBLE_ROWS]
    previous_start = find_table_start(sample)
    if len(run) - start < 2 or len(previous) - previous_start < 2 or previous_start == len(sample):
        return False
    header, previous_header = run[start], previous[previous_start]
    if not is_header(run, start) or any(cell.endswith(":") for cell in previous_header.cells):
        return False
    if header.is_emphasized and not run[start + 1].is_emphasized:
        return True
    if any(map(is_placeholder, header.cells)):
        return False
    if has_common_column_name(header) or set(get_distinct_cells(header)) & set(previous_header.cells):
        return True
    types, previous_types = get_column_types(run[start + 1 :]), get_column_types(sample[previous_start + 1 :])
    value_columns = {column for column, cell_type in types.items() if cell_type != "text"}
    names = {header.cells[column] for column in value_columns if column < len(header.cells)} - {""}
    if has_value(header) and not any(map(is_value, names)):
        return False
    if not names:
        return any(cell and column >= len(previous_header.cells) for column, cell in enumerate(header.cells))
    previous_value_columns = {column for column, cell_type in previous_types.items() if cell_type != "text"}
    has_other_columns = value_columns != previous_value_columns or types.keys() != previous_types.keys()
    return len(names) == len(value_columns) and (has_other_columns or len(names) > 1 or start > 0)


def _split_at_empty_column(rows: Sequence[Row]) -> Iterator[list[Row]]:
    # A title may span the gap.
    body = [row for row in rows if len(get_distinct_cells(row)) > 1]
    filled = sorted({column for row in body for column, cell in enumerate(row.cells) if cell})
    for left_end, right_start in pairwise(filled):
        if right_start - left_end > 1:
            left = [replace(row, cells=row.cells[: left_end + 1]) for row in rows]
            right = [replace(row, cells=row.cells[left_end + 1 :]) for row in rows]
            if _are_separate(left, right):
                for side in (left, right):
                    yield from _split_at_empty_column(_trim_rows(side))
                return
    yield list(rows)


def _trim_rows(rows: Sequence[Row]) -> list[Row]:
    """Remove the empty columns at the left, and the empty rows at both ends."""
    filled = [index for index, row in enumerate(rows) if any(row.cells)]
    start = min(next(column for column, cell in enumerate(rows[index].cells) if cell) for index in filled)
    return [replace(row, cells=row.cells[start:]) for row in rows[filled[0] : filled[-1] + 1]]


def _are_separate(left: Sequence[Row], right: Sequence[Row]) -> bool:
    """Return whether the two sides of an empty column are two tables, as opposed to one with a spacer column."""
    sides = [[row for row in side if len(get_distinct_cells(row)) > 1] for side in (left, right)]
    if min(map(len, sides)) < 2 or not all(is_header(side) for side in sides):
        return False
    left_rows, right_rows = sides
    if left_rows[0].location != right_rows[0].location or set(get_distinct_cells(left_rows[0])) & set(
        right_rows[0].cells
    ):
        return True
    # A table starts with a column that identifies its rows. A spacer is usually followed by numbers.
    return next(iter(get_column_types(right_rows[1:]).values())) in ("text", "date")
