"""The line under the panes: the running job's progress, and the library's name."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from pit_tui.common.formatting import format_duration, to_literal_text
from pit_tui.exam.formatting import format_headline
from pit_tui.schemas.events import Event, ExamCompleted, ExportCompleted, JobEnded, Note, Progress, StepCompleted

_PROGRESS_BAR_WIDTH = 16
_REFRESH_INTERVAL_SECONDS = 0.5


class LibraryLabel(Static):
    ALLOW_SELECT = False

    async def on_click(self) -> None:
        await self.app.run_action("choose_library")


class StatusBar(Horizontal):
    def __init__(self, library_name: str) -> None:
        super().__init__()
        self.library_name = library_name
        self.label = Static(id="status")
        self.result_text = ""
        self.is_paused = False
        self.pending_text: Text | None = None

    def compose(self) -> ComposeResult:
        yield self.label
        yield LibraryLabel(to_literal_text(f"{self.library_name} ▾"))

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_INTERVAL_SECONDS, self._flush_text)

    def handle_job_started(self) -> None:
        self.result_text = ""
        self.set_paused(False)

    def handle_event(self, event: Event) -> None:
        match event:
            case Progress():
                self._queue_progress(f"{event.task}: {event.done}/{event.total}", event.done, event.total)
            case StepCompleted():
                self._queue_progress(f"Training, {format_duration(event.seconds_left)} left", event.step, event.steps)
            case Note(warning=False):
                self._show_result(event.text)
            case ExamCompleted():
                self._show_result(format_headline(event.report))
            case ExportCompleted():
                self._show_result(f"Exported {event.path}")
            case JobEnded():
                texts = {"done": self.result_text, "stopped": "Stopped. Finished work is kept.", "failed": ""}
                self.show_text(texts[event.outcome])

    def set_paused(self, is_paused: bool) -> None:
        self.is_paused = is_paused
        self.show_text("Paused. The model stays in memory." if is_paused else "Working…")

    def show_text(self, text: str) -> None:
        self.pending_text = to_literal_text(text)
        self._flush_text()

    def _show_result(self, text: str) -> None:
        self.result_text = text
        self.show_text(text)

    def _queue_progress(self, text: str, done: int, total: int) -> None:
        """Progress events can arrive many times a second, so a timer renders only the latest."""
        if not self.is_paused:
            filled_width = _PROGRESS_BAR_WIDTH * done // max(1, total, done)
            self.pending_text = Text.assemble(
                ("━" * filled_width, self.app.current_theme.primary),
                ("─" * (_PROGRESS_BAR_WIDTH - filled_width), "dim"),
                " ",
                to_literal_text(text),
            )

    def _flush_text(self) -> None:
        if self.pending_text is not None:
            self.label.update(self.pending_text, layout=False)
            self.pending_text = None
