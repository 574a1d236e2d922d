"""CSV and TSV, with any common delimiter."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, ReadWarning, Row, Table, UnreadableError
from pit_tui.documents.cleaning import strip_notion_ids
from pit_tui.documents.formats.decoding import decode_text

_DELIMITERS = "\t;|,"
"""The first wins a tie, since a comma is the most likely to be a part of a value."""
_DELIMITER_DECLARATION = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)
_CODE_FENCE = re.compile(r"^```\w*$", re.MULTILINE)
_EXCEL_TEXT_FORMULA = re.compile(r'^="(.*)"$')
"""How exporters keep Excel from dropping leading zeros."""
_SAMPLE_LENGTH = 50_000
_MAX_NAMED_ROWS = 10


def read_blocks(data: bytes) -> Iterator[Block]:
    records, delimiter = parse_records(decode_text(data))
    rows = [cells for _, cells in records]
    yield from _warn_of_extra_cells(rows, delimiter)
    yield Table(
        [Row(list(map(_clean_cell, cells)), f"row {number}") for number, cells in enumerate(rows, 1)], "expected"
    )


def parse_records(text: str) -> tuple[list[tuple[int, list[str]]], str]:
    """Return the first line number and the unaltered cells of each record in `text`, and the detected delimiter."""
    text = _CODE_FENCE.sub("", text)
    if declaration := _DELIMITER_DECLARATION.match(text):
        text, delimiter = "\n" + text[declaration.end() :], declaration[1]
    else:
        sample = text[:_SAMPLE_LENGTH]
        delimiter = max(
            _DELIMITERS, key=lambda option: _find_common_width([row for _, row in _parse(sample, option)])[1]
        )
    records = list(islice(_parse(text + "\n\n", delimiter), limits.MAX_ROWS + 3))
    limits.check_limit(len(records) - 2, limits.MAX_ROWS, "rows in a table")
    # The appended empty line is a record of its own, unless an open quotation mark consumed it.
    if records[-1][1]:
        raise UnreadableError(f"a quotation mark in row {len(records)} is never closed", "Close it, or remove it.")
    while records and not records[-1][1]:
        records.pop()
    return records, delimiter


def _parse(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(limits.MAX_CHARACTERS)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line_number = 1
    for cells in reader:
        yield line_number, cells
        line_number = reader.line_num + 1


def _clean_cell(cell: str) -> str:
    return _EXCEL_TEXT_FORMULA.sub(r"\1", strip_notion_ids(cell) if "(" in cell else cell)


def _find_common_width(rows: Sequence[list[str]]) -> tuple[int, float]:
    """Return the most common cell count above one, and the fraction of `rows` that have it."""
    widths = Counter(len(row) for row in rows if row)
    width = max(widths.keys() - {1}, key=widths.__getitem__, default=0)
    return width, widths[width] / max(widths.total(), 1)


def _warn_of_extra_cells(rows: Sequence[list[str]], delimiter: str) -> Iterator[ReadWarning]:
    """Name the rows whose cells may have shifted into the wrong columns."""
    width, _ = _find_common_width(rows)
    start = next((index for index, row in enumerate(rows) if len(row) >= width), 0)
    numbers = [str(number) for number, row in enumerate(rows, 1) if number > start and any(row[len(rows[start]) :])]
    if numbers:
        named = ", ".join(numbers[:_MAX_NAMED_ROWS]) + (" and others" if len(numbers) > _MAX_NAMED_ROWS else "")
        yield ReadWarning(
            f"There are more cells than columns in row {named}. Quote each value that holds {delimiter!r}."
        )
