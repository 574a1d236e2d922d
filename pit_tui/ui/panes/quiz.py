"""Step 4: the closed-book exam's results, and the user's own test questions."""

from functools import partial
from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, VerticalScroll
from textual.widgets import Button, Input, Static

from pit_tui.common.formatting import format_count, to_literal_text
from pit_tui.exam.assessment import find_failures
from pit_tui.exam.formatting import format_document_rows, format_headline, format_score_rows
from pit_tui.exam.metrics import contains_answer
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.events import Event, ReplyCompleted
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Answer, Report
from pit_tui.schemas.requests import ReplyRequest, Request, TrainRequest
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.screens.dialogs import ConfirmDialog
from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import Severity, StepState
from pit_tui.ui.widgets.row_table import Cell, Column, RowTable
from pit_tui.workspace.edits import build_retrain_edit, save_edits
from pit_tui.workspace.runs import Run, open_run

_EMPTY_TEXT = "After training, the model answers questions that it did not study, from memory."
_OWN_SOURCE, _UNANSWERABLE_SOURCE = "your own question", "not in your documents"
_GRADE_SEVERITIES: dict[str, Severity] = {"good": "success", "failed": "error"}
_SUPPORT_LABELS = {"quoted": "a quotation", "unsupported": "not in your documents", "declined": "no answer"}
_MAX_DOCUMENT_ROWS = 100
_MAX_BASE_REPLY_CHARACTERS = 150


def _format_row(answer: Answer) -> tuple[Cell, str]:
    suffix = "*" if answer.overruled else ""
    if answer.right_after:
        return Cell(f"✓{suffix}", "success"), answer.question
    return Cell(f"✗{suffix}", "error") if answer.expected or answer.overruled else Cell("?"), answer.question


def _build_score_table(report: Report) -> Table:
    table = Table("", "Before", "After", box=None, padding=(0, 1, 0, 0), header_style="dim")
    document_rows = format_document_rows(report)[:_MAX_DOCUMENT_ROWS]
    for name, before, after in (*format_score_rows(report), ("", "", ""), *document_rows):
        table.add_row(to_literal_text(name), before, Text(after, "bold"))
    return table


def _build_details_table(answer: Answer) -> Table:
    reply = to_literal_text(answer.after.strip())
    if answer.support:
        reply.append(f" ({_SUPPORT_LABELS[answer.support]})", "red" if answer.support == "unsupported" else "dim")
    rows = {
        "Question": to_literal_text(answer.question, "bold"),
        "It said": reply,
        "Expected": to_literal_text(answer.expected),
        "Untrained": to_literal_text(" ".join(answer.before[:_MAX_BASE_REPLY_CHARACTERS].split()), "dim"),
    }
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", min_width=9, no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows.items():
        if text:
            table.add_row(label, text)
    return table


def _build_answer(question: str, expected: str, source: str, reply: str) -> Answer:
    """Return a row for a question that is not part of the exam."""
    is_correct = bool(expected) and contains_answer(reply, [expected])
    return Answer(
        question=question,
        expected=expected,
        source=source,
        before="",
        after=reply,
        right_before=False,
        right_after=is_correct,
    )


def _toggle_stored_mark(run: Run, question: str) -> None:
    if report := run.report:
        answers = tuple(answer.toggle_correct() if answer.question == question else answer for answer in report.answers)
        run.save_report(report.replace(answers=answers))


class QuizPane(Pane):
    TITLE = "Quiz"
    BINDINGS: ClassVar = [
        ("m", "app.show_pane('Practice')", "Quiz me"),
        ("o", "toggle_mark", "Overrule"),
        ("t", "retrain_misses", "Teach again"),
    ]

    def compose(self) -> ComposeResult:
        self.report: Report | None = None
        self.own_answers: list[Answer] = []
        self.pending_question: tuple[str, str] | None = None
        """The user's question that the model is answering, and the expected answer."""
        self.table = RowTable((Column("", 3), Column("Question", fraction=1)), _format_row, "answers")
        yield Static(_EMPTY_TEXT, id="headline")
        with Container(id="results"):
            with VerticalScroll(id="report", classes="box") as box:
                box.border_title = "Whole replies, marked"
                box.border_subtitle = "Train's accuracy is only a quick check"
                yield Static(id="scores")
            yield self.table
            with VerticalScroll(classes="box details"):
                yield Static(id="answer-details")
        with Horizontal(classes="controls"):
            yield Input(placeholder="A question of your own", id="own-question", compact=True)
            yield Input(placeholder="The answer you expect", id="expected", compact=True)
            yield Button("Teach again", id="retrain", compact=True)
            yield Button("Quiz me", compact=True, action="app.show_pane('Practice')")

    def show_snapshot(self, snapshot: Snapshot) -> None:
        report = snapshot.report
        if not (report and self.report and report.run == self.report.run):
            self.own_answers, self.table.cursor_index = [], 0
        self.report = report
        headline = to_literal_text(format_headline(report), "bold") if report else Text(_EMPTY_TEXT)
        # The hint under the step bar explains a poor or unexamined run.
        for failure in find_failures(report) if report else ():
            headline.append_text(to_literal_text(f" {failure}", "not bold yellow"))
        self.query_one("#headline", Static).update(headline)
        self.query_one("#scores", Static).update(_build_score_table(report) if report else "")
        self._show_answers()

    def _show_answers(self, cursor_index: int | None = None) -> None:
        answers = list(self.report.answers) if self.report else []
        for item in self.report.unanswerable if self.report else ():
            if not item.declined:
                answers.append(_build_answer(item.question, "I don't know.", _UNANSWERABLE_SOURCE, item.reply))
        # Sorted by the automatic mark, so that a row keeps its index when it is overruled.
        answers.sort(key=lambda answer: answer.right_after != answer.overruled)
        self.table.set_items([*self.own_answers, *answers], cursor_index)
        self.table.border_title = "Misses first"
        self.table.border_subtitle = "* marked by you" if any(row.overruled for row in self.table.items) else ""

    def get_state(self, snapshot: Snapshot) -> StepState:
        if not snapshot.report:
            return StepState("not yet")
        answers = snapshot.report.answers
        text = f"{sum(answer.right_after for answer in answers)} of {len(answers)}"
        if any(answer.overruled for answer in answers):
            text += "*"
        return StepState(text, _GRADE_SEVERITIES.get(snapshot.grade or "", "warning"))

    def _find_question(self, text: str) -> Question | None:
        questions = self.snapshot.questions if self.snapshot else ()
        return next((question for question in questions if question.text == text), None)

    @on(RowTable.Highlighted)
    def show_details(self) -> None:
        answer, box = self.table.highlighted_item, self.query_one(".details")
        self.query_one("#answer-details", Static).update(_build_details_table(answer) if answer else "")
        box.border_title = to_literal_text(answer.source if answer else "")
        box.border_subtitle = "Marked by you" if answer and answer.overruled else ""

    @on(Input.Submitted)
    def ask_own_question(self) -> None:
        if text := self.query_one("#own-question", Input).value.strip():
            messages = tuple(build_user_messages(text))
            self.submit_request(ReplyRequest(workspace=self.workspace.directory, messages=messages))

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        self.pending_question = None
        if is_origin and isinstance(request, ReplyRequest):
            self.pending_question = request.messages[-1].content, self.query_one("#expected", Input).value.strip()

    def handle_event(self, event: Event) -> None:
        if self.pending_question and isinstance(event, ReplyCompleted):
            text, expected = self.pending_question
            if not expected and (question := self._find_question(text)):
                expected = question.answer
            answer = _build_answer(text, expected, _OWN_SOURCE, event.reply)
            self.own_answers.insert(0, answer.replace(support=event.attribution.support))
            for field in self.query(Input):
                field.clear()
            self._show_answers(0)

    def action_toggle_mark(self) -> None:
        if not (answer := self.table.highlighted_item) or not self.report:
            return
        if answer.source == _OWN_SOURCE:
            self.own_answers[self.table.cursor_index] = answer.toggle_correct()
            self._show_answers()
        elif answer.source != _UNANSWERABLE_SOURCE:
            run = open_run(self.workspace, self.report.run)
            self.apply_change(partial(_toggle_stored_mark, run, answer.question), "The mark is changed.")

    @on(Button.Pressed, "#retrain")
    def action_retrain_misses(self) -> None:
        edits = []
        for answer in self.table.items:
            if answer.right_after or not answer.expected:
                continue
            if answer.source == _OWN_SOURCE:
                edits.append(Edit(new=Question(text=answer.question, answer=answer.expected)))
            elif question := self._find_question(answer.question):
                edits.append(build_retrain_edit(question))

        def retrain_misses(is_confirmed: bool | None) -> None:
            write = partial(save_edits, self.workspace, *edits)
            if is_confirmed and self.apply_change(write, "They are taught in the next run."):
                self.submit_request(TrainRequest(workspace=self.workspace.directory))

        if edits:
            prompt = f"Train again on {format_count(len(edits), 'missed answer')}?"
            self.app.push_screen(ConfirmDialog(prompt, "Train"), retrain_misses)
        else:
            self.notify("Nothing was missed.")
