"""TOML."""

import tomllib
from collections.abc import Iterator

from pit_tui.documents.blocks import Block, UnreadableError
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.structured import flatten_data


def read_blocks(data: bytes) -> Iterator[Block]:
    try:
        table = tomllib.loads(decode_text(data), parse_float=str)
    except tomllib.TOMLDecodeError as error:
        raise UnreadableError(f"line {error.lineno} is not TOML ({error.msg})", "Correct it.") from None
    yield from flatten_data(table)
