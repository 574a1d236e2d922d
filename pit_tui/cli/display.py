"""Displaying a job's events on stderr: live on a terminal, as occasional lines in a log."""

import time
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from pit_tui.cli.output import print_text
from pit_tui.common.formatting import format_duration, to_literal_text
from pit_tui.pipeline.formatting import format_estimate
from pit_tui.schemas.events import (
    CostEstimated,
    Event,
    Note,
    Progress,
    QuestionsGenerated,
    StageStarted,
    StepCompleted,
    ValidationCompleted,
)

LOG_INTERVAL_SECONDS = 15


class ProgressDisplay:
    """On a terminal, the estimate stays below the progress bar until the first step reports a measured time left."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._live: Live | None = None
        self._estimate = ""
        self._progress: Progress | None = None
        self._detail = ""
        self._validation_detail = ""
        self._next_log_time = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def handle_event(self, event: Event) -> None:
        match event:
            case Progress():
                self._update_progress(event, "")
            case StepCompleted():
                self._estimate = ""
                detail = f"{format_duration(event.seconds_left)} left, loss {event.loss:.2f}{self._validation_detail}"
                self._update_progress(Progress(task="Training", done=event.step, total=event.steps), detail)
            case ValidationCompleted(accuracy=None):
                self._validation_detail = f", perplexity {event.perplexity:.2f}"
            case ValidationCompleted():
                self._validation_detail = f", validation {event.accuracy:.0f}%"
            case CostEstimated() if self._console.is_terminal:
                self._estimate = format_estimate(event)
                self._render()
            case CostEstimated():
                self._print_line(f"  {format_estimate(event)}")
            case StageStarted():
                if event.stage in ("exam", "export"):
                    self._estimate = ""
                self._print_line(event.stage.capitalize(), "bold")
            case Note():
                self._print_line(f"  {event.text}", "yellow" if event.warning else "")
            case QuestionsGenerated():
                pass
            case _:  # the caller may print this event
                self._finish_task()

    def clear(self) -> None:
        """Release the terminal. The next event takes it again."""
        self._estimate = ""
        self._finish_task()

    def _print_line(self, text: str, style: str = "") -> None:
        self._finish_task()
        print_text(text, style, self._console)

    def _update_progress(self, progress: Progress, detail: str) -> None:
        if self._progress and self._progress.task != progress.task:
            self._finish_task()
        self._progress, self._detail = progress, detail
        if self._console.is_terminal:
            self._render()
        elif progress.done == progress.total or time.monotonic() >= self._next_log_time:
            print_text(f"  {progress.task}: {progress.done}/{progress.total} {detail}".rstrip(), "", self._console)
            self._next_log_time = time.monotonic() + LOG_INTERVAL_SECONDS

    def _finish_task(self) -> None:
        """Move the current progress bar from the live region to the scrollback."""
        progress, self._progress, self._next_log_time = self._progress, None, 0.0
        self._render()
        if progress and self._console.is_terminal:
            self._console.print(self._build_bar(progress))

    def _render(self) -> None:
        rows = [self._build_bar(self._progress)] if self._progress else []
        group = Group(*rows, *([to_literal_text(f"  {self._estimate}")] if self._estimate else []))
        if self._live:
            self._live.update(group)
            if not group.renderables:
                self._live.stop()
                self._live = None
        elif group.renderables and self._console.is_terminal:
            self._live = Live(group, console=self._console, transient=True, redirect_stdout=False)
            self._live.start(refresh=True)

    def _build_bar(self, progress: Progress) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(
            to_literal_text(f"  {progress.task}"),
            ProgressBar(total=progress.total, completed=progress.done, width=16),
            to_literal_text(f"{progress.done}/{progress.total} {self._detail}".rstrip()),
        )
        return row
