"""Conversion of a reader's blocks into a document of passages."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, zip_longest

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, Fields, Heading, Paragraph, ReadWarning, Table, Title, format_cells
from pit_tui.documents.chunking import MAX_GROUP_LENGTH, pack_paragraphs
from pit_tui.documents.cleaning import clean_line, clean_text, strip_non_printing
from pit_tui.documents.secrets import SecretFilter
from pit_tui.documents.tables import read_table
from pit_tui.documents.typography import UNREADABLE
from pit_tui.schemas.document import Document, Passage

type _Content = Heading | Paragraph | Fields

_MAX_HEADING_LENGTH = 200
_MEANINGFUL_CHARACTER = re.compile(r"[^\W_]|[\u2600-\u27bf\U0001f000-\U0001faff]")
_SYMBOL_FONT_CHARACTER = re.compile("[\uf020-\uf0ff]")
"""A glyph of a symbol font that the reader could not identify."""


def build_document(blocks: Iterable[Block], name: str, omit_secrets: bool = False) -> Document:
    """Build a document from `blocks`. Its title is `name` unless the blocks give exactly one."""
    sections: list[tuple[Title, list[_Content]]] = [(Title(""), [])]
    warnings: list[ReadWarning] = []
    secrets = SecretFilter(omit_secrets)
    for block in _expand_tables(blocks):
        if isinstance(block, ReadWarning):
            warnings.append(block)
        elif isinstance(block, Title):
            text = clean_text(block.text)
            sections.append(
                (Title(text if secrets.check_text(text, "the title") else "", clean_text(block.author)), [])
            )
        elif content := _clean_block(block, secrets):
            sections[-1][1].append(content)
    passages, character_count = [], 0
    for title, body in sections:
        for passage in _build_passages(*_resolve_title(title, body, name)):
            passages.append(passage)
            character_count += len(passage.text)
            limits.check_limit(character_count, limits.MAX_CHARACTERS, "characters")
    messages = [*(clean_text(warning.message) for warning in warnings), *secrets.get_warnings()]
    if damaged := next((passage for passage in passages if UNREADABLE in passage.text), None):
        messages.append(f"Some characters are unreadable, first near {damaged.place}.")
    titles = {passage.title for passage in passages}
    return Document(
        title=titles.pop() if len(titles) == 1 else name,
        passages=tuple(passages),
        warnings=tuple(dict.fromkeys(messages)),
        secrets=tuple(dict.fromkeys(secrets.kept_locations)),
        needs_ocr=any(warning.needs_ocr for warning in warnings),
    )


def _expand_tables(blocks: Iterable[Block]) -> Iterator[Title | ReadWarning | _Content]:
    for block in blocks:
        yield from read_table(block) if isinstance(block, Table) else [block]


def _mark_unreadable(text: str) -> str:
    return _SYMBOL_FONT_CHARACTER.sub(UNREADABLE, text)


def _clean_block(block: _Content, secrets: SecretFilter) -> _Content | None:
    """Return `block` with normalized text and without the secrets to omit, or None if nothing is left."""
    if isinstance(block, Fields):
        cells = [
            (clean_text(name), _mark_unreadable(text)) for name, value in block.cells if (text := clean_text(value))
        ]
        fields = secrets.filter_fields(replace(block, cells=cells))
        if len(format_cells(fields.cells)) > MAX_GROUP_LENGTH:
            lines = [*block.captions, *(format_cells([cell]) for cell in fields.cells)]
            return Paragraph("\n".join(lines), block.location)
        return fields if fields.cells else None
    if isinstance(block, Heading):
        if len(text := clean_text(block.text)) <= _MAX_HEADING_LENGTH:
            return replace(block, text=text) if text and secrets.check_text(text, block.location) else None
        block = Paragraph(text, block.location)
    if block.is_code:
        code = textwrap.dedent(strip_non_printing(block.text).expandtabs(4))
        lines = [line.rstrip() for line in code.splitlines() if line.strip()]
    else:
        lines = [line for line in map(clean_line, block.text.split("\n")) if _MEANINGFUL_CHARACTER.search(line)]
    paragraph = replace(block, text=_mark_unreadable("\n".join(lines)), author=clean_text(block.author))
    paragraph = secrets.filter_paragraph(paragraph)
    return paragraph if paragraph.text else None


def _resolve_title(title: Title, body: list[_Content], name: str) -> tuple[Title, list[_Content]]:
    """Return the title of a section, and its `body` without the heading that states that title."""
    content = [block for block in body if not isinstance(block, Fields) or block.kind == "row"]
    if len(content) > 1 and isinstance(first := content[0], Heading) and first.can_be_title:
        # The first of several headings of one level names only its own section.
        peers = [block for block in content[1:] if isinstance(block, Heading) and block.level <= first.level]
        if first.text == title.text or (not title.text and (not peers or peers[0] is content[1])):
            return replace(title, text=first.text), [block for block in body if block is not first]
    return replace(title, text=title.text or name), body


def _build_passages(title: Title, body: Sequence[_Content]) -> Iterator[Passage]:
    open_headings: list[Heading] = []
    for is_prose, group in groupby(_demote_empty_headings(body), lambda block: isinstance(block, Paragraph)):
        blocks = list(group)
        for block in (
            pack_paragraphs([block for block in blocks if isinstance(block, Paragraph)]) if is_prose else blocks
        ):
            if isinstance(block, Heading):
                open_headings = [*(heading for heading in open_headings if heading.level < block.level), block]
                continue
            fields = block if isinstance(block, Fields) else None
            headings = [*(heading.text for heading in open_headings), *(fields.captions if fields else ())]
            yield Passage(
                title=title.text,
                heading=tuple(text for text in dict.fromkeys(headings) if text != title.text),
                place=block.location,
                text=block.text if isinstance(block, Paragraph) else format_cells(block.cells),
                kind=fields.kind if fields else "prose",
                cells=tuple(fields.cells) if fields else (),
                author=(isinstance(block, Paragraph) and block.author) or title.author,
            )


def _demote_empty_headings(body: Sequence[_Content]) -> Iterator[_Content]:
    """Turn each heading that has no content into a paragraph, so that its words are kept."""
    for block, next_block in zip_longest(body, body[1:]):
        is_last = not next_block
        if isinstance(block, Heading) and (
            is_last or (isinstance(next_block, Heading) and next_block.level <= block.level)
        ):
            yield Paragraph(block.text, block.location)
        else:
            yield block
