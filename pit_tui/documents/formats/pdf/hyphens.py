"""Dehyphenation: whether a hyphen at the end of a line belongs to the word."""

import re
from collections.abc import Container, Iterable
from functools import cache, cached_property

lazy from spellchecker import SpellChecker

from pit_tui.documents.cleaning import clean_text, get_line_separator

_WORD = re.compile(r"\w+(?:-\w+)*")
_HYPHENATED_END = re.compile(r"(\w+(?:-\w+)*)[-\u2010]$")
_CONJUNCTIONS = {"and", "or", "und", "oder"}


class Dehyphenator:
    """Decides from the way that the document spells a word elsewhere, then from a dictionary."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._words = set(_WORD.findall(clean_text(" ".join(lines)).lower()))

    def join_lines(self, lines: Iterable[str]) -> str:
        """Join wrapped lines."""
        parts: list[str] = []
        for line in filter(None, lines):
            if parts and (head := _HYPHENATED_END.search(parts[-1].rpartition(" ")[2])) and (tail := _WORD.match(line)):
                if tail[0] in _CONJUNCTIONS and head[1].lower() + tail[0] not in self._words:
                    parts.append(" ")  # "pre- and post-war"
                elif not self._is_compound(head[1], tail[0]):
                    parts[-1] = parts[-1][:-1]
            elif parts:
                parts.append(get_line_separator(parts[-1], line))
            parts.append(line)
        return "".join(parts)

    def _is_compound(self, head: str, tail: str) -> bool:
        if head[-1].isdigit() or tail[0].isdigit():
            return True
        first, second = head.lower().rpartition("-")[2], tail.lower().partition("-")[0]
        if f"{head}-{tail}".lower() in self._words:
            return True
        if first + second in self._words:
            return False
        if tail[0].isupper() and not head.isupper():
            return True
        dictionary = self._dictionary
        return first in dictionary and second in dictionary and len(second) > 2 and first + second not in dictionary

    @cached_property
    def _dictionary(self) -> Container[str]:
        # In another language, two syllables are often English words by chance.
        is_english = sum(word in _load_english_words() for word in self._words) > sum(map(str.isalpha, self._words)) / 2
        return _load_english_words() if is_english else ()


@cache
def _load_english_words() -> Container[str]:

    return SpellChecker().word_frequency.dictionary
