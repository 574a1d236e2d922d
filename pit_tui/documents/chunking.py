"""Packing of consecutive paragraphs into chunks of passage size."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pit_tui.documents.blocks import Paragraph
from pit_tui.documents.cleaning import is_command, starts_item
from pit_tui.documents.sentences import split_sentences

MAX_PROSE_LENGTH = 700
MAX_GROUP_LENGTH = 2 * MAX_PROSE_LENGTH
"""For what loses its meaning when split: a table row, a list with its introduction, a step with its command."""

_WORDS_THAT_FIT = re.compile(f".{{1,{MAX_PROSE_LENGTH - 1}}}(?: |$)|.{{1,{MAX_PROSE_LENGTH}}}")

type _Piece = tuple[str, Paragraph]
"""A part of a paragraph, after the separator that joins it to the previous piece."""


def pack_paragraphs(paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
    """Join consecutive `paragraphs` of one author while they fit in a passage, and split those that don't fit."""
    chunks: list[Paragraph] = []
    for group in _group_lists(paragraphs):
        for separator, piece in _split_group(group):
            text = chunks[-1].text + separator + piece.text if chunks else ""
            if chunks and len(text) <= MAX_PROSE_LENGTH and chunks[-1].author == piece.author:
                chunks[-1] = replace(chunks[-1], text=text)
            else:
                chunks.append(piece)
    return [replace(chunk, text=chunk.text.strip()) for chunk in chunks]


def _is_code(paragraph: Paragraph) -> bool:
    return paragraph.is_code or is_command(paragraph.text)


def _is_introduction(paragraph: Paragraph) -> bool:
    return paragraph.text.endswith(":") and not _is_code(paragraph)


def _group_lists(paragraphs: Sequence[Paragraph]) -> list[list[_Piece]]:
    """Group each list and each code block with the paragraph that introduces it."""
    groups: list[list[_Piece]] = []
    in_list = False
    for index, paragraph in enumerate(paragraphs):
        previous = paragraphs[index - 1]
        is_attached = starts_item(paragraph.text) or _is_code(paragraph)
        if not index or previous.author != paragraph.author or not (is_attached or _is_introduction(previous)):
            groups.append([])
        groups[-1].append(("\n" if in_list and is_attached else "\n\n", paragraph))
        in_list = in_list if _is_code(paragraph) else starts_item(paragraph.text.rpartition("\n")[2])
    return groups


def _join_pieces(pieces: Sequence[_Piece]) -> _Piece:
    (separator, first), *rest = pieces
    return separator, replace(first, text=first.text + "".join(gap + piece.text for gap, piece in rest))


def _split_group(group: Sequence[_Piece]) -> Iterator[_Piece]:
    """Yield the largest units that fit: the group, else each item with its commands, else lines and sentences."""
    separator, whole = _join_pieces(group)
    is_structured = len(group) > 1 or whole.is_code or any(map(starts_item, whole.text.split("\n")[1:]))
    if len(whole.text) <= (MAX_GROUP_LENGTH if is_structured else MAX_PROSE_LENGTH):
        yield separator, whole
        return
    steps: list[list[_Piece]] = []
    for separator, line in _split_lines(group):
        if not steps or not (_is_code(line) or _is_introduction(steps[-1][-1][1])):
            steps.append([])
        steps[-1].append((separator, line))
    for step in steps:
        joined = _join_pieces(step)
        yield from [joined] if len(joined[1].text) <= MAX_GROUP_LENGTH else step


def _split_lines(group: Sequence[_Piece]) -> Iterator[_Piece]:
    for separator, paragraph in group:
        for line in paragraph.text.split("\n"):
            for sentence in [line] if len(line) <= MAX_PROSE_LENGTH else split_sentences(line):
                for text in [sentence] if len(sentence) <= MAX_PROSE_LENGTH else _WORDS_THAT_FIT.findall(sentence):
                    yield separator, replace(paragraph, text=text)
                    separator = ""
            separator = "\n"
