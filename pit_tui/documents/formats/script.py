"""Scripts, verbatim."""

from collections.abc import Iterator
from itertools import groupby

from pit_tui.documents.blocks import Block, Paragraph
from pit_tui.documents.formats.decoding import decode_text


def read_blocks(data: bytes) -> Iterator[Block]:
    """Yield each top-level run of lines. An empty line inside an indented body does not end one."""
    runs: list[tuple[int, list[str]]] = []
    for has_text, group in groupby(enumerate(decode_text(data).split("\n"), 1), lambda pair: bool(pair[1].strip())):
        numbers, lines = zip(*group, strict=True)
        if has_text:
            if not runs or not lines[0][0].isspace():
                runs.append((numbers[0], []))
            runs[-1][1].extend(lines)
    for number, code_lines in runs:
        yield Paragraph("\n".join(code_lines), f"line {number}", is_code=True)
