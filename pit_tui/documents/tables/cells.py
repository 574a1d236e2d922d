"""Classification of cells and rows."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

from pit_tui.documents.blocks import Row

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_CELL_TYPES = {
    "year": r"(?:19|20)\d\d",
    "date": rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?:[ T]\d\d?:\d\d.*)?|\d\d? \w+ \d{{4}}|\d\d?[ -]{_MONTH}(?:[ -]\d+)?"
    rf"|{_MONTH}[ -]\d+(?:,? \d{{4}})?",
    "range": r"(?:up to|over|under|from|below|above|[<>≤≥]=?) ?[£$€¥]\s?\d.*"
    r"|[£$€¥][\d.,]+(?:\+| ?(?:[-–]|to) ?\W?[\d.,]+)",
    "percentage": r"\W*\d[\d\W]*%",
    "labeled price": r"[^\W\d]{3}.*[£$€¥]\s?\d.*",
    "price": r".*[£$€¥]\s?\d.*|\W*\d[\d\W]*[£$€¥]",
    "number": r"\W*\d[\d\W]*",
    "address": r"\S+@\S+|https?://\S+",
}
_CELL_PATTERNS = {name: re.compile(pattern, re.I) for name, pattern in _CELL_TYPES.items()}
_COMMON_COLUMN_NAME = re.compile(
    r"(?:\w+ )?(?:name|item|date|amount|price|cost|quantity|qty|age|phone|e-?mail|description|category|type|id|who|what"
    r"|person|product|payee|balance|value|extension|height|weight|size|count|"
    r"datum|betrag|preis|nom|prix|nombre|fecha)(?: \(.*\))?",
    re.I,
)
_NAMING_TYPES = {"year", "date", "range", "labeled price"}
_ROUND_NUMBER = re.compile(r"(?:19|20)[05]0")
"""More likely an amount than a year."""
_MAX_COLUMN_NAME_LENGTH = 100
_SAMPLE_ROW_COUNT = 20


@lru_cache(4096)
def get_cell_type(cell: str) -> str:
    """Return a key of `_CELL_TYPES`, or "text"."""
    return next((name for name, pattern in _CELL_PATTERNS.items() if pattern.fullmatch(cell)), "text")


def is_value(cell: str) -> bool:
    """Return whether `cell` is a number, date or address, as opposed to a name."""
    return get_cell_type(cell) != "text"


def is_placeholder(cell: str) -> bool:
    """Return whether `cell` stands for a missing value."""
    return cell.lower() in ("none", "n/a", "-", "?", "unknown", "tbc", "tbd", "free", "pending")


def has_value(row: Row) -> bool:
    return any(map(is_value, row.cells))


def has_common_column_name(row: Row) -> bool:
    return any(map(_COMMON_COLUMN_NAME.fullmatch, row.cells))


def get_distinct_cells(row: Row) -> list[str]:
    """Return the non-empty cells of `row`, with each merged cell once."""
    return [cell for cell, _ in groupby(row.cells) if cell]


def get_column_types(rows: Sequence[Row]) -> dict[int, str]:
    """Return the most common cell type of each non-empty column, from a sample of `rows`."""
    counts: dict[int, Counter[str]] = {}
    for row in rows[:_SAMPLE_ROW_COUNT]:
        for index, cell in enumerate(row.cells):
            if cell:
                counts.setdefault(index, Counter())[get_cell_type(cell)] += 1
    return {index: types.most_common(1)[0][0] for index, types in sorted(counts.items())}


def is_header(rows: Sequence[Row], index: int = 0) -> bool:
    """Return whether the row at `index` can name the columns of the rows below it."""
    row, body = rows[index], rows[index + 1 : index + 1 + _SAMPLE_ROW_COUNT]
    if any(len(cell) > _MAX_COLUMN_NAME_LENGTH for cell in row.cells):
        return False
    value_types = {column: get_cell_type(cell) for column, cell in enumerate(row.cells) if is_value(cell)}
    if not value_types:
        return True
    if "address" in value_types.values() or any(cell.endswith(":") for cell in row.cells):
        return False
    # A year, date or price is a column name only above cells of another type.
    types_below = {
        column: [get_cell_type(below.cells[column]) for below in body if any(below.cells[column : column + 1])]
        for column in value_types
    }
    if any(
        2 * types_below[column].count(cell_type) > len(types_below[column]) for column, cell_type in value_types.items()
    ):
        return False
    types, is_wide = set(value_types.values()), len(row.cells) > 2
    if len(value_types) > 1 and (len(types) == 1 or types <= {"range", "price", "labeled price"}):
        return True
    if has_common_column_name(row) and (is_wide or types == {"year"}):
        return True
    if not types <= _NAMING_TYPES or any(_ROUND_NUMBER.fullmatch(cell) for cell in row.cells):
        return False
    # Two columns may be a form, whose values have mixed types or are text.
    return all(
        len(below) > 1 and (is_wide or (len(set(below)) == 1 and (below[0] != "text" or "labeled price" in types)))
        for below in types_below.values()
    )


def is_band(row: Row) -> bool:
    """Return whether one merged cell spans the whole of `row`."""
    return len(row.cells) > 2 and len(set(row.cells)) == 1 and not has_value(row)


def names_values(row: Row, next_row: Row) -> bool:
    """Return whether `row` has only text, above a row with values."""
    return (
        not has_value(row) and has_value(next_row) and len(get_distinct_cells(row)) >= len(get_distinct_cells(next_row))
    )
