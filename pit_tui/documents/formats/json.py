"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pit_tui.documents.blocks import Block, UnreadableError
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.keep import is_keep_note, parse_note
from pit_tui.documents.formats.structured import flatten_data

_WHITESPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
"""Numbers stay as written: 1.50 does not become 1.5."""


def read_blocks(data: bytes) -> Iterator[Block]:
    values = [value for _, value in parse_values(decode_text(data))]
    if len(values) == 1 and is_keep_note(values[0]):
        yield from parse_note(values[0])
    else:
        yield from flatten_data(values[0] if len(values) == 1 else values)


def parse_values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield the first line number and the content of each top-level JSON value in `text`."""
    start, end, line_number = 0, 0, 1
    while (whitespace := _WHITESPACE.match(text, end)) and whitespace.end() < len(text):
        line_number += text.count("\n", start, whitespace.end())
        start = whitespace.end()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise UnreadableError(f"line {error.lineno} is not JSON ({error.msg})", "Correct it.") from None
        yield line_number, value
