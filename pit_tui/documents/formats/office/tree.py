"""Conversion of anydoc's document tree into blocks."""

from collections.abc import Sequence
from itertools import count, groupby

import anydoc

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, Heading, Paragraph, Row, Table, is_layout_table, join_text, prepend_marker
from pit_tui.documents.cleaning import clean_line, could_be_heading, unwrap_lines
from pit_tui.documents.tables import infer_header_hint
from pit_tui.documents.typography import format_checkbox, format_strikethrough

_BOLD_HEADING_LEVEL = 7
_ROMAN_UNITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def convert_document(document: anydoc.Document, is_spreadsheet: bool) -> list[Block]:
    """Return the body with each footnote after the block that cites it, then the endnotes.

    A note that nothing cites belongs to hidden or deleted text, and is left out.
    """
    converter = _Converter(document, is_spreadsheet)
    blocks: list[Block] = []
    for source in document.blocks:
        converted = converter.convert_block(source)
        # Many people make a heading by pressing Bold.
        if blocks and converted and isinstance(line := converted[0], Paragraph) and _is_bold([source]):
            converted = (
                [Heading(line.text, _BOLD_HEADING_LEVEL, line.location)] if could_be_heading(line.text) else converted
            )
        blocks += converted + converter.drain_notes("footnote")
    return blocks + converter.drain_notes("endnote")


class _Converter:
    """Holds the counters that give paragraphs and tables their locations, and the notes that have been cited."""

    def __init__(self, document: anydoc.Document, is_spreadsheet: bool) -> None:
        self._is_spreadsheet = is_spreadsheet
        self._uncited_notes = {note.id: note for note in document.notes}
        self._cited_notes: dict[str, list[anydoc.Note]] = {"footnote": [], "endnote": []}
        self._paragraph_numbers, self._table_numbers = count(1), count(1)

    def drain_notes(self, kind: str) -> list[Block]:
        blocks: list[Block] = []
        while self._cited_notes[kind]:
            blocks += self._convert_blocks(self._cited_notes[kind].pop(0).blocks)
        return blocks

    def convert_block(self, source: anydoc.Block) -> list[Block]:
        if source.table:
            return self._convert_table(source.table)
        if source.list:
            blocks: list[Block] = []
            for number, item in enumerate(source.list.items, source.list.start):
                marker = item.marker_label or _format_marker(source.list.marker, number)
                blocks += prepend_marker(marker, self._convert_blocks(item.blocks))
            return blocks
        if source.blocks:
            return self._convert_blocks(source.blocks)
        text = source.text or self._convert_inlines(source.content or [])
        if not text.strip():
            return []
        location = f"paragraph {next(self._paragraph_numbers)}"
        if source.level:
            return [Heading(text, source.level, location)]
        if source.kind == "code_block":
            return [Paragraph(text, location, is_code=True)]
        return [Paragraph(unwrap_lines([line for line in map(clean_line, text.split("\n")) if line], None), location)]

    def _convert_blocks(self, sources: Sequence[anydoc.Block]) -> list[Block]:
        return [block for source in sources for block in self.convert_block(source)]

    def _convert_inlines(self, inlines: Sequence[anydoc.Inline]) -> str:
        runs = groupby(inlines, lambda inline: bool(inline.style and inline.style.strike))
        texts = [(is_struck, "".join(map(self._convert_inline, run))) for is_struck, run in runs]
        return "".join(format_strikethrough(text) if is_struck else text for is_struck, text in texts)

    def _convert_inline(self, inline: anydoc.Inline) -> str:
        if inline.note_id and (note := self._uncited_notes.pop(inline.note_id, None)):
            self._cited_notes[note.kind].append(note)
        if inline.kind == "checkbox":
            return f"{format_checkbox(bool(inline.checked))} "
        return "\n" if inline.kind == "line_break" else inline.text or self._convert_inlines(inline.content or [])

    def _convert_table(self, table: anydoc.Table) -> list[Block]:
        grid, number = table.grid, next(self._table_numbers)
        limits.check_limit(len(grid), limits.MAX_ROWS, "rows in a table")
        sources = {(y, x): slot.cell.blocks for y, row in enumerate(grid) for x, slot in enumerate(row) if slot.cell}
        content = {position: self._convert_blocks(blocks) for position, blocks in sources.items()}
        if table.kind == "layout" or len(content) == 1 or is_layout_table(list(content.values())):
            return [block for blocks in content.values() for block in blocks]
        rows, emphasis = [], []
        for y, slots in enumerate(grid):
            origins = [
                (y, x) if slot.cell else (slot.origin_row or 0, slot.origin_col or 0) for x, slot in enumerate(slots)
            ]
            emphasis.append([_is_bold(sources[origin]) for origin in dict.fromkeys(origins) if content[origin]])
            rows.append(
                Row(
                    [join_text(content[origin]) for origin in origins],
                    f"table {number}, row {y + 1}",
                    all(emphasis[-1]),
                )
            )
        hint = infer_header_hint(emphasis)
        return [Table(rows, "expected" if self._is_spreadsheet and hint == "unknown" else hint)]


def _is_bold(blocks: Sequence[anydoc.Block]) -> bool:
    styles = [inline.style for block in blocks for inline in block.content or [] if (inline.text or "").strip()]
    return bool(styles) and all(style and style.bold for style in styles)


def _format_marker(kind: str, number: int) -> str:
    if kind == "bullet":
        return "-"
    label = str(number)
    if kind.endswith("alpha") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif kind.endswith("roman") and 0 < number < 40:
        label = "x" * (number // 10) + _ROMAN_UNITS[number % 10]
    return f"{label.upper() if kind.startswith('upper') else label}."
