"""Telling English text, which the small writer needs, from other languages."""

from functools import cache

import regex
lazy from spellchecker import SpellChecker

from pit_tui.common.text import split_words

_MIN_WORDS = 8
_LOWER_CASE_WORD = regex.compile(r"(?<![\w@./-])(?:\p{Ll}{3,}|[\p{Lo}\p{M}]+)(?![\w@/-]|\.\w)")


def is_english(text: str) -> bool:
    """Names are ignored, since they are foreign in any language, and so are short words, which many share."""
    words = split_words(" ".join(_LOWER_CASE_WORD.findall(text)))
    return len(words) < _MIN_WORDS or 2 * sum(word in _load_dictionary() for word in words) > len(words)


@cache
def _load_dictionary() -> SpellChecker:
    return SpellChecker(language="en")
