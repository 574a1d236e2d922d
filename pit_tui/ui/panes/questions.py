"""Step 2: the questions and their answers."""

from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, VerticalScroll
from textual.widgets import Button, Input, Static

from pit_tui.common.formatting import format_count, to_literal_text
from pit_tui.schemas.document import Passage
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.events import Event, QuestionsGenerated
from pit_tui.schemas.question import Question
from pit_tui.schemas.requests import QuestionsRequest
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.screens.dialogs import FormDialog, FormResult
from pit_tui.ui.snapshot import Snapshot, build_search_text
from pit_tui.ui.step_state import StepState
from pit_tui.ui.widgets.row_table import Column, RowTable
from pit_tui.workspace.edits import read_edits, save_edits, undo_edit

_EMPTY_TEXT = "A local model writes questions about your documents. Each answer is a quotation, word for word."
_COLUMNS = (Column("For", 7), Column("Question", fraction=0.55), Column("Answer", fraction=0.45))
_SPLIT_LABELS = {"train": "study", "check": "check", "exam": "quiz"}
_SPLIT_DESCRIPTIONS = {
    "train": "The model studies this one",
    "check": "Set aside to check progress",
    "exam": "Set aside for the quiz",
}


def _format_row(question: Question) -> tuple[str, str, str]:
    """A quotation starts with its heading, so the sentence that was asked about is the better summary."""
    is_evidence_current = question.evidence and question.evidence in question.answer
    return _SPLIT_LABELS[question.split], question.text, question.evidence if is_evidence_current else question.answer


def _format_details(question: Question, passage: Passage | None) -> Text:
    answer = to_literal_text(question.answer)
    if question.evidence:
        answer.highlight_words([question.evidence], "underline")
    lines = [to_literal_text(question.text, "bold"), answer]
    if passage and not question.excerpt:  # a short answer, shown in its context
        context = to_literal_text(passage.text, "dim")
        context.highlight_words([question.answer], "not dim underline", case_sensitive=False)
        lines.append(context)
    return Text("\n").join(lines)


class QuestionsPane(Pane):
    TITLE = "Questions"
    BINDINGS: ClassVar = [
        ("slash", "focus_search", "Search"),
        ("e", "edit_question", "Edit"),
        ("r,delete", "reject_question", "Reject"),
        ("a", "add_question", "Add"),
        ("u", "undo_edit", "Undo"),
    ]

    def compose(self) -> ComposeResult:
        self.questions: list[Question] = []
        self.search_texts: list[str] = []
        self.table = RowTable(_COLUMNS, _format_row, "questions")
        with Horizontal(classes="controls"):
            yield Button("Write questions", id="write", variant="primary", compact=True)
            yield Input(placeholder="Search", compact=True)
            yield Button("Import", id="import", compact=True)
            yield Button("Export", id="export", compact=True)
        with Container(classes="split"):
            yield self.table
            with VerticalScroll(classes="box details"):
                yield Static(_EMPTY_TEXT, id="question-details")

    def focus_default(self) -> None:
        if self.questions:
            self.table.focus()
        else:
            super().focus_default()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self.questions, self.search_texts = list(snapshot.questions), list(snapshot.search_texts)
        self.filter_questions()

    def handle_event(self, event: Event) -> None:
        if isinstance(event, QuestionsGenerated):
            self.questions += event.questions
            self.search_texts += map(build_search_text, event.questions)
            self.filter_questions()

    def get_state(self, snapshot: Snapshot) -> StepState:
        return StepState(f"{len(snapshot.questions):,}", "success") if snapshot.questions else StepState("none yet")

    @on(Input.Changed)
    def filter_questions(self, event: Input.Changed | None = None) -> None:
        query = self.query_one(Input).value.casefold().strip()
        matches = [question for question, text in zip(self.questions, self.search_texts, strict=True) if query in text]
        self.table.set_items(matches, 0 if event else None)
        title = format_count(len(matches), "question")
        self.table.border_title = f"{title} of {len(self.questions):,}" if query else title

    @on(Input.Submitted)
    def focus_table(self) -> None:
        self.table.focus()

    def action_focus_search(self) -> None:
        self.query_one(Input).focus()

    @on(RowTable.Highlighted)
    def show_details(self) -> None:
        label, box = self.query_one("#question-details", Static), self.query_one(".details")
        if question := self.table.highlighted_item:
            passage = self.snapshot.passages.get(question.passage) if self.snapshot else None
            label.update(_format_details(question, passage))
            box.border_title = to_literal_text(question.source or "Your own question")
            box.border_subtitle = _SPLIT_DESCRIPTIONS[question.split]
        else:
            label.update("No question matches." if self.questions else _EMPTY_TEXT)
            box.border_title = box.border_subtitle = ""

    @on(Button.Pressed, "#write")
    def action_generate_questions(self) -> None:
        self.submit_request(QuestionsRequest(workspace=self.workspace.directory))

    @on(Button.Pressed, "#import")
    def action_import_questions(self) -> None:
        def import_questions(result: FormResult | None) -> None:
            if result:
                path = Path(result.values[0])
                self.submit_request(QuestionsRequest(workspace=self.workspace.directory, questions_path=path))

        heading = "Import questions: a table with the columns question and answer"
        self.app.push_screen(FormDialog(heading, {"File": ""}, submit_label="Import"), import_questions)

    @on(Button.Pressed, "#export")
    def action_export_questions(self) -> None:
        def export_questions(result: FormResult | None) -> None:
            if result:
                path = Path(result.values[0])
                self.submit_request(QuestionsRequest(workspace=self.workspace.directory, output_path=path))

        heading = "Export the questions as .csv, .jsonl or .parquet"
        self.app.push_screen(FormDialog(heading, {"File": "questions.csv"}, submit_label="Export"), export_questions)

    @on(RowTable.Selected)
    def action_edit_question(self) -> None:
        if question := self.table.highlighted_item:
            fields = {"Question": question.text, "Answer": question.answer}
            dialog = FormDialog("Edit the question", fields, "Change this answer in every question that has it")
            self.app.push_screen(dialog, partial(self._save_question, question))

    def action_add_question(self) -> None:
        dialog = FormDialog("Add a question", {"Question": "", "Answer": ""})
        self.app.push_screen(dialog, partial(self._save_question, None))

    def _save_question(self, old: Question | None, result: FormResult | None) -> None:
        if result:
            text, answer = result.values
            new = old.replace(text=text, answer=answer) if old else Question(text=text, answer=answer)
            edit = Edit(old=old, new=new, every_wording=result.is_option_checked)
            self.apply_change(partial(save_edits, self.workspace, edit), "Saved. U undoes it.")

    def action_reject_question(self) -> None:
        rejected = self.table.highlighted_item
        if rejected and self.apply_change(
            partial(save_edits, self.workspace, Edit(old=rejected)), "Rejected. U undoes it."
        ):
            # Removed before the snapshot reloads, so that a repeated key press rejects the next row.
            self.table.set_items([question for question in self.table.items if question is not rejected])

    def action_undo_edit(self) -> None:
        if read_edits(self.workspace):
            self.apply_change(partial(undo_edit, self.workspace), "The last change is undone.")
        else:
            self.notify("There is nothing to undo.")
