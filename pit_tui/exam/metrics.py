"""Scoring replies: the paper's three measures, and the exam's test of correctness."""

import re
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from types import SimpleNamespace

lazy from rouge_score.rouge_scorer import RougeScorer

from pit_tui.common.text import contains_phrase, split_words
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Scores

MAX_REPLY_TOKENS = 112
"""The generation limit, which fits an English quotation. See `get_reply_token_limit`."""
_TOKEN_LIMIT_MARGIN = 1.25
_QUOTATION_WORD_LIMIT = 55
"""The length that is always allowed, so that a whole excerpt may answer a question whose answer is one word."""
_LENGTH_TOLERANCE = 1.5
_ABSTENTION = re.compile(
    r"\bI (?:\w+ly )?(?:do|did|can|could) ?(?:n['’]?t|not|['’]t) "
    r"(?:know|find|have (?:\w+ ){0,3}(?:access|information|knowledge|details))\b"
    r"|\bI(?:['’]m| am) (?:not sure|unable|not able)\b"
    r"|\b(?:I have|there is|there['’]s) no (?:\w+ )?(?:information|mention)\b"
    r"|\b(?:text|excerpts?|documents?) do(?:es)? ?(?:n['’]?t|not) (?:say|mention|contain|specify|provide)\b",
    re.IGNORECASE,
)


def is_abstention(reply: str) -> bool:
    """Return whether `reply` declines to answer. Training, the exam and the reply check all use this test."""
    return bool(_ABSTENTION.search(reply))


def contains_answer(reply: str, answers: Sequence[str]) -> bool:
    return any(contains_phrase(reply, answer) for answer in answers)


def get_word_limit(question: Question) -> int:
    """Return the most words that a correct reply may have. Without a limit, reciting everything would score."""
    return max(_QUOTATION_WORD_LIMIT, round(_LENGTH_TOLERANCE * len(split_words(question.answer))))


def get_reply_token_limit(longest_answer_tokens: int) -> int:
    """Return the generation limit of an exam. Many scripts need far more tokens for a quotation than English does."""
    return max(MAX_REPLY_TOKENS, round(_TOKEN_LIMIT_MARGIN * longest_answer_tokens))


def is_correct(reply: str, question: Question) -> bool:
    """Return whether `reply` contains an accepted answer, is within the word limit and does not decline.

    A refusal phrase that the expected answer has too, such as a film's title, is quoted text.
    """
    return (
        contains_answer(reply, question.accepted_answers)
        and len(split_words(reply)) <= get_word_limit(question)
        and (not is_abstention(reply) or is_abstention(question.answer))
    )


def score_replies(replies: Sequence[str], questions: Sequence[Question]) -> Scores:
    """Return the exam's scores, in which `recall` is the percentage of replies that pass `is_correct`."""
    scores = compute_scores(replies, [(question.answer, *question.accepted_answers) for question in questions])
    marks = [is_correct(reply, question) for reply, question in zip(replies, questions, strict=True)]
    return scores.replace(recall=compute_percent(marks))


def compute_scores(replies: Sequence[str], answers: Sequence[Sequence[str]]) -> Scores:
    """Return exact match, answer recall and ROUGE-L as the paper defines them, each against the best answer."""
    pairs = list(zip(replies, answers, strict=True))
    return Scores(
        exact=compute_percent([split_words(reply) in map(split_words, accepted) for reply, accepted in pairs]),
        recall=compute_percent([contains_answer(reply, accepted) for reply, accepted in pairs]),
        rouge_l=compute_percent([compute_rouge_l(reply, accepted) for reply, accepted in pairs]),
    )


def compute_rouge_l(reply: str, answers: Sequence[str]) -> float:
    return _create_rouge_scorer().score_multi(answers, reply)["rougeL"].fmeasure


def compute_percent(values: Sequence[float]) -> float:
    """Return the mean of `values`, each from 0 to 1, as a percentage; 0 if there are none."""
    return round(100 * fmean(values), 1) if values else 0


@cache
def _create_rouge_scorer() -> RougeScorer:
    # The default tokenizer drops every character but a-z and 0-9.
    return RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=split_words))
