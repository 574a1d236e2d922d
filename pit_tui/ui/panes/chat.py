"""Step 5: a chat with the exported model, in which every reply is checked against the documents."""

from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Input

from pit_tui.schemas.chat import Message, build_user_messages
from pit_tui.schemas.events import Event, JobEnded, ReplyChunk, ReplyCompleted
from pit_tui.schemas.requests import ReplyRequest, Request
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.screens.dialogs import FormDialog, FormResult
from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import StepState
from pit_tui.ui.widgets.chat_turn import ChatTurn
from pit_tui.ui.widgets.checkbox import CompactCheckbox
from pit_tui.workspace.user_questions import queue_question, save_correction

_FLUSH_INTERVAL_SECONDS = 0.1


class ChatPane(Pane):
    TITLE = "Chat"
    BINDINGS: ClassVar = [
        Binding("f7", "queue_question", "Teach"),
        Binding("f8", "correct_answer", "Correct"),
        Binding("f9", "toggle_compare", "Compare", show=False),
        Binding("ctrl+o", "toggle_open_book", "Open book"),
        Binding("ctrl+n", "clear_chat", "New"),
        Binding("up", "recall_question(-1)", show=False),
        Binding("down", "recall_question(1)", show=False),
        Binding("pageup", "scroll_chat(-1)", show=False, priority=True),
        Binding("pagedown", "scroll_chat(1)", show=False, priority=True),
    ]

    def compose(self) -> ComposeResult:
        self.turns: list[ChatTurn] = []
        self.streaming_turn: ChatTurn | None = None
        self.input_history: list[str] = []
        self.history_index = 0
        self.transcript = VerticalScroll(id="transcript", classes="box")
        self.open_book_checkbox = CompactCheckbox("Open book", id="open-book")
        self.compare_checkbox = CompactCheckbox("Compare (F9)", id="compare")
        yield self.transcript
        yield Input(id="message")
        with Horizontal(classes="controls"):
            yield Button("Teach this", id="queue", compact=True)
            yield Button("Correct it", id="correct", compact=True)
            yield Button("New chat", id="clear", compact=True)
            yield self.open_book_checkbox
            yield self.compare_checkbox

    def on_mount(self) -> None:
        self.flush_timer = self.set_interval(_FLUSH_INTERVAL_SECONDS, self.flush_replies, pause=True)
        self.show_mode()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self.show_mode()

    @on(CompactCheckbox.Changed, "#open-book")
    def show_mode(self) -> None:
        is_open_book, snapshot = self.open_book_checkbox.value, self.snapshot
        self.transcript.border_title = (
            "Open book: the model is shown the best excerpts"
            if is_open_book
            else "Answered from memory, then checked against your documents"
        )
        knows_removed = snapshot and snapshot.knows_removed and not is_open_book
        self.transcript.border_subtitle = "This model still knows a removed document" if knows_removed else ""
        self.compare_checkbox.disabled = is_open_book
        placeholder = "Ask about your documents" if self._can_reply() else "Train a model first, or switch to open book"
        self.query_one(Input).placeholder = placeholder

    def _can_reply(self) -> bool:
        return self.open_book_checkbox.value or not self.snapshot or self.snapshot.status.current is not None

    def get_state(self, snapshot: Snapshot) -> StepState:
        return StepState("ready" if snapshot.status.current else "not yet")

    @on(Input.Submitted)
    def send_message(self, event: Input.Submitted) -> None:
        if not (text := event.value.strip()):
            return
        if not self._can_reply():
            self.notify("There is no model yet. Ctrl+R trains one; open book (Ctrl+O) needs none.")
            return
        is_open_book, messages = self.open_book_checkbox.value, list[Message]()
        for turn in self.turns:
            # An open-book reply holds document text, which must not reach a closed-book prompt.
            if turn.reply and (is_open_book or not turn.is_open_book):
                messages += [*build_user_messages(turn.question), Message(role="assistant", content=turn.reply)]
        request = ReplyRequest(
            workspace=self.workspace.directory,
            messages=(*messages, *build_user_messages(text)),
            compare=self.compare_checkbox.value and not is_open_book,
            open_book=is_open_book,
        )
        self.submit_request(request)

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        """The question stays in the input until its job starts, so that it is not lost if the app is busy."""
        if not is_origin or not isinstance(request, ReplyRequest):
            return
        if self.turns and self.turns[-1].attribution and not self.turns[-1].is_queued:
            self.turns[-1].show_footnote("")  # its key now applies to the new turn
        self.streaming_turn = turn = ChatTurn(request)
        self.turns.append(turn)
        self.input_history.append(turn.question)
        self.history_index = len(self.input_history)
        self.query_one(Input).clear()
        self.transcript.mount(turn)
        self.transcript.anchor()
        self.flush_timer.resume()

    def handle_event(self, event: Event) -> None:
        if not (turn := self.streaming_turn):
            return
        match event:
            case ReplyChunk():
                turn.replies[-1 if event.untrained else 0].text += event.text
            case ReplyCompleted():
                turn.show_attribution(event.attribution)
            case JobEnded():
                if not turn.attribution:
                    turn.show_footnote("Stopped, so not checked." if turn.reply else "No reply.")
                self.streaming_turn = None

    async def flush_replies(self) -> None:
        replies = [reply for turn in self.turns for reply in turn.replies]
        for reply in replies:
            await reply.flush_text()
        if not self.streaming_turn and all(reply.rendered_text == reply.text for reply in replies):
            self.flush_timer.pause()

    def _get_answered_turn(self) -> ChatTurn | None:
        if self.turns and self.turns[-1].reply:
            return self.turns[-1]
        self.notify("Ask something first.")
        return None

    @on(Button.Pressed, "#queue")
    def action_queue_question(self) -> None:
        if not (turn := self._get_answered_turn()) or turn.is_queued:
            return
        source = turn.attribution.best_match if turn.attribution else None
        if not source or not source.excerpt:
            self.notify("Nothing in your documents matches this question. F8 lets you type the answer.")
            return
        write = partial(queue_question, self.workspace, turn.question, source.excerpt)
        if self.apply_change(write, "Queued. Ctrl+R teaches it."):
            turn.is_queued = True
            turn.show_footnote(f"Queued for the next run, with the answer from {source.file}.")

    @on(Button.Pressed, "#correct")
    def action_correct_answer(self) -> None:
        if turn := self._get_answered_turn():
            dialog = FormDialog("Correct the answer", {"Question": turn.question, "The right answer": ""})
            self.app.push_screen(dialog, partial(self._save_correction, turn))

    def _save_correction(self, turn: ChatTurn, result: FormResult | None) -> None:
        if result:
            text, answer = result.values
            if self.apply_change(
                partial(save_correction, self.workspace, text, turn.reply, answer), "Saved. Ctrl+R teaches it."
            ):
                turn.is_queued = True
                turn.show_footnote(f"Corrected to: {answer}")

    def action_toggle_compare(self) -> None:
        self.compare_checkbox.toggle()

    def action_toggle_open_book(self) -> None:
        self.open_book_checkbox.toggle()

    def action_recall_question(self, offset: int) -> None:
        index = self.history_index + offset
        if 0 <= index <= len(self.input_history):
            field, self.history_index = self.query_one(Input), index
            field.value = [*self.input_history, ""][index]
            field.cursor_position = len(field.value)

    def action_scroll_chat(self, page_count: int) -> None:
        self.transcript.scroll_relative(y=page_count * self.transcript.size.height, animate=False)

    @on(Button.Pressed, "#clear")
    async def action_clear_chat(self) -> None:
        if self.streaming_turn:
            await self.app.run_action("stop_job")
        self.turns, self.streaming_turn = [], None
        self.transcript.remove_children()
        self.focus_default()
