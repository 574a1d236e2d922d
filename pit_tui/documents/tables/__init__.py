"""Conversion of a grid of cells into rows that carry their column names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, zip_longest

from pit_tui.documents import limits
from pit_tui.documents.blocks import Fields, HeaderHint, Paragraph, ReadWarning, Row, Table
from pit_tui.documents.cleaning import clean_text, could_be_heading
from pit_tui.documents.tables.cells import (
    get_distinct_cells,
    has_common_column_name,
    has_value,
    is_band,
    is_header,
    is_placeholder,
    is_value,
    names_values,
)
from pit_tui.documents.tables.splitting import find_table_start, split_tables

_MAX_UNIT_LENGTH = 6


def read_table(table: Table) -> Iterator[Paragraph | Fields | ReadWarning]:
    """Yield each data row with its cells named. Other rows become captions or paragraphs."""
    limits.check_limit(len(table.rows), limits.MAX_ROWS, "rows in a table")
    grid = [replace(row, cells=list(map(clean_text, row.cells))) for row in table.rows]
    group_starts = {row.location for above, row in pairwise(grid) if not any(above.cells)}
    for rows in split_tables(grid):
        rows = [row for row in rows if any(row.cells)]
        start = find_table_start(rows)
        if start and (column_groups := _spread_column_groups(rows[start - 1])):
            start -= 1
            rows[start] = column_groups
        preamble, body = rows[:start], rows[start:]
        header = _find_header(body, table.header)
        captions = tuple(map(_format_line, preamble))
        if not header or len(preamble) > 2 or not all(map(could_be_heading, captions)):
            yield from (Paragraph(_format_line(row), row.location) for row in preamble)
            captions = ()
        if table.header == "expected" and body and not header and not _is_form(body):
            yield ReadWarning(
                f"The table at {body[0].location} has no header row, so its cells are learned without column names. "
                "Add a row of names above it."
            )
        for row, next_row in pairwise(body[len(header) + 1 :] if header else ()):
            if row.location in group_starts and _resembles_header(row, next_row) and row.cells != header[0].cells:
                yield ReadWarning(
                    f"The text at {row.location} was read as data. If it is a new table's header, put a title above it."
                )
        yield from _name_cells(body[len(header) :], header, captions)


def infer_header_hint(emphasis: Sequence[Sequence[bool]]) -> HeaderHint:
    """Infer a hint from `emphasis`, which says for each row which of its non-empty cells are bold or `<th>`."""
    rows = [row for row in emphasis if len(row) > 1]
    if len(rows) > 1 and all(rows[0]) and not all(map(all, rows)):
        return "marked"
    return "absent" if rows and all(row[0] and not row[1] for row in rows) else "unknown"


def _resembles_header(row: Row, next_row: Row) -> bool:
    return names_values(row, next_row) and not any(map(is_placeholder, row.cells))


def _format_line(row: Row) -> str:
    return "; ".join(filter(None, row.cells) if has_value(row) else get_distinct_cells(row)).replace(":; ", ": ")


def _spread_column_groups(row: Row) -> Row | None:
    """Repeat each name across the columns that it stands over, which undoes saving merged cells as CSV."""
    filled = [index for index, cell in enumerate(row.cells) if cell]
    if len(filled) < 2 or not is_header([row]) or any(after - before < 2 for before, after in pairwise(filled)):
        return None
    cells: Iterator[str] = accumulate(row.cells, lambda left, cell: cell or left)
    return replace(row, cells=list(cells))


def _is_form(rows: Sequence[Row]) -> bool:
    """Return whether each row is a label and its value."""
    labels = [cells[0] for row in rows if 0 < len(cells := get_distinct_cells(row)) <= 2]
    return len(labels) == len(rows) and sum(label.endswith(":") for label in labels) > len(rows) / 2


def _recurs_as_data(rows: Sequence[Row]) -> bool:
    """Return whether a cell of the first row recurs in its column, which a column name does not."""
    first = rows[0].cells
    matches = [[cell == name for cell, name in zip(row.cells, first, strict=False) if name] for row in rows[2:]]
    matches.append([cell == name for cell, name in zip(rows[1].cells[1:], first[1:], strict=False) if name])
    return not has_common_column_name(rows[0]) and any(0 < sum(row) <= len(row) / 2 for row in matches)


def _find_header(rows: Sequence[Row], hint: HeaderHint) -> Sequence[Row]:
    """Return the zero, one or two header rows at the start of `rows`."""
    if len(rows) < 2 or hint == "absent" or _is_form(rows):
        return ()
    if hint != "marked" and not is_header(rows):
        return ()
    # Two columns with nothing to set their first row apart read correctly as "label: value" either way.
    if hint == "unknown" and len(rows[0].cells) == 2 and not all(map(has_value, rows[1:])):
        return ()
    has_merged_cells = len(get_distinct_cells(rows[0])) < sum(map(bool, rows[0].cells))
    if len(rows) > 2 and ((has_merged_cells and _has_subheader(rows)) or _is_unit_row(rows[1], rows[2])):
        return rows[:2]
    is_all_text = hint != "marked" and not any(map(has_value, rows))
    return () if is_all_text and _recurs_as_data(rows) else rows[:1]


def _name_cells(rows: Sequence[Row], header: Sequence[Row], captions: tuple[str, ...]) -> Iterator[Paragraph | Fields]:
    columns = zip_longest(*(row.cells for row in header), fillvalue="")
    names = [" ".join(get_distinct_cells(Row(column, ""))).rstrip(":").removesuffix(" -") for column in columns]
    # A long table's header is repeated on each page.
    header_cells = [row.cells for row in header]
    rows = [row for row in rows if row.cells not in header_cells] or rows
    section: tuple[str, ...] = ()
    for row, next_row in zip_longest(rows, rows[1:]):
        cells = [cell for cell in zip_longest(names, row.cells, fillvalue="") if cell[1]]
        if is_band(row) and header and next_row and not is_band(next_row) and could_be_heading(row.cells[0]):
            section = (row.cells[0],)
        elif is_band(row) or (not header and len(cells) == 1):
            yield Paragraph(cells[0][1], row.location)
        elif not header and any(cell.endswith(":") for cell in row.cells):
            yield Paragraph(_format_line(row), row.location)
        elif not header and len(cells) == 2:
            yield Paragraph(f"{cells[0][1]}: {cells[1][1]}", row.location)
        else:
            distinct = [
                cell for index, cell in enumerate(cells) if not (index and cell[0] and cell == cells[index - 1])
            ]
            yield Fields(distinct, row.location, "row", captions + section)


def _is_unit_row(row: Row, next_row: Row) -> bool:
    """Return whether `row` has only short words, such as "kg", above values."""
    pairs = [(cell, below) for cell, below in zip_longest(row.cells, next_row.cells, fillvalue="") if cell]
    return (
        not row.cells[0]
        and not has_value(row)
        and all(len(cell) <= _MAX_UNIT_LENGTH and is_value(below) for cell, below in pairs)
    )


def _has_subheader(rows: Sequence[Row]) -> bool:
    """Return whether the second row subdivides the merged names of the first."""
    return is_header(rows, 1) and (rows[1].cells[0] in ("", rows[0].cells[0]) or names_values(rows[1], rows[2]))
