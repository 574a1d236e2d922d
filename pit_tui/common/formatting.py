"""Formatting users' text and numbers for a terminal."""

import math
import re

lazy from rich.text import Text

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def sanitize_text(text: str) -> str:
    """Replace control characters, since a file name, a document or a reply may contain escape sequences."""
    return _CONTROL_CHARACTER.sub("\ufffd", text)


def to_literal_text(text: object, style: str = "") -> Text:
    """Return sanitised Rich text whose brackets are not parsed as markup."""
    return Text(sanitize_text(str(text)), style)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_bytes(byte_count: int) -> str:
    return f"{byte_count / 1e9:.1f} GB" if byte_count >= 1e9 else f"{math.ceil(byte_count / 1e6)} MB"


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h" if seconds < 48 * 3600 else f"{seconds / 86400:.0f} days"
