import pytest
from workspace_helpers import SHED, add, find_word, remove, write_file, write_questions

from pit_tui.questions.excerpts import build_excerpts
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.question import Question
from pit_tui.workspace.edits import build_retrain_edit, read_current_questions, save_edits, undo_edit
from pit_tui.workspace.library import read_library
from pit_tui.workspace.user_questions import import_questions, queue_question, read_user_answers, save_correction


@pytest.fixture
def question(workspace, notes):
    """The first written question, which is about the shed's code."""
    add(workspace, notes / "shed.md")
    return write_questions(workspace)[0]


def get_answers(workspace):
    return {question.text: question.answer for question in read_current_questions(workspace)}


def rewrite_note(workspace, notes, old, new):
    add(workspace, write_file(notes / "shed.md", SHED.replace(old, new)))
    write_questions(workspace)
    return get_answers(workspace)


def test_a_reworded_question_follows_its_excerpt_until_its_fact_changes(workspace, notes, question):
    save_edits(workspace, Edit(old=question, new=question.replace(text="Shed code?")))
    assert next(iter(get_answers(workspace))) == "Shed code?"
    assert "Ida has" in rewrite_note(workspace, notes, "Olga", "Ida")["Shed code?"]
    assert "Shed code?" not in rewrite_note(workspace, notes, "4417", "9052")


def test_a_typed_answer_holds_for_every_wording_until_its_fact_changes(workspace, notes, question):
    save_edits(workspace, Edit(old=question, new=question.replace(answer="4417#"), every_wording=True))
    assert [(own.answer, own.excerpt) for own in read_user_answers(workspace)] == [("4417#", "")] * 2
    assert list(rewrite_note(workspace, notes, "Olga", "Ida").values()).count("4417#") == 2
    assert "4417#" not in rewrite_note(workspace, notes, "4417", "9052").values()


def test_a_rejection_and_an_addition_can_be_undone(workspace, question):
    initial = get_answers(workspace)
    save_edits(workspace, Edit(old=question), Edit(new=Question(text="Who?", answer="Olga")))
    assert get_answers(workspace).keys() ^ initial.keys() == {question.text, "Who?"}
    undo_edit(workspace)
    undo_edit(workspace)
    assert get_answers(workspace) == initial


def test_retraining_marks_the_wordings_of_one_fact_and_keeps_their_answers(workspace, question):
    save_edits(workspace, build_retrain_edit(question))
    assert [other.again for other in read_current_questions(workspace)] == [1, 1, 0, 0, 0, 0]
    assert read_user_answers(workspace) == []


@pytest.mark.parametrize(
    ("text", "expected_count"), [("what's the code of the shed", 2), ("What is the gate code?", 1)]
)
def test_a_correction_replaces_a_trained_answer_only_if_that_was_asked(workspace, question, text, expected_count):
    save_correction(workspace, text, question.answer, "9052")
    assert list(get_answers(workspace).values()).count("9052") == expected_count


def test_an_import_counts_what_it_stores(workspace, question):
    rows = [Question(text=f"Who teaches {name}?", answer="Olga") for name in ("C", "C++", "C#", "C")]
    with workspace.lock():
        assert import_questions(workspace, [*rows, Question(text=question.text, answer=question.answer)]) == 3


def test_a_queued_question_follows_its_excerpt_and_goes_with_its_document(workspace, notes, question):
    [excerpt] = build_excerpts(read_library(workspace)[0].document.passages)
    queue_question(workspace, "Who minds the key?", excerpt)
    assert get_answers(workspace)["Who minds the key?"] == excerpt.quotation
    assert "9052" in rewrite_note(workspace, notes, "4417", "9052")["Who minds the key?"]
    remove(workspace, notes / "shed.md")
    assert find_word(workspace.directory, "minds") == []
