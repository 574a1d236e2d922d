"""The app: six steps, and one job at a time in the worker process."""

import gc
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.terminal_theme import TerminalTheme
from textual import on, work
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding
from textual.color import Color
from textual.message import Message
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Footer, Input
from textual.worker import get_current_worker

from pit_tui.common.errors import PitError, to_user_error
from pit_tui.common.files import write_text
from pit_tui.common.formatting import format_count, format_duration
from pit_tui.exam.assessment import find_warnings
from pit_tui.questions.conflicts import format_conflicts
from pit_tui.schemas.events import CostEstimated, Event, ExamCompleted, JobEnded, Note, StageStarted
from pit_tui.schemas.requests import LearnRequest, QuestionsRequest, ReplyRequest, Request, TrainRequest
from pit_tui.ui.commands import PANE_COMMANDS
from pit_tui.ui.hints import build_hint
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.panes.chat import ChatPane
from pit_tui.ui.panes.documents import DocumentsPane
from pit_tui.ui.panes.export import ExportPane
from pit_tui.ui.panes.practice import PracticePane
from pit_tui.ui.panes.questions import QuestionsPane
from pit_tui.ui.panes.quiz import QuizPane
from pit_tui.ui.panes.train import TrainPane
from pit_tui.ui.screens.dialogs import ConfirmDialog
from pit_tui.ui.screens.help import HelpScreen
from pit_tui.ui.screens.picker import Choice, Picker
from pit_tui.ui.snapshot import Snapshot, read_snapshot
from pit_tui.ui.step_state import Notice, StepState
from pit_tui.ui.widgets.notice_box import NoticeBox
from pit_tui.ui.widgets.row_table import Column
from pit_tui.ui.widgets.status_bar import StatusBar
from pit_tui.ui.widgets.step_bar import StepBar
from pit_tui.worker.client import Worker
from pit_tui.workspace.libraries import get_library_name, list_libraries, open_workspace
from pit_tui.workspace.library import read_library
from pit_tui.workspace.workspace import Workspace

STEP_PANES = (DocumentsPane, QuestionsPane, TrainPane, QuizPane, ChatPane, ExportPane)
_STEP_TITLES = [pane_type.TITLE for pane_type in STEP_PANES]
_STAGE_STEPS = {
    "documents": "Documents",
    "questions": "Questions",
    "training": "Train",
    "exam": "Quiz",
    "export": "Export",
}
_MAX_NOTICES = 50
_DARK_ANSI_COLORS = ("#121212", "#ef7f8e", "#8ad4a1", "#ffc473", "#57a5e2", "#c79be8", "#7cc7e8", "#e0e0e0")
"""Text shared with the CLI names ANSI colours. These match the dark theme better than Textual's defaults."""


@dataclass
class Job:
    request: Request
    origin: Pane
    step: str
    """The step that the job has reached."""
    is_followed: bool
    """Whether the app switches to each step that the job reaches. Manual navigation turns this off."""
    is_paused: bool = False
    report_warnings: Sequence[str] = ()
    """The exam's warnings. The Quiz pane shows them itself, so they don't become notices."""


def _get_workspace_name(workspace: Workspace) -> str:
    return get_library_name(workspace) or str(workspace.directory)


class EventReceived(Message):
    def __init__(self, event: Event) -> None:
        super().__init__()
        self.event = event


class PitApp(App[None]):
    TITLE = "pit"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (120, "wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "low"), (34, "high")]  # noqa: RUF012
    BINDINGS: ClassVar = [
        Binding("ctrl+r", "run_all", "Run all", priority=True),
        Binding("ctrl+s", "stop_job", "Stop", priority=True),
        *(Binding(f"f{key},{key}", f"show_pane('{title}')", show=False) for key, title in enumerate(_STEP_TITLES, 1)),
        Binding("ctrl+l", "choose_library", show=False),
        Binding("escape", "clear_notices", show=False),
        Binding("ctrl+t", "toggle_dark", show=False),
        Binding("question_mark", "show_help", "Help"),
        Binding("ctrl+q", "quit", "Quit", priority=True),
    ]

    def __init__(self, workspace: Workspace, paths: Sequence[Path] = ()) -> None:
        """`paths` are added to the library at start-up."""
        super().__init__()
        self.workspace, self.initial_paths = workspace, paths
        self.initial_workspace, self.initial_name = workspace, _get_workspace_name(workspace)
        self.worker: Worker | None = None
        self.job: Job | None = None
        self.animation_level = "none"
        colors = [Color.parse(color).rgb for color in _DARK_ANSI_COLORS]
        self.ansi_theme_dark = TerminalTheme(background=colors[0], foreground=colors[-1], normal=colors)

    def compose(self) -> ComposeResult:
        """Create all the state that belongs to one workspace. Switching libraries composes the app again."""
        self.snapshot: Snapshot | None = None
        self.failed_job: Job | None = None
        self.notices: dict[str, list[Notice]] = {title: [] for title in _STEP_TITLES}
        self.panes = {pane_type.TITLE: pane_type(self.workspace) for pane_type in (*STEP_PANES, PracticePane)}
        self.step_bar, self.notice_box = StepBar(_STEP_TITLES), NoticeBox()
        self.switcher = ContentSwitcher(*self.panes.values(), initial=DocumentsPane.TITLE)
        self.status_bar = StatusBar(get_library_name(self.workspace) or self.workspace.directory.name)
        yield from (self.step_bar, self.switcher, self.notice_box, self.status_bar)
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        with suppress(OSError, ValueError):
            if (name := self.workspace.theme_path.read_text("utf-8")) in self.available_themes:
                self.theme = name
        self.theme_changed_signal.subscribe(self, self._save_theme)
        self.action_show_pane(DocumentsPane.TITLE)
        self.call_after_refresh(self.reload_snapshot)
        if self.initial_paths:
            self.switcher.query_one(DocumentsPane).add_paths(*self.initial_paths)

    def on_unmount(self) -> None:
        if self.worker:
            self.worker.close()

    def _save_theme(self, _theme: object) -> None:
        with suppress(OSError):  # the workspace may not exist yet
            write_text(self.workspace.theme_path, self.theme)

    @property
    def visible_pane(self) -> Pane:
        return self.panes[str(self.switcher.current)]

    @property
    def has_dialog(self) -> bool:
        return len(self.screen_stack) > 1

    # The workspace's state

    @work(thread=True, exclusive=True, group="snapshot")
    def reload_snapshot(self) -> None:
        workspace = self.workspace
        gc.disable()  # with a large library, each full collection would block the event loop
        try:
            snapshot = read_snapshot(workspace)
            if not get_current_worker().is_cancelled:
                self.call_later(self._show_snapshot, workspace, snapshot)
        except (PitError, OSError) as error:
            self.call_later(self.add_notice, DocumentsPane.TITLE, Notice(str(to_user_error(error)), "error"))
        finally:
            gc.freeze()
            gc.enable()

    def _show_snapshot(self, workspace: Workspace, snapshot: Snapshot) -> None:
        if workspace is self.workspace:
            if not self.snapshot and snapshot.questions:
                self._load_conflicts(workspace)
            self.snapshot = snapshot
            for pane in self.panes.values():
                pane.snapshot = snapshot
                pane.show_snapshot(snapshot)
            self._refresh_steps()

    @work(thread=True)
    def _load_conflicts(self, workspace: Workspace) -> None:
        """Show again the warnings that a job gave before the app was started."""
        with suppress(PitError, OSError):  # `reload_snapshot` reports these
            for text in format_conflicts(read_library(workspace)):
                if workspace is self.workspace:
                    self.call_later(self.add_notice, QuestionsPane.TITLE, Notice(text, "warning"))

    def _refresh_steps(self) -> None:
        states = {title: self._get_step_state(title) for title in _STEP_TITLES}
        self.step_bar.show_states(states, self.visible_pane.step, self.job.step if self.job else None)
        if self.snapshot:
            is_busy = self.job is not None and not isinstance(self.job.request, ReplyRequest)
            self.step_bar.show_hint(build_hint(self.snapshot, self.notices, is_busy))
        self.notice_box.show_notices(self.notices[self.visible_pane.step])

    def _get_step_state(self, title: str) -> StepState:
        if any(notice.severity == "error" for notice in self.notices[title]):
            return StepState("error", "error")
        if self.notices[title]:
            return StepState(format_count(len(self.notices[title]), "warning"), "warning")
        return self.panes[title].get_state(self.snapshot) if self.snapshot else StepState("")

    def add_notice(self, step: str, notice: Notice) -> None:
        """Show `notice` on `step`, until it is dismissed there or the step runs again."""
        if notice not in self.notices[step]:
            self.notices[step] = [notice, *self.notices[step]][:_MAX_NOTICES]
        self._refresh_steps()

    @on(Pane.WorkspaceChanged)
    def handle_workspace_change(self, message: Pane.WorkspaceChanged) -> None:
        self.status_bar.show_text(message.text)
        self.reload_snapshot()

    @on(Pane.Failed)
    def handle_pane_failure(self, message: Pane.Failed) -> None:
        self.add_notice(message.pane.step, Notice(message.text, "error"))

    # Jobs

    @on(Pane.JobRequested)
    def start_job(self, message: Pane.JobRequested) -> None:
        if self.job:
            self.notify("One job runs at a time. Wait for this one, or stop it with Ctrl+S.")
            return
        request, origin = message.request, message.pane
        train_pane = self.switcher.query_one(TrainPane)
        if isinstance(request, ReplyRequest) and request.open_book:
            request = request.replace(model=train_pane.model)
        if isinstance(request, TrainRequest | QuestionsRequest):
            request = request.replace(model=train_pane.model, recipe=train_pane.recipe)
        if isinstance(request, TrainRequest):
            request = request.replace(confirm_long_job=True)
        if not (self.worker and self.worker.is_alive):
            self.worker = Worker()
        self.job = Job(request, origin, origin.step, is_followed=isinstance(request, TrainRequest))
        for step in _STEP_TITLES if isinstance(request, TrainRequest) else [origin.step]:
            self.notices[step] = []
        self.status_bar.handle_job_started()
        for pane in self.panes.values():
            pane.is_job_running = True
            pane.handle_job_started(request, pane is origin)
        self._refresh_steps()
        self.refresh_bindings()
        self._relay_events(self.worker, request)

    @work(thread=True)
    def _relay_events(self, worker: Worker, request: Request) -> None:
        for event in worker.run(request):
            if isinstance(event, JobEnded) and not isinstance(request, ReplyRequest):
                worker.close()  # releases its memory; only a chat keeps its model loaded
            self.post_message(EventReceived(event))

    @on(EventReceived)
    def handle_event(self, message: EventReceived) -> None:
        event, job = message.event, self.job
        assert job
        self.status_bar.handle_event(event)
        for pane in self.panes.values():
            pane.is_job_running = not isinstance(event, JobEnded)
            pane.handle_event(event)
        match event:
            case StageStarted():
                self._advance_job(job, _STAGE_STEPS[event.stage])
            case CostEstimated():
                self._advance_job(job, TrainPane.TITLE)
                if job.request.needs_confirmation(event):
                    self._confirm_long_job(job, event)
            case ExamCompleted():
                job.report_warnings = find_warnings(event.report)
            case Note(warning=True) if event.text not in job.report_warnings:
                self.add_notice(job.step, Notice(event.text, "warning"))
            case JobEnded():
                self._finish_job(job, event)

    def _advance_job(self, job: Job, step: str) -> None:
        job.step = step
        if step != DocumentsPane.TITLE:
            self.reload_snapshot()
            self._follow_job(job, QuizPane.TITLE if step == ExportPane.TITLE else step)
        self._refresh_steps()

    def _follow_job(self, job: Job, step: str) -> None:
        if job.is_followed and not self.has_dialog:
            self._show_pane(step)

    def _confirm_long_job(self, job: Job, estimate: CostEstimated) -> None:
        """Ask whether to go on. The worker has paused itself, because the request has `confirm_long_job`."""

        def resume_or_stop(is_confirmed: bool | None) -> None:
            if self.job is job and is_confirmed:
                self._set_paused(False)
            elif self.job is job:
                self.action_stop_job()

        self.status_bar.show_text("Waiting for your answer.")
        question = (
            f"This will take about {format_duration(estimate.seconds)} on this computer. You can stop at any time, "
            "and go on later. A smaller model or the quick recipe takes less."
        )
        self.push_screen(ConfirmDialog(question, "Start"), resume_or_stop)

    def _finish_job(self, job: Job, event: JobEnded) -> None:
        self.job = None
        if not isinstance(job.request, ReplyRequest) or job.step != job.origin.step:
            self.reload_snapshot()
        if event.outcome == "failed":
            # Only a training request spans steps. Any other error belongs to the step that asked.
            step = job.step if isinstance(job.request, TrainRequest) else job.origin.step
            self.failed_job = job
            self.add_notice(step, Notice(f"{event.cause} {event.remedy}", "error", event.resumable))
            self._follow_job(job, step)
            if event.resumable and self.visible_pane.step == step:
                self.notice_box.resume_button.focus()
        elif event.outcome == "done":
            self._follow_job(job, QuizPane.TITLE)
        self._refresh_steps()
        self.refresh_bindings()

    def _set_paused(self, is_paused: bool) -> None:
        if self.worker and self.job:
            self.job.is_paused = is_paused
            self.worker.pause(is_paused)
            self.switcher.query_one(TrainPane).show_controls(is_paused)
            self.status_bar.set_paused(is_paused)

    def action_run_all(self) -> None:
        request = self.switcher.query_one(ExportPane).build_request(LearnRequest)
        self.panes[TrainPane.TITLE].submit_request(request)

    def action_retry_request(self) -> None:
        if job := self.failed_job:
            job.origin.submit_request(job.request)
            self.visible_pane.focus_default()

    def action_stop_job(self) -> None:
        if self.worker:
            self.worker.stop()

    def action_toggle_pause(self) -> None:
        if self.job:
            self._set_paused(not self.job.is_paused)

    async def action_quit(self) -> None:
        if not self.job:
            self.exit()
        elif not isinstance(self.screen, ConfirmDialog):
            question = "A job is running. Quit now, and it goes on from here the next time you start it."
            dialog = ConfirmDialog(question, "Save and quit")
            self.push_screen(dialog, lambda is_confirmed: self.exit() if is_confirmed else None)

    # Navigation

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        match action:
            case "run_all":
                return not self.has_dialog and not self.job
            case "stop_job" | "toggle_pause":
                return not self.has_dialog and self.job is not None
            case "show_pane" | "choose_library":
                return not self.has_dialog
        return True

    def action_show_pane(self, title: str) -> None:
        if self.job:
            self.job.is_followed = False
        self._show_pane(title)

    def _show_pane(self, title: str) -> None:
        self.switcher.current = title
        self.panes[title].focus_default()
        self._refresh_steps()

    def action_clear_notices(self) -> None:
        self.notices[self.visible_pane.step] = []
        self._show_pane(self.visible_pane.TITLE)

    def action_choose_library(self) -> None:
        if self.job:
            self.notify("Wait for the job to end, or stop it with Ctrl+S, before you switch libraries.")
            return
        names, current_name = list_libraries(), _get_workspace_name(self.workspace)
        if self.initial_name not in names:
            names.append(self.initial_name)
        choices = [Choice(name, (name, "open now" if name == current_name else "")) for name in names]
        columns = (Column("Each has its own documents and model", fraction=1), Column("", 10))
        picker = Picker("Libraries", columns, choices, current_name, "Or a name for a new library")
        self.push_screen(picker, self._switch_library)

    async def _switch_library(self, name: str | None) -> None:
        if not name or self.job or name == _get_workspace_name(self.workspace):
            return
        try:
            workspace = self.initial_workspace if name == self.initial_name else open_workspace(None, name)
            _ = workspace.settings  # raises for a damaged file, before the panes read it
        except (PitError, OSError) as error:
            self.notify(str(to_user_error(error)), severity="error", markup=False)
            return
        if self.worker:
            self.worker.close()
        self.workspace = workspace
        await self.recompose()
        self.action_show_pane(DocumentsPane.TITLE)
        self.reload_snapshot()

    def action_show_help(self) -> None:
        self.push_screen(HelpScreen())

    @on(Input.Changed)
    def show_help_from_empty_input(self, event: Input.Changed) -> None:
        if event.value == "?" and not self.has_dialog:
            event.input.clear()
            self.action_show_help()

    def get_system_commands(self, screen: Screen) -> Iterable[SystemCommand]:
        yield SystemCommand("Run every step", "Questions, training, quiz and export", self.action_run_all)
        for step, commands in PANE_COMMANDS.items():
            yield SystemCommand(f"Go to {step}", "", partial(self.action_show_pane, step))
            for action, title in commands.items():
                yield SystemCommand(title, step, partial(self._run_pane_action, step, action))
        yield SystemCommand("Switch library", "Or start a new one", self.action_choose_library)
        yield SystemCommand("Help", "The steps and their keys", self.action_show_help)
        yield from (command for command in super().get_system_commands(screen) if command.title in ("Theme", "Quit"))

    async def _run_pane_action(self, step: str, action: str) -> None:
        self.action_show_pane(step)
        await self.run_action(action, self.panes[step])
