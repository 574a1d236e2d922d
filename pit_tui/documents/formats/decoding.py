"""Decoding of text files."""

import re

import chardet

from pit_tui.documents import limits
from pit_tui.documents.blocks import UnreadableError
from pit_tui.documents.cleaning import strip_non_printing

# In a short file, letter statistics can't tell cp1252's "£5" from cp1250's "Ł5", which nobody writes.
_POUND_AMOUNT = re.compile(rb"(?<![A-Za-z])\xa3 ?\d")


def decode_text(data: bytes) -> str:
    """Decode `data` in its detected encoding, with "\\n" line endings and without non-printing characters."""
    limits.check_limit(len(data) / 1e6, limits.MAX_TEXT_MB, "MB of text")
    encoding = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1250"] if _POUND_AMOUNT.search(data) else None,
        max_bytes=len(data) + 1,
        prefer_superset=True,
    )["encoding"]
    if encoding is None:
        raise UnreadableError("it holds binary data, not text", "Check that its extension is right.")
    # Before parsing, because a stray NUL or no-break space hides the markup beside it.
    return strip_non_printing(data.decode(encoding)).replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n")


def decode_content_lines(data: bytes) -> str:
    """Decode iCalendar or vCard `data` without trailing spaces, except where a folded line continues."""
    return re.sub(r"(?<![ \t])[ \t]+\n(?![ \t])", "\n", decode_text(data).strip())
