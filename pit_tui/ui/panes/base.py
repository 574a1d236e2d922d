"""The base class of the panes."""

from collections.abc import Callable

from textual.containers import Vertical
from textual.message import Message

from pit_tui.common.errors import PitError, to_user_error
from pit_tui.schemas.events import Event
from pit_tui.schemas.requests import Request
from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import StepState
from pit_tui.workspace.workspace import Workspace


class Pane(Vertical):
    TITLE = ""

    class JobRequested(Message):
        def __init__(self, pane: Pane, request: Request) -> None:
            super().__init__()
            self.pane, self.request = pane, request

    class WorkspaceChanged(Message):
        """The pane has written to the workspace without a job."""

        def __init__(self, text: str) -> None:
            super().__init__()
            self.text = text

    class Failed(Message):
        """An operation that the pane ran without a job has failed."""

        def __init__(self, pane: Pane, error: Exception) -> None:
            super().__init__()
            self.pane, self.text = pane, str(to_user_error(error))

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(id=self.TITLE)
        self.workspace = workspace
        self.snapshot: Snapshot | None = None
        self.is_job_running = False

    @property
    def step(self) -> str:
        """The title of the step that the pane belongs to."""
        return self.TITLE

    def submit_request(self, request: Request) -> None:
        self.post_message(self.JobRequested(self, request))

    def apply_change(self, write: Callable[[], object], success_text: str) -> bool:
        """Call `write`, report its outcome to the app, and return whether it succeeded."""
        try:
            write()
        except (PitError, OSError) as error:
            self.post_message(self.Failed(self, error))
            return False
        self.post_message(self.WorkspaceChanged(success_text))
        return True

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Show the workspace's new state."""

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        """Prepare for a job's events. `is_origin` is whether this pane submitted `request`."""

    def handle_event(self, event: Event) -> None:
        """Show an event of the running job."""

    def get_state(self, snapshot: Snapshot) -> StepState:
        raise NotImplementedError

    def focus_default(self) -> None:
        self.query("Button, Input, RowTable").first().focus()
