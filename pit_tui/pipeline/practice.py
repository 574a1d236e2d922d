"""Quizzing the user on the workspace's questions."""

import random
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_records
from pit_tui.common.records import compute_hash
from pit_tui.common.text import normalize_text
from pit_tui.exam.metrics import contains_answer
from pit_tui.exam.scheduler import review_card, select_key
from pit_tui.exam.sources import build_answer_source
from pit_tui.pipeline.search import load_index
from pit_tui.questions.search import extract_terms
from pit_tui.questions.subjects import QUESTION_MARKS
from pit_tui.schemas.attribution import Source
from pit_tui.schemas.practice import Card
from pit_tui.schemas.question import Question
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.workspace import Workspace

_MIN_MATCHED_SHARE = 0.6


class PracticeProgress(NamedTuple):
    due_count: int
    learned_count: int
    total_count: int


class PracticeSession:
    """Schedules facts rather than questions, since many questions ask about the same sentence."""

    def __init__(self, workspace: Workspace, rng: random.Random | None = None) -> None:
        self._workspace = workspace
        self._rng = rng or random.Random()
        self._index = load_index(workspace)
        self._sources = {source.excerpt.id: source for source in self._index.sources if source.excerpt}
        self._questions: dict[str, list[Question]] = defaultdict(list)
        for question in read_current_questions(workspace):
            if not question.excerpt or (question.excerpt in self._sources and _is_natural_question(question)):
                self._questions[_get_card_key(question)].append(question)
        if not self._questions:
            raise PitError("There are no questions to ask yet.", "Run `pit learn PATH` or `pit questions` first.")
        self._cards = {card.key: card for card in workspace.read_records(workspace.practice_path, Card)}
        self._last_key = ""

    def select_question(self) -> Question:
        """Return the next question. Held-out wordings are preferred: the model has not been trained on them."""
        keys = [key for key in self._questions if key != self._last_key] or [self._last_key]
        self._last_key = select_key(keys, self._cards, datetime.now(UTC), self._rng)
        questions = self._questions[self._last_key]
        return self._rng.choice([question for question in questions if question.split != "train"] or questions)

    def get_source(self, question: Question) -> Source:
        """Return the excerpt that answers `question`, or else its stored answer."""
        if source := self._sources.get(question.excerpt):
            return self._index.annotate_source(source, question.text)
        source = build_answer_source(question)
        return source.replace(file=question.source or source.file, label="")

    def record_answer(self, question: Question, correct: bool) -> None:
        """Reschedule the question's fact. In a read-only workspace, progress lasts for this session only."""
        key = _get_card_key(question)
        self._cards[key] = review_card(key, self._cards.get(key), correct, datetime.now(UTC))
        with suppress(PermissionError):
            write_records(self._workspace.practice_path, self._cards.values())

    def count_progress(self) -> PracticeProgress:
        cards = [card for card in self._cards.values() if card.key in self._questions]
        due_count = sum(card.due <= datetime.now(UTC) for card in cards)
        return PracticeProgress(due_count, sum(card.streak > 0 for card in cards), len(self._questions))


def suggest_correct(question: Question, typed: str) -> bool:
    """Guess whether the user's answer is correct: most of its new words, and all its numbers, are in the answer."""
    if contains_answer(typed, question.accepted_answers):
        return True
    claimed = set(extract_terms(typed)) - set(extract_terms(question.text))
    missing = claimed - set(extract_terms(" ".join(question.accepted_answers)))
    has_wrong_number = any(term[0].isdigit() for term in missing)
    return bool(claimed) and not has_wrong_number and len(missing) <= (1 - _MIN_MATCHED_SHARE) * len(claimed)


def _is_natural_question(question: Question) -> bool:
    """Return False for follow-ups, keyword queries and requests for an overview."""
    return question.kind not in ("follow-up", "keywords", "overview") and question.text.rstrip().endswith(
        QUESTION_MARKS
    )


def _get_card_key(question: Question) -> str:
    return compute_hash(
        question.excerpt or question.passage or question.text, normalize_text(question.evidence or question.answer)
    )
