import random

import pytest
from sample_library import RENT, create_library

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_records
from pit_tui.pipeline.practice import PracticeSession, suggest_correct
from pit_tui.pipeline.search import load_index
from pit_tui.schemas.question import Question

RENT_EVIDENCE = "The rent is £950.50 a month, due on the first."


@pytest.fixture
def workspace(tmp_path):
    workspace = create_library(tmp_path)
    questions = []
    for source in load_index(workspace).sources[:2]:
        excerpt = source.excerpt
        fields = {"answer": excerpt.quotation, "excerpt": excerpt.id, "passage": excerpt.passage}
        questions += [
            Question(text=text.format(excerpt.label), split=split, evidence=excerpt.sentences[0], **fields)
            for text, split in (("{}", "exam"), ("What about {}?", "train"), ("What is in {}?", "exam"))
        ]
    write_records(workspace.questions_path, questions)
    return workspace


def test_missed_fact_returns_first_in_the_next_session(workspace):
    session = PracticeSession(workspace, random.Random(0))
    missed, known = session.select_question(), session.select_question()
    assert {missed.text, known.text} == {"What is in Lease, Rent?", "What is in Lease, Repairs?"}
    assert session.get_source(missed).excerpt.quotation == missed.answer
    session.record_answer(missed, False)
    session.record_answer(known, True)

    session = PracticeSession(workspace)
    assert (session.select_question(), session.count_progress()[1:]) == (missed, (1, 2))
    assert "Lease" not in workspace.practice_path.read_text()


def test_workspace_without_questions_is_a_clear_error(tmp_path):
    with pytest.raises(PitError, match="no questions"):
        PracticeSession(create_library(tmp_path))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("£950.50", True), ("950.50 a month", True), ("£950 a month", False), ("the rent", False), ("no idea", False)],
)
def test_suggested_mark_needs_new_words_and_the_right_numbers(typed, expected):
    question = Question(text="How much is the rent?", answer=RENT, evidence=RENT_EVIDENCE, excerpt="a")
    assert suggest_correct(question, typed) == expected
