"""The questions that a user brings: imports, corrections of replies, and missed questions."""

from collections.abc import Sequence

from pit_tui.common.files import write_records
from pit_tui.common.text import get_stems, normalize_text
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.question import Excerpt, Question
from pit_tui.workspace.edits import build_document_index, read_current_questions, read_edits, save_edits
from pit_tui.workspace.library import read_library
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.questions.exchange import merge_questions
lazy from pit_tui.questions.routing import build_question


def read_imported_questions(workspace: Workspace) -> list[Question]:
    return workspace.read_records(workspace.imported_path, Question)


def import_questions(workspace: Workspace, questions: Sequence[Question]) -> int:
    """Store the new and the changed `questions`, and return their number. The caller holds the lock."""
    incoming = map(build_document_index(workspace).assign_document, questions)
    merged, count = merge_questions(read_imported_questions(workspace), read_current_questions(workspace), incoming)
    write_records(workspace.imported_path, merged)
    return count


def read_user_answers(workspace: Workspace) -> list[Question]:
    """Return the current questions whose answer the user typed or imported."""
    edits = read_edits(workspace)
    answers = {edit.new.answer for edit in edits if edit.new and (not edit.old or edit.old.answer != edit.new.answer)}
    answers |= {question.answer for question in read_imported_questions(workspace)}
    questions = read_current_questions(workspace) if answers else []
    return [question for question in questions if not question.excerpt and question.answer in answers]


def save_correction(workspace: Workspace, text: str, reply: str, answer: str) -> None:
    """Train the question `text` with `answer` from the next run on, where the model gave `reply`."""
    save_edits(workspace, *build_correction_edits(read_current_questions(workspace), text, reply, answer), reply=reply)


def build_correction_edits(questions: Sequence[Question], text: str, reply: str, answer: str) -> list[Edit]:
    """Return the new question, after an edit of each one that asks the same and is trained with `reply`."""
    stems = get_stems(text)
    contradicting = [
        question
        for question in questions
        if normalize_text(question.answer) == normalize_text(reply) != normalize_text(answer)
        and get_stems(question.text) == stems
    ]
    # An excerpt also answers questions about other facts, so only a short answer is replaced in every wording.
    edits = [
        Edit(old=question, new=question.replace(answer=answer), every_wording=not question.excerpt)
        for question in contradicting
    ]
    document = contradicting[0].document if contradicting else ""
    return [*edits, Edit(new=Question(text=text, answer=answer, document=document))]


def queue_question(workspace: Workspace, text: str, excerpt: Excerpt) -> None:
    """Train the question `text` with `excerpt` as its answer from the next run on."""
    owners = {passage.id: entry for entry in reversed(read_library(workspace)) for passage in entry.document.passages}
    question = build_question(excerpt, text, kind="")
    if entry := owners.get(excerpt.passage):
        question = question.replace(source=f"{entry.name}, {excerpt.location}", document=entry.id)
    save_edits(workspace, Edit(new=question))
