"""Plain text, with the structure that people type: a title line, underlined headings, lists and commands."""

import re
from collections.abc import Iterator
from itertools import groupby

from pit_tui.documents.blocks import Block, Heading, Paragraph, Row, Table, Title
from pit_tui.documents.cleaning import (
    clean_line,
    could_be_heading,
    detect_wrap_width,
    is_command,
    starts_item,
    starts_label,
    unwrap_lines,
)
from pit_tui.documents.formats import whatsapp
from pit_tui.documents.formats.decoding import decode_text

_HORIZONTAL_RULE = re.compile(r"([-=~_*#/^+])\1{2,}")
_TABS = re.compile(r"\t+")
_ATX_HEADING = re.compile(r"(#{1,6}) (.+)")
_MAX_TITLE_LENGTH = 80


def read_blocks(data: bytes) -> Iterator[Block]:
    text = decode_text(data)
    yield from whatsapp.parse_chat(text) if whatsapp.is_chat(text) else promote_title_line(list(parse_text(text)))


def promote_title_line(blocks: list[Block]) -> list[Block]:
    """Turn the first line of `blocks` into a Title, if it evidently is one."""
    if len(blocks) > 1 and isinstance(first := blocks[0], Paragraph) and not first.is_code:
        line, _, rest = first.text.strip().partition("\n")
        # Among many short lines, the first is only the first of a list.
        if rest.count("\n") < 2 and _could_be_title(line) and not starts_item(line) and not starts_label(line):
            return [Title(line), Paragraph(rest, first.location), *blocks[1:]]
    return blocks


def parse_text(text: str) -> Iterator[Block]:
    raw_lines = text.splitlines()
    lines = [clean_line(line) for line in raw_lines]
    width = detect_wrap_width(lines)
    for has_text, group in groupby(
        enumerate(lines), lambda pair: bool(pair[1]) and not _HORIZONTAL_RULE.fullmatch(pair[1])
    ):
        if not has_text:
            continue
        indices, run = zip(*group, strict=True)
        location, underline = f"line {indices[0] + 1}", "".join(lines[indices[-1] + 1 : indices[-1] + 2])
        raw_run = raw_lines[indices[0] : indices[-1] + 1]
        if len(run) == 1 and underline and _could_be_title(run[0].rstrip(":")):
            yield Heading(run[0], 1 if underline[0] == "=" else 2, location)
        elif table := _parse_tabbed_table(raw_run, indices[0] + 1):
            yield table
        elif heading := _ATX_HEADING.fullmatch(run[0]):
            yield Heading(heading[2], len(heading[1]), location)
            yield Paragraph(unwrap_lines(run[1:], width), location)
        elif all(line.startswith(("  ", "\t")) for line in raw_run) and any(map(is_command, run)):
            yield Paragraph("\n".join(raw_run), location, is_code=True)
        else:
            yield Paragraph(unwrap_lines(run, width), location)


def _parse_tabbed_table(lines: list[str], first_line_number: int) -> Table | None:
    """Recognize a table pasted from a spreadsheet, but not a list with a tab after each marker."""
    # Single tabs keep empty cells in their columns. Runs of tabs only align the text.
    for grid in ([line.split("\t") for line in lines], [_TABS.split(line.strip()) for line in lines]):
        first_cells = [cell for cell in grid[0] if cell.strip()]
        is_list = starts_item(clean_line(" ".join(first_cells)))
        has_names = len(first_cells) >= max(2, len(grid[0]) - 1) and all(grid[0][1:])
        if len(grid) > 1 and len(set(map(len, grid))) == 1 and has_names and not is_list:
            return Table([Row(cells, f"line {number}") for number, cells in enumerate(grid, first_line_number)])
    return None


def _could_be_title(line: str) -> bool:
    return could_be_heading(line) and len(line) <= _MAX_TITLE_LENGTH and not line.endswith((":", "!"))
