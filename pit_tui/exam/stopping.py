"""Ending an exam reply as soon as more tokens would not change its mark."""

from collections.abc import Iterable, Sequence

import regex

from pit_tui.common.text import UNSPACED_SCRIPTS, split_words
from pit_tui.exam.metrics import get_word_limit
from pit_tui.exam.probes import GENERAL_PROBES, INSTRUCTION_PROBES, passes_probe
from pit_tui.schemas.question import Question

_MIN_ANSWER_WORDS = 12
_MIN_UNANSWERABLE_WORDS = 24
"""A base model's refusal often follows an apology."""
_MAX_PROBE_WORDS = 48
_DIVERGENCE_WINDOW_WORDS = 7
_BASE_MODEL_MARGIN_WORDS = 15
_LAST_WORD = regex.compile(rf"(?r)\s*[^\s{UNSPACED_SCRIPTS}]*\Z")


class StopCondition:
    """Decides when to stop the reply to one of `questions`, to a probe, or else to an unanswerable question."""

    def __init__(self, questions: Sequence[Question], quotations: Iterable[str]) -> None:
        self._questions = {question.text: question for question in questions}
        self._trigrams = {trigram for text in quotations for trigram in _get_trigrams(split_words(text))}

    def should_stop(self, prompt: str, reply: str, *, is_base_model: bool) -> bool:
        """`reply` is the text so far, whose last word may be incomplete."""
        words = split_words(reply)[:-1]
        if question := self._questions.get(prompt):
            if question.excerpt and len(words) >= _MIN_ANSWER_WORDS and self._has_diverged(words):
                return True
            # The base model is stopped short of the word limit, so that verbosity never lowers the baseline.
            return is_base_model and len(words) >= get_word_limit(question) - _BASE_MODEL_MARGIN_WORDS
        if prompt in GENERAL_PROBES or prompt in INSTRUCTION_PROBES:
            return len(words) >= _MAX_PROBE_WORDS or passes_probe(prompt, drop_last_word(reply))
        return len(words) >= _MIN_UNANSWERABLE_WORDS and (is_base_model or self._has_diverged(words))

    def _has_diverged(self, words: Sequence[str]) -> bool:
        """Return whether the last words follow no excerpt. One changed word is not enough."""
        return self._trigrams.isdisjoint(_get_trigrams(words[-_DIVERGENCE_WINDOW_WORDS:]))


def drop_last_word(text: str) -> str:
    """Return `text` without its last word, which may be incomplete."""
    return _LAST_WORD.sub("", text, count=1)


def _get_trigrams(words: Sequence[str]) -> Iterable[tuple[str, str, str]]:
    return zip(words, words[1:], words[2:], strict=False)
