"""Google Keep notes, which Google Takeout exports as one JSON file each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pit_tui.documents.blocks import Block, Fields, Paragraph, Title, UnreadableError, set_location
lazy from pit_tui.documents.formats.text import parse_text

_MAX_NOTE_BYTES = 1_000_000
_IDENTIFYING_KEYS = ("isTrashed", "userEditedTimestampUsec")


def is_keep_file(path: Path) -> bool:
    try:
        if path.suffix.lower() != ".json" or not path.is_file() or path.stat().st_size > _MAX_NOTE_BYTES:
            return False
        data = path.read_bytes()
    except OSError:
        return False
    return all(f'"{key}"'.encode() in data for key in _IDENTIFYING_KEYS)


def is_keep_note(value: object) -> bool:
    return isinstance(value, dict) and all(key in value for key in _IDENTIFYING_KEYS)


def parse_note(note: dict[str, Any]) -> Iterator[Block]:
    if note["isTrashed"]:
        raise UnreadableError("it is a note in Google Keep's trash", "Restore it there, and export it again.")
    yield Title(note.get("title", ""))
    yield Fields([("Labels", ", ".join(label["name"] for label in note.get("labels", ())))], "the note")
    yield from (set_location(block, "the note") for block in parse_text(note.get("textContent", "")))
    for item in note.get("listContent", ()):
        if item["text"].strip():
            yield Paragraph(f"- {'Done' if item.get('isChecked') else 'To do'}: {item['text']}", "the note")
