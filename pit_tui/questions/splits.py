"""Holding questions out of training, for validation and for the exam."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, zip_longest

from pit_tui.common.records import compute_hash
from pit_tui.common.text import get_stems
from pit_tui.questions.search import SearchIndex
from pit_tui.schemas.question import Question, Split, TargetKey

_MAX_SIMILARITY = 0.5
"""A held-out question has at most this Jaccard similarity to any other with its answer, if enough such exist."""
_MAX_HELD_OUT_SHARE = 0.5
_MIN_SCORE_RATIO = 1.1
"""A question identifies its excerpt if that outscores every other by this factor."""


def group_by_target(questions: Iterable[Question]) -> dict[TargetKey, list[Question]]:
    groups = defaultdict(list)
    for question in questions:
        groups[question.target_key].append(question)
    return dict(groups)


def assign_splits(
    questions: Sequence[Question], share: float, limit: int, train_on_rest: bool = True
) -> list[Question]:
    """Choose `share` exam questions for each fact, up to `limit`, and as many for validation.

    They are spread over the answers, and share as few terms as possible with the questions that stay in training.
    One that identifies its excerpt comes first: nobody could answer "When does it end?" from a library of contracts.
    The choice depends on the texts alone. Without `train_on_rest`, every question can be held out.
    """
    groups = sorted(group_by_target(questions).values(), key=lambda group: compute_hash(*group[0].target_key))
    size = min(limit, math.ceil(share * sum(group[0].fact_count for group in groups)))
    quoted = [group[0] for group in groups if group[0].excerpt and group[0].kind != "overview"]
    search_index = SearchIndex([question.answer for question in quoted])

    @cache
    def is_vague(question: Question) -> bool:
        if not question.excerpt:
            return False
        matches = search_index.search(question.text, 2, variants=False)
        if not matches or quoted[matches[0].index].excerpt != question.excerpt:
            return True
        return any(matches[0].score < _MIN_SCORE_RATIO * rival.score for rival in matches[1:])

    rounds = zip_longest(*(_rank_candidates(group, is_vague, train_on_rest) for group in groups))
    candidates = sorted(filter(None, chain.from_iterable(rounds)), key=is_vague)[: 2 * size]
    splits: dict[Question, Split] = {
        question: "check" if index % 2 else "exam" for index, question in enumerate(candidates)
    }
    return [question.replace(split=splits[question]) if question in splits else question for question in questions]


def _rank_candidates(
    group: Sequence[Question], is_vague: Callable[[Question], bool], train_on_rest: bool
) -> list[Question]:
    stems = {question: get_stems(question.text) for question in group if question.is_natural}

    def compute_similarity(question: Question) -> float:
        own = stems[question]
        others = (other for key, other in stems.items() if key is not question)
        return max((len(own & other) / max(1, len(own | other)) for other in others), default=0)

    # Below the threshold the order is arbitrary: the least similar questions are mostly the writer's mistakes.
    ranked = sorted(
        stems, key=lambda one: (is_vague(one), max(_MAX_SIMILARITY, compute_similarity(one)), compute_hash(one.text))
    )
    return ranked[: int(len(ranked) * _MAX_HELD_OUT_SHARE)] if train_on_rest else ranked
