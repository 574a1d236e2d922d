"""Reading and writing rows as CSV, spreadsheets, JSON, JSON Lines and Parquet, with every value as written.

`datasets` is not used, because it infers types: it would turn "007" into 7 and a date into a timestamp.
"""

import csv
import json
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

lazy import pyarrow
lazy from pyarrow import parquet

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_atomically
from pit_tui.documents import limits
from pit_tui.documents.blocks import Table, UnreadableError
from pit_tui.documents.formats import read_by_suffix
from pit_tui.documents.reading import convert_read_error
lazy from pit_tui.documents.formats.decoding import decode_text
lazy from pit_tui.documents.formats.delimited import parse_records
lazy from pit_tui.documents.formats.json import parse_values

type Row = dict[str, Any]

_FORMULA_START = r"'*[=+\-@\t\r]"
_SPREADSHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".docx", ".odt", ".md", ".html")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")


def read_located_rows(path: Path, header_names: Collection[str] = ()) -> list[tuple[str, Row]]:
    """Return each row of `path` with its location, such as "Line 3". Keys are in lower case.

    A table's header is its first row that has one of `header_names`, or else its first row.
    """
    if not path.is_file():
        raise PitError(f"There is no file {path}.", "Check the path.")
    try:
        limits.check_limit(path.stat().st_size / 1e6, limits.MAX_FILE_MB, "MB")
        return [(location, normalize_keys(row)) for location, row in _iterate_rows(path, header_names)]
    except Exception as error:
        refusal = convert_read_error(error)
        raise PitError(f"Can't read {path}: {refusal.reason}.", refusal.remedy) from error


def normalize_keys(row: Row) -> Row:
    return {key.strip().rstrip(":").lower(): value for key, value in row.items()}


def write_rows(rows: Sequence[Row], columns: Sequence[str], path: Path) -> None:
    """Write `rows` atomically, in the format that the suffix of `path` names."""
    with write_atomically(path) as temporary_path:
        match path.suffix.lower():
            case ".csv":
                # Without a byte order mark, Excel assumes another encoding.
                with temporary_path.open("w", encoding="utf-8-sig", newline="") as file:
                    csv.writer(file).writerows(
                        [columns, *([_escape_cell(row[name]) for name in columns] for row in rows)]
                    )
            case ".jsonl":
                temporary_path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
            case ".json":
                temporary_path.write_text(json.dumps(rows, ensure_ascii=False, indent=2) + "\n", "utf-8")
            case _:
                parquet.write_table(
                    pyarrow.table({name: [row[name] for row in rows] for name in columns}), temporary_path
                )


def _escape_cell(value: str | list[str]) -> str:
    """Serialize a list as JSON, and keep a spreadsheet from running text as a formula."""
    if isinstance(value, list):
        return json.dumps(value, ensure_ascii=False) if value else ""
    return re.sub(f"^(?={_FORMULA_START})", "'", value)


def _iterate_rows(path: Path, header_names: Collection[str]) -> Iterator[tuple[str, Row]]:
    suffix, data = path.suffix.lower(), path.read_bytes()
    if suffix == ".parquet":
        rows = parquet.ParquetFile(pyarrow.BufferReader(data)).read().to_pylist()
        yield from ((f"Row {number}", row) for number, row in enumerate(rows, 1))
    elif suffix in (".json", ".jsonl", ".ndjson"):
        for line_number, value in parse_values(data.decode(json.detect_encoding(data))):
            for number, row in enumerate(value if isinstance(value, list) else [value], 1):
                location = f"Item {number}" if isinstance(value, list) else f"Line {line_number}"
                if not isinstance(row, dict):
                    raise UnreadableError(f"{location.lower()} is not a JSON object", "Give each row named values.")
                yield location, row
    elif suffix in _DELIMITED_SUFFIXES:
        records, _ = parse_records(decode_text(data))
        yield from _name_cells([(f"Line {number}", cells) for number, cells in records], header_names)
    elif suffix in _SPREADSHEET_SUFFIXES:
        tables = [block.rows for block in read_by_suffix(data, suffix) if isinstance(block, Table)]
        # A workbook may have other sheets besides the questions.
        for table in [rows for rows in tables if any(_is_header(row.cells, header_names) for row in rows)] or tables:
            yield from _name_cells([(row.location.capitalize(), row.cells) for row in table], header_names)
    else:
        raise UnreadableError(f"its type ({suffix}) is not supported", "Use CSV, a spreadsheet, JSON or Parquet.")


def _is_header(cells: Sequence[str], header_names: Collection[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(name in header_names for name in normalize_keys(dict.fromkeys(cells)))


def _name_cells(
    records: Sequence[tuple[str, Sequence[str]]], header_names: Collection[str]
) -> Iterator[tuple[str, Row]]:
    records = [(location, cells) for location, cells in records if "".join(cells).strip()]
    start = next((index for index, (_, cells) in enumerate(records) if _is_header(cells, header_names)), 0)
    for location, cells in records[start + 1 :]:
        header = records[start][1]
        width = max(index for index, name in enumerate(header, 1) if name.strip())
        if "".join(cells[width:]).strip():
            reason = f"{location.lower()} has more cells than the header's {width} columns"
            raise UnreadableError(reason, 'Put each value that holds the delimiter in "quotation marks".')
        if cells != header:
            row: Row = {}
            for name, cell in zip(header, cells, strict=False):
                value = re.sub(f"^'(?={_FORMULA_START})", "", cell)
                row[name] = [row[name], value] if name in row else value
            yield location, row
