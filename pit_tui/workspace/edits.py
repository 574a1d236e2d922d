"""A user's changes to the questions. They are stored apart, so that they survive regeneration and can be undone."""

from collections.abc import Sequence

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_records
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.library import Entry, collect_passages
from pit_tui.schemas.question import Question
from pit_tui.workspace.document_index import DocumentIndex
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import find_current_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.common.text import contains_phrase, normalize_text

_EXCERPT_FIELDS = ("answer", "excerpt", "passage", "source", "document")


def read_edits(workspace: Workspace) -> list[Edit]:
    return workspace.read_records(workspace.edits_path, Edit)


def save_edits(workspace: Workspace, *edits: Edit, reply: str = "") -> None:
    """Append `edits`, each tied to its document. `reply` is the model's reply that they correct, if any."""
    if not workspace.library_path.exists():
        raise PitError("There are no documents in this workspace.", "Add one before you add questions.")
    with workspace.lock_edits():
        index, prepared = build_document_index(workspace), []
        for edit in edits:
            old, new = edit.old and index.assign_document(edit.old), edit.new
            if old and new:
                new = _with_own_answer(new, new.answer) if new.answer != old.answer else new
                new = new.replace(document=old.document, kind=old.kind if new.text == old.text else "")
            prepared.append(edit.replace(old=old, new=new and index.assign_document(new, reply)))
        write_records(workspace.edits_path, [*read_edits(workspace), *prepared])


def undo_edit(workspace: Workspace) -> None:
    with workspace.lock_edits():
        write_records(workspace.edits_path, read_edits(workspace)[:-1])


def build_retrain_edit(question: Question) -> Edit:
    return Edit(old=question, new=question.replace(again=question.again + 1), every_wording=True)


def build_document_index(workspace: Workspace) -> DocumentIndex:
    run = find_current_run(workspace)
    return DocumentIndex(read_library(workspace, include_empty=True), run.questions if run else ())


def read_current_questions(workspace: Workspace) -> list[Question]:
    """Return the written and the imported questions, with the user's edits applied."""
    questions, edits = workspace.read_records(workspace.questions_path, Question), read_edits(workspace)
    return apply_edits(questions, edits, read_library(workspace)) if edits else questions


def count_questions(workspace: Workspace) -> int:
    if workspace.edits_path.exists():
        return len(read_current_questions(workspace))
    return workspace.questions_path.read_bytes().count(b"\n") if workspace.questions_path.exists() else 0


def apply_edits(questions: Sequence[Question], edits: Sequence[Edit], entries: Sequence[Entry]) -> list[Question]:
    """Apply `edits` in order. A change to a question lapses once its document no longer states the fact."""
    library = _LibraryState(entries, questions)
    edited = {normalize_text(question.text): question for question in questions}
    for edit in edits:
        old, new = edit.old, edit.new and library.update_question(edit.new)
        if edit.new and not new:
            continue
        if old and new:
            current = edited.get(normalize_text(old.text))
            if not (current and current.answer == old.answer) and not library.states_fact(old):
                continue
            for key, question in edited.items() if edit.every_wording else ():
                if _is_same_fact(question, old):
                    question = question if new.excerpt else _with_own_answer(question, new.answer)
                    edited[key] = question.replace(again=new.again)
        if new:
            edited = _replace_question(edited, old, new)
        elif old:
            edited.pop(normalize_text(old.text), None)
    return list(edited.values())


def _replace_question(questions: dict[str, Question], old: Question | None, new: Question) -> dict[str, Question]:
    """Put `new` at the position of `old`, so that an edited row stays in place in the app."""
    new_key = normalize_text(new.text)
    if old and (old_key := normalize_text(old.text)) != new_key and old_key in questions:
        questions = {new_key if key == old_key else key: question for key, question in questions.items()}
    questions[new_key] = new
    return questions


def _with_own_answer(question: Question, answer: str) -> Question:
    return question.replace(answer=answer, excerpt="", alternatives=())


def _is_same_fact(question: Question, other: Question) -> bool:
    if other.evidence:
        return (question.document, question.evidence) == (other.document, other.evidence)
    return bool(other.passage) and (question.passage, question.answer) == (other.passage, other.answer)


class _LibraryState:
    """What the documents state now, which may differ from what they stated when an edit was made."""

    def __init__(self, entries: Sequence[Entry], questions: Sequence[Question]) -> None:
        self._entries = {entry.id: entry for entry in entries}
        self._passage_ids = {passage.id for passage in collect_passages(entries)}
        quoting = [question for question in questions if question.excerpt]
        self._questioned_passage_ids = {question.passage for question in quoting}
        self._by_excerpt = {question.excerpt: question for question in quoting}
        self._by_evidence = {
            (question.document, question.evidence): question for question in quoting if question.evidence
        }

    def states_fact(self, question: Question) -> bool:
        if question.passage in self._passage_ids or question.excerpt in self._by_excerpt:
            return True
        entry = self._entries.get(question.document)
        passages = entry.document.passages if entry else ()
        return any(contains_phrase(passage.text, question.evidence) for passage in passages)

    def update_question(self, question: Question) -> Question | None:
        """Return `question` with the current text of the excerpt that answers it, or None if that excerpt is gone."""
        has_passage = question.passage in self._passage_ids
        if not question.excerpt:
            return question if has_passage else question.replace(passage="")
        current = self._by_excerpt.get(question.excerpt) or self._by_evidence.get(
            (question.document, question.evidence)
        )
        if current:
            return question.replace(**{name: getattr(current, name) for name in _EXCERPT_FIELDS})
        return question if has_passage and question.passage not in self._questioned_passage_ids else None
