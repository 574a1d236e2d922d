"""The Quiz step's second pane, in which the user answers the questions."""

from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Input, Static

from pit_tui.common.errors import PitError
from pit_tui.common.formatting import to_literal_text
from pit_tui.exam.formatting import format_source
from pit_tui.exam.metrics import contains_answer
from pit_tui.pipeline.practice import PracticeSession, suggest_correct
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.events import Event, JobEnded, ReplyChunk, ReplyCompleted
from pit_tui.schemas.question import Question
from pit_tui.schemas.requests import ReplyRequest, Request
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.panes.quiz import QuizPane
from pit_tui.ui.snapshot import Snapshot


class PracticePane(Pane):
    TITLE = "Practice"
    BINDINGS: ClassVar = [
        ("y", "record_answer(True)", "I knew it"),
        ("n", "record_answer(False)", "I missed it"),
        ("escape", "app.show_pane('Quiz')", "Back"),
    ]

    @property
    def step(self) -> str:
        return QuizPane.TITLE

    def compose(self) -> ComposeResult:
        self.session: PracticeSession | None = None
        self.session_questions: list[Question] | None = None
        self.question: Question | None = None
        self.is_revealed = self.is_reply_due = False
        self.reply: str | None = None
        """The model's reply so far, while a job generates it for the visible question."""
        yield Static(id="practice-question", classes="box")
        yield Input(placeholder="Your answer, from memory, then Enter. Enter alone gives up", id="typed-answer")
        with Horizontal(id="comparison"):
            for title, name in (("The model's answer", "model-answer"), ("The source", "source")):
                with VerticalScroll(classes="box", can_focus=False) as box:
                    box.border_title = title
                    yield Static(id=name)
        with Horizontal(classes="controls", id="marks"):
            yield Button("I knew it", id="correct", compact=True)
            yield Button("I missed it", id="incorrect", compact=True)
            yield Static(id="suggestion", classes="line muted")

    def focus_default(self) -> None:
        self.query_one("#correct" if self.is_revealed else "#typed-answer").focus()

    def on_show(self) -> None:
        if self.snapshot:
            self.show_snapshot(self.snapshot)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        if not self.display or snapshot.questions == self.session_questions:
            return
        self.session_questions = snapshot.questions
        if snapshot.questions:
            self._show_question(None, "Choosing a question…")
            self._load_session()
        else:
            self._show_question(None, "There are no questions yet. Write some on the Questions step (F2).")

    @work(thread=True, exclusive=True, group="practice")
    def _load_session(self) -> None:
        try:
            self.session = PracticeSession(self.workspace)
        except (PitError, OSError) as error:
            self.call_later(self._show_question, None, str(error))
        else:
            self.call_later(self._show_question, self.session.select_question())

    def _show_question(self, question: Question | None, fallback_text: str = "") -> None:
        self.question, self.reply, self.is_revealed, self.is_reply_due = question, None, False, False
        label = self.query_one("#practice-question", Static)
        label.update(to_literal_text(question.text, "bold") if question else to_literal_text(fallback_text))
        label.border_title, label.border_subtitle = "Your turn", ""
        if question and self.session:
            due_count, learned_count, total_count = self.session.count_progress()
            label.border_subtitle = f"{learned_count} of {total_count} learned · {due_count} due"
        for name in ("#model-answer", "#source"):
            self.query_one(name, Static).update(Text("Hidden until you answer.", "dim"))
        self.query_one("#marks").visible = False
        field = self.query_one(Input)
        field.clear()
        if self.display:
            field.focus()
        self.refresh_bindings()

    @on(Input.Submitted)
    def reveal_answer(self, event: Input.Submitted) -> None:
        if not self.question or not self.session:
            return
        if not self.is_revealed:
            self.is_revealed = True
            self.is_reply_due = bool(self.snapshot and self.snapshot.status.current)
            self.query_one("#source", Static).update(format_source(self.session.get_source(self.question)))
            self._show_reply(Text("…" if self.is_reply_due else "No model is trained yet.", "dim"))
            self._request_reply()
        is_correct = suggest_correct(self.question, event.value)
        suggestion = "That looks right." if is_correct else "That looks like a miss."
        self.query_one("#suggestion", Static).update(f"{suggestion} Enter agrees.")
        self.query_one("#marks").visible = True
        self.query_one("#correct" if is_correct else "#incorrect").focus()
        self.refresh_bindings()

    def _request_reply(self) -> None:
        """Ask the model the visible question. While another job runs, this waits for its `JobEnded`."""
        if self.is_reply_due and self.question:
            if self.is_job_running:
                self._show_reply(Text("The model is busy with another job.", "dim"))
            else:
                messages = tuple(build_user_messages(self.question.text))
                self.submit_request(ReplyRequest(workspace=self.workspace.directory, messages=messages))

    def _show_reply(self, text: Text) -> None:
        self.query_one("#model-answer", Static).update(text)

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        if is_origin and self.is_reply_due:
            self.reply, self.is_reply_due = "", False

    def handle_event(self, event: Event) -> None:
        match event:
            case ReplyChunk() if self.reply is not None:
                self.reply += event.text
                self._show_reply(to_literal_text(self.reply))
            case ReplyCompleted() if self.reply is not None:
                is_correct = self.question and contains_answer(event.reply, self.question.accepted_answers)
                mark = (
                    Text("✓ Agrees with the source", "green")
                    if is_correct
                    else Text("✗ Not what the source says", "red")
                )
                self._show_reply(Text("\n").join([mark, to_literal_text(event.reply.strip())]))
            case JobEnded():
                if self.reply == "":
                    self._show_reply(Text("No reply.", "dim"))
                self.reply = None
                self._request_reply()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "record_answer" or self.is_revealed

    @on(Button.Pressed)
    def record_pressed_mark(self, event: Button.Pressed) -> None:
        self.action_record_answer(event.button.id == "correct")

    def action_record_answer(self, is_correct: bool) -> None:
        if self.is_revealed and self.question and self.session:
            try:
                self.session.record_answer(self.question, is_correct)
            except (PitError, OSError) as error:
                self.post_message(self.Failed(self, error))
            self._show_question(self.session.select_question())
