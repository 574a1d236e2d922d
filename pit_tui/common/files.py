"""Reading records, and writing files atomically."""

import codecs
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from pit_tui.common.errors import PitError
from pit_tui.common.records import Record


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    temporary_path = path.with_name(f".{path.name}.part")
    temporary_path.touch(mode=0o600)
    try:
        yield temporary_path
        temporary_path.chmod(0o600)  # some writers recreate the file
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def get_directory_size(directory: Path) -> int:
    byte_count = 0
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError):  # a running job may delete files
            byte_count += path.stat().st_size
    return byte_count


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, "utf-8")


def write_record(path: Path, record: Record) -> None:
    write_text(path, record.model_dump_json(indent=2) + "\n")


def write_records(path: Path, records: Iterable[Record]) -> None:
    write_text(path, "".join(record.model_dump_json() + "\n" for record in records))


def read_record[R: Record](path: Path, record_type: type[R]) -> R:
    return _parse_record(_read_without_bom(path), record_type, str(path))


def read_records[R: Record](path: Path, record_type: type[R]) -> list[R]:
    """Read a JSON Lines file. A missing file has no records."""
    lines = _read_without_bom(path).splitlines() if path.exists() else []
    return [
        _parse_record(line, record_type, f"Line {line_number} of {path}")
        for line_number, line in enumerate(lines, 1)
        if line.strip()
    ]


def format_validation_error(error: ValidationError) -> str:
    """Return the location and message of the first validation error."""
    detail = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, detail["loc"])), detail["msg"])))


def _read_without_bom(path: Path) -> bytes:
    return path.read_bytes().removeprefix(codecs.BOM_UTF8)  # some editors add one


def _parse_record[R: Record](data: bytes, record_type: type[R], location: str) -> R:
    try:
        return record_type.model_validate_json(data)
    except ValidationError as error:
        cause = f"{location} is damaged ({format_validation_error(error)})."
        raise PitError(cause, "Correct it, or restore it from a backup.") from None
