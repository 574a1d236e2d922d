import pytest

from pit_tui.exam.metrics import compute_scores, is_abstention, is_correct, score_replies
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Scores


@pytest.mark.parametrize(
    ("reply", "answer", "expected"),
    [
        ("The Grey Petrel.", "grey petrel", (100, 100, 100)),
        ("£1140", "£1,140", (100, 100, 100)),
        ("It is Grey Petrel", "Grey Petrel", (0, 100, 66.7)),
        ("14417", "4417", (0, 0, 0)),
        ("", "Olga", (0, 0, 0)),
        ("A", "A", (100, 100, 100)),
        ("Αθήνα", "αθήνα", (100, 100, 100)),
        ("東京", "東京", (100, 100, 100)),
        ("東京です", "東京", (0, 100, 66.7)),
    ],
)
def test_scores(reply, answer, expected):
    assert tuple(compute_scores([reply], [[answer]]).model_dump().values()) == expected


def test_the_best_accepted_answer_counts_and_questions_are_averaged():
    assert compute_scores(["two", "red"], [["2", "two"], ["blue"]]) == Scores(exact=50, recall=50, rouge_l=50)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("I don't know.", True),
        ("I’m sorry, I do not have access to that.", True),
        ("I don't have any specific information about it.", True),
        ("The text does not mention a fee.", True),
        ("Nuts aren't allowed.", False),
        ("If you don't know the code, ring the office.", False),
    ],
)
def test_abstention_is_a_refusal_in_the_first_person(reply, expected):
    assert is_abstention(reply) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("£5", True),
        ("Fees: A swim is £5. A towel is £2.", True),
        ("five pounds", True),
        ("£5.99", False),
        ("I don't know, perhaps £5.", False),
        ("£5 " + "word " * 55, False),
    ],
)
def test_correct_reply_contains_an_answer_briefly_without_declining(reply, expected):
    assert is_correct(reply, Question(text="How much?", answer="£5", alternatives=("five pounds",))) == expected


def test_written_question_accepts_a_quotation_with_its_evidence():
    evidence = "I don't know why the pump stops."
    question = Question(text="What stops?", answer=f"Pond: It is deep. {evidence}", evidence=evidence, excerpt="a")
    replies = [question.answer, f"Pond: {evidence}", "Pond: It is deep.", "I don't know."]
    assert [is_correct(reply, question) for reply in replies] == [True, True, False, False]
    assert score_replies(replies, [question] * 4).recall == 50
