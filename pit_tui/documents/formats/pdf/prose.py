"""Grouping of lines into paragraphs and headings."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from pit_tui.documents.blocks import Block, Heading, Paragraph, Table
from pit_tui.documents.cleaning import could_be_heading, ends_sentence, starts_item, starts_label
from pit_tui.documents.formats.pdf.hyphens import Dehyphenator
from pit_tui.documents.formats.pdf.layout import Line, is_prose_like

_CAPTION = re.compile(r"(?:fig|tab|abb)\w*\.? ?\d", re.IGNORECASE)
_HEADING_SIZE_RATIO = 1.12
_MAX_LINE_SPACING = 2.5


def build_paragraphs(parts: Iterable[Line | Table], dehyphenator: Dehyphenator) -> Iterator[Block]:
    parts = list(parts)
    lines = [part for part in parts if isinstance(part, Line) and part.text]
    sizes: Counter[int] = Counter()
    for line in lines:
        sizes[round(line.size)] += len(line.text)
    body_size = max(sizes, key=sizes.__getitem__, default=0)
    for part in _merge_continuations(_group_lines(parts, _estimate_pitch(lines), body_size)):
        if isinstance(part, Table):
            yield part
            continue
        first, text = (
            part[0],
            "\n".join(
                dehyphenator.join_lines(line.text for line in wrapped) for wrapped in _split_at_hard_breaks(part)
            ),
        )
        is_larger = first.size > _HEADING_SIZE_RATIO * body_size
        is_bold = all(line.is_bold for line in part) and first.size > 0.95 * body_size and "\n" not in text
        if (is_larger or is_bold) and len(part) <= 3 and could_be_heading(text):
            yield Heading(text, -2 * round(first.size) - _is_centered(first), first.column.page.location)
        else:
            yield Paragraph(text, first.column.page.location)


def _is_centered(line: Line) -> bool:
    indent = line.left - line.column.left
    return indent > 2 and abs(line.column.left + line.column.width - line.right - indent) < line.size


def _estimate_pitch(lines: Sequence[Line]) -> float:
    """Return the usual distance between the lines of a paragraph."""
    spacings = [line.get_line_spacing(above) for above, line in pairwise(lines) if _continues_sentence(above, line)]
    common = Counter(round(spacing, 1) for spacing in spacings if 0 < spacing < _MAX_LINE_SPACING).most_common(1)
    return max(common[0][0], 1.2) if common else 1.3


def _continues_sentence(above: Line, line: Line) -> bool:
    if ends_sentence(above.text) or starts_item(line.text) or not line.text[:1].islower():
        return False
    return is_prose_like(above.text) or above.text.endswith("-") or _fills_column(above)


def _have_same_size(above: Line, line: Line) -> bool:
    return max(above.size, line.size) < 1.08 * min(above.size, line.size)


def _group_lines(parts: Sequence[Line | Table], pitch: float, body_size: float) -> Iterator[list[Line] | Table]:
    """Group the lines that follow each other closely in the same font."""
    run: list[Line] = []
    for part in parts:
        if isinstance(part, Line) and not part.text:
            continue
        if run and (isinstance(part, Table) or not _continues_paragraph(run[-1], part, pitch, body_size)):
            yield run
            run = []
        if isinstance(part, Table):
            yield part
        else:
            run.append(part)
    if run:
        yield run


def _continues_paragraph(above: Line, line: Line, pitch: float, body_size: float) -> bool:
    spacing = line.get_line_spacing(above)
    if line.is_footnote_start:
        return False
    if _continues_sentence(above, line) and spacing < 1.3 * pitch:
        return True
    if not _have_same_size(above, line):
        return False
    if line.column is not above.column:
        starts_block = line.is_bold or starts_item(line.text) or starts_label(line.text) or _CAPTION.match(line.text)
        return _is_cut_off(above) and not starts_block and line.left - line.column.left < 2.5 * line.size
    is_indented = line.left - above.left > 0.7 * line.size and ends_sentence(above.text) and not starts_item(above.text)
    has_same_weight = above.is_bold == line.is_bold or line.size > _HEADING_SIZE_RATIO * body_size or _is_cut_off(above)
    return spacing < 1.2 * pitch and has_same_weight and not is_indented


def _fills_column(line: Line) -> bool:
    return line.right - line.column.left > 0.7 * line.column.width and line.text.count(" ") > 1 and not line.has_cells


def _is_cut_off(line: Line) -> bool:
    """Return whether a line of prose reaches its column's far side in mid-sentence."""
    has_words = is_prose_like(line.text) or any(map(str.islower, line.text.split()))
    return _fills_column(line) and has_words and not ends_sentence(line.text) and not line.is_bold


def _merge_continuations(parts: Iterable[list[Line] | Table]) -> list[list[Line] | Table]:
    """Rejoin a paragraph that goes on in the next column or page, past footnotes, figures and tables."""
    merged: list[list[Line] | Table] = []
    unfinished: dict[int, list[Line]] = {}
    for part in parts:
        if isinstance(part, Table):
            merged.append(part)
            continue
        first, size = part[0], round(part[0].size)
        before = unfinished.get(size)
        if (
            before
            and before[-1].column is not first.column
            and first.column.page.number - before[-1].column.page.number <= 1
            and _continues_sentence(before[-1], first)
            and (is_prose_like(first.text) or ends_sentence(first.text) or _fills_column(first))
        ):
            before += part
            part = unfinished.pop(size)
        else:
            merged.append(part)
        if _is_cut_off(part[-1]) and (len(part) > 1 or not before):
            unfinished[size] = part
    return merged


def _split_at_hard_breaks(run: Sequence[Line]) -> Iterator[list[Line]]:
    """Split a run where a line was ended on purpose: the next word would have fitted on it."""
    edges = {line.column: line.right for line in sorted(run, key=lambda line: line.right)}
    wrapped = [run[0]]
    for above, line in pairwise(run):
        word, edge = line.spans[0].words[0], edges[above.column]
        is_full = above.right + (word.right - word.left) + line.size > edge > above.left + 0.55 * above.column.width
        is_new_item = starts_item(line.text) and (
            line.text[0] == "-" or not _is_cut_off(above) or line.left < above.left - 2
        )
        is_new_label = starts_label(line.text) and starts_label(above.text)
        if not _continues_sentence(above, line) and (not is_full or above.has_cells or is_new_item or is_new_label):
            yield wrapped
            wrapped = []
        wrapped.append(line)
    yield wrapped
