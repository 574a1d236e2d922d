"""Grouping of words into spans, with superscripts and strikethrough written out."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import groupby

from pit_tui.documents.formats.pdf.layout import Rule, Word
from pit_tui.documents.typography import format_strikethrough, format_subscript, format_superscript

MAX_SPACE_WIDTH = 0.85
"""In multiples of the font size."""
_MAX_ATTACHED_GAP = 0.15
_MIN_BASELINE_SHIFT = 0.1

type Border = tuple[float, float, float]
"""The x, top and bottom of a vertical line."""


def group_words(words: Sequence[Word], rules: Sequence[Rule], borders: Sequence[Border]) -> Iterator[list[Word]]:
    """Yield each run of `words` on one line that no wide gap or cell border interrupts."""
    rules, borders = sorted(rules), sorted(borders)
    runs: list[list[Word]] = []
    for word in words:
        if runs and _are_adjacent(runs[-1][-1], word, borders):
            runs[-1].append(word)
        else:
            runs.append([word])
    for run in runs:
        formatted = _format_words(run)
        yield _mark_strikethrough(formatted, rules) if rules else formatted


def _get_gap(word: Word, next_word: Word) -> float:
    return max(next_word.left - word.right, word.left - next_word.right)


def _are_adjacent(word: Word, next_word: Word, borders: Sequence[Border]) -> bool:
    size = max(word.size, next_word.size)
    if abs(next_word.y - word.y) >= 0.6 * size or not -size < _get_gap(word, next_word) < MAX_SPACE_WIDTH * size:
        return False
    between = borders[bisect_left(borders, (word.right - 1,)) : bisect_left(borders, (next_word.left + 1,))]
    # The side of a check box is no taller than the text.
    return not any(top < word.y - 0.7 * size and bottom > word.y + 0.1 * size for _, top, bottom in between)


def _format_words(run: list[Word]) -> list[Word]:
    """Add the leading spaces, and write each word that is off the baseline as a superscript or subscript."""
    largest = max(run, key=lambda word: (round(word.size), len(word.text)))
    if all(word.y == largest.y for word in run):
        return [run[0], *(word._replace(text=f" {word.text}") for word in run[1:])]
    body = max(run, key=lambda word: len(word.text) * word.size**4)
    words: list[Word] = []
    for index, word in enumerate(run):
        text, previous = word.text, run[index - 1]
        shift = (body.y - word.y) / body.size
        is_script = word.size < 0.9 * body.size or text.isdigit()
        if is_script and shift > 2 * _MIN_BASELINE_SHIFT:
            text = format_superscript(text)
        elif is_script and shift < -_MIN_BASELINE_SHIFT:
            text = format_subscript(text)
        is_attached = (
            _get_gap(previous, word) < _MAX_ATTACHED_GAP * body.size
            and abs(word.y - previous.y) > _MIN_BASELINE_SHIFT * body.size
        )
        joins_digits = bool(words) and words[-1].text.rstrip(".,")[-1:].isdecimal() and text[:1].isdecimal()
        words.append(word._replace(text=text if not index or (is_attached and not joins_digits) else f" {text}"))
    return words


def _mark_strikethrough(run: list[Word], rules: Sequence[Rule]) -> list[Word]:
    def is_struck(word: Word) -> bool:
        candidates = rules[
            bisect_left(rules, (word.y - 0.45 * word.size,)) : bisect_left(rules, (word.y - 0.15 * word.size,))
        ]
        margin = 0.35 * (word.right - word.left)
        return any(rule.left <= word.left + margin and word.right - margin <= rule.right for rule in candidates)

    words: list[Word] = []
    for struck, group in groupby(run, is_struck):
        parts = list(group)
        if struck:
            text = format_strikethrough("".join(word.text for word in parts)).rstrip()
            parts = [parts[0]._replace(text=text, right=parts[-1].right)]
        words += parts
    return words
