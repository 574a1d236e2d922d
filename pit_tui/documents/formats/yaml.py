"""YAML."""

from collections.abc import Iterator

import yaml

from pit_tui.documents.blocks import Block, UnreadableError
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.structured import flatten_data


def read_blocks(data: bytes) -> Iterator[Block]:
    try:
        # The base loader builds only strings, lists and dicts, so "NO", "007" and "1.10" stay as written.
        documents = list(yaml.load_all(decode_text(data), getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.MarkedYAMLError as error:
        line_number = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UnreadableError(f"line {line_number} is not YAML ({error.problem})", "Correct it.") from None
    yield from flatten_data(documents[0] if len(documents) == 1 else documents)
