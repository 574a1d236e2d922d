"""Running a job in the worker process while its progress is displayed."""

import signal
import sys
from collections.abc import Sequence
from threading import Thread
from typing import Self

from rich.prompt import Confirm

from pit_tui.cli.display import ProgressDisplay
from pit_tui.cli.output import print_text, stderr_console
from pit_tui.common.errors import PitError
from pit_tui.common.formatting import sanitize_text
from pit_tui.pipeline.formatting import format_estimate
from pit_tui.schemas.events import (
    CostEstimated,
    Event,
    JobEnded,
    Progress,
    QuestionsGenerated,
    ReplyChunk,
    StepCompleted,
    ValidationCompleted,
)
from pit_tui.schemas.requests import Request, TrainRequest
from pit_tui.worker.client import Worker


class JobFailedError(PitError):
    """A job's failure, with the result events that preceded it."""

    def __init__(self, cause: str, remedy: str, events: Sequence[Event]) -> None:
        super().__init__(cause, remedy)
        self.events = events


class Session:
    """Runs jobs in one worker. Ctrl-C asks the job to save and stop; a second one kills the worker."""

    def __init__(self, device: str | None = None) -> None:
        self.worker = Worker(device)
        self._saves_on_stop = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.worker.close()
        except KeyboardInterrupt:
            self.worker.kill()
            raise

    def run(self, request: Request, echo: bool = False) -> list[Event]:
        """Return the events that carry results. With `echo`, print a reply as it is generated.

        Raises `JobFailedError` if the job fails, and `KeyboardInterrupt` if it is stopped.
        """
        self._saves_on_stop = isinstance(request, TrainRequest)
        previous_handler = signal.signal(signal.SIGINT, self._handle_interrupt)
        results: list[Event] = []
        try:
            with ProgressDisplay(stderr_console) as display:
                for event in self.worker.run(request):
                    if request.needs_confirmation(event):
                        assert isinstance(event, CostEstimated)
                        display.clear()
                        self._confirm_long_job(event)
                    display.handle_event(event)
                    if echo and isinstance(event, ReplyChunk):
                        print(sanitize_text(event.text), end="", flush=True)
                    if not isinstance(event, Progress | StepCompleted | ValidationCompleted | QuestionsGenerated):
                        results.append(event)
        finally:
            signal.signal(signal.SIGINT, previous_handler)
        match results[-1]:
            case JobEnded(outcome="stopped"):
                print_text("\nStopped." if echo else "Stopped. Run the same command to resume.", console=stderr_console)
                raise KeyboardInterrupt
            case JobEnded(outcome="failed", cause=cause, remedy=remedy):
                raise JobFailedError(cause, remedy, results)
        return results

    def _confirm_long_job(self, estimate: CostEstimated) -> None:
        """Resume the paused worker if the user agrees, and raise `PitError` otherwise."""
        print_text(f"  {format_estimate(estimate)}", "yellow", stderr_console)
        job_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            is_confirmed = Confirm.ask("  Start it?", console=stderr_console, default=False)
        except EOFError:
            is_confirmed = False
        finally:
            signal.signal(signal.SIGINT, job_handler)
        if not is_confirmed:
            remedy = "Shorten it with --max-minutes N, `--recipe quick` or fewer documents."
            raise PitError("The job was not started.", remedy)
        self.worker.pause(False)

    def _handle_interrupt(self, *_: object) -> None:
        self.worker.stop()
        signal.signal(signal.SIGINT, lambda *_: self.worker.kill())
        if self._saves_on_stop:
            # In a thread, since this handler may have interrupted Rich, which is thread-safe but not reentrant.
            Thread(target=print_text, args=("  Saving. Ctrl-C again stops at once.", "dim", stderr_console)).start()


def is_interactive() -> bool:
    """Return whether a prompt on stderr can be seen and answered."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def run_request(request: Request, device: str | None = None) -> list[Event]:
    """Run one request in a new worker, and return the events that carry results."""
    with Session(device) as session:
        return session.run(request)


def select_events[E: Event](event_type: type[E], events: Sequence[Event]) -> list[E]:
    return [event for event in events if isinstance(event, event_type)]
