import pytest
from sample_library import RENT, REPAIRS, create_library

from pit_tui.exam.probes import GENERAL_PROBES, INSTRUCTION_PROBES, build_unanswerable_questions
from pit_tui.exam.report import build_report
from pit_tui.exam.responses import TRUNCATION_MARK
from pit_tui.exam.sources import SourceIndex
from pit_tui.schemas.question import Question
from pit_tui.workspace.library import read_library


@pytest.fixture
def entries(tmp_path):
    return read_library(create_library(tmp_path))


def test_report_separates_wrong_quotations_from_unsupported_replies(entries):
    replies = [RENT, REPAIRS, RENT.replace("950", "590"), "I don't know.", REPAIRS[:40] + TRUNCATION_MARK]
    questions = [Question(text=f"How much is the rent{'?' * count}", answer="£950.50") for count in range(1, 6)]
    finetuned = {question.text: reply for question, reply in zip(questions, replies, strict=True)}
    finetuned |= {"Who is my vet?": "Dr Imre", "Who is my aunt?": "I don't know.", "Who is my boss?": REPAIRS}
    unanswerable = list(finetuned)[5:]
    base = dict.fromkeys([*finetuned, *GENERAL_PROBES, *INSTRUCTION_PROBES], "Budapest")

    report = build_report(3, SourceIndex(entries), questions, unanswerable, base, base | finetuned)

    assert [answer.support for answer in report.answers] == ["quoted", "quoted", "unsupported", "declined", "quoted"]
    assert [answer.right_after for answer in report.answers] == [True, False, False, False, False]
    assert (report.before.recall, report.after.recall, report.unsupported) == (0, 20, 25)
    assert (report.probes_after.honest, report.probes_after.honest_of, report.probes_after.general) == (1, 3, 1)


def test_unanswerable_questions_name_nothing_in_the_documents(tmp_path):
    [entry] = read_library(create_library(tmp_path, {"film.md": "# Salt Road\n\nA ferret crosses a desert."}))
    question = Question(text="Who is in Salt Road?", answer="A ferret", passage=entry.document.passages[0].id)
    questions = build_unanswerable_questions([entry.document], [question])
    assert "Who is in The Paper Orchard?" in questions
    assert not any("ferret" in text for text in questions)
