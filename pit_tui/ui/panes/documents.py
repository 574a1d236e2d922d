"""Step 1: the library."""

import shlex
from contextlib import suppress
from pathlib import Path
from typing import ClassVar
from urllib.parse import unquote

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, VerticalScroll
from textual.widgets import Button, Input, Static

from pit_tui.common.errors import PitError
from pit_tui.common.formatting import format_count, to_literal_text
from pit_tui.common.resources import get_bundled_directory
from pit_tui.documents.reading import format_document
from pit_tui.schemas.document import Document
from pit_tui.schemas.events import Event, FileSkipped, StageStarted
from pit_tui.schemas.requests import AddRequest, RemoveRequest, Request
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.screens.dialogs import ConfirmDialog
from pit_tui.ui.screens.file_browser import FileBrowser
from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import Severity, StepState
from pit_tui.ui.widgets.row_table import Cell, Column, RowTable
from pit_tui.workspace.removal import plan_removal
from pit_tui.workspace.status import DocumentStatus

_WELCOME_TEXT = (
    "pit teaches a small model on this computer your own documents: notes, PDFs, Office files, web pages and mail.\n\n"
    "Type, paste or drop a path above, browse for one, or try the samples. Then Ctrl+R does the rest.\n\n"
    "Your files are only read, and stay on this computer. Press ? for help."
)
_COLUMNS = (Column("State", 11), Column("File", fraction=1), Column("Words", 8))
_STATE_SEVERITIES: dict[str, Severity] = {"learned": "success", "missing": "error", "skipped": "error"}
_MAX_PREVIEW_CHARACTERS = 8_000
_MAX_PREVIEW_PASSAGES = 60


def parse_paths(text: str) -> list[Path]:
    """Parse one path as typed, or several as a terminal quotes them when files are dropped on it."""
    for split in (str.splitlines, shlex.split):
        with suppress(OSError, ValueError, RuntimeError):
            parts = [unquote(part[7:]) if part.startswith("file://") else part for part in split(text) if part]
            if (paths := [Path(part).expanduser() for part in parts]) and all(map(Path.exists, paths)):
                return paths
    return [Path(text.strip("\"'"))]


def format_preview(document: Document) -> Text:
    text = format_document(document.replace(passages=document.passages[:_MAX_PREVIEW_PASSAGES]))
    if len(text) > _MAX_PREVIEW_CHARACTERS or len(document.passages) > _MAX_PREVIEW_PASSAGES:
        text = f"{text[:_MAX_PREVIEW_CHARACTERS]}…\n\n`pit read` prints it all."
    warnings = [to_literal_text(f"! {warning}", "bold yellow") for warning in document.warnings]
    return Text("\n\n").join([*warnings, to_literal_text(text)])


class DocumentsPane(Pane):
    TITLE = "Documents"
    BINDINGS: ClassVar = [
        ("ctrl+o", "browse_files", "Browse"),
        ("delete", "remove_document", "Remove"),
        ("f7", "omit_secrets", "Leave out passwords"),
    ]

    def compose(self) -> ComposeResult:
        self.skipped_files: dict[str, FileSkipped] = {}
        self.table = RowTable(_COLUMNS, self._format_row, "documents")
        with Horizontal(classes="controls"):
            yield Input(placeholder="A file or folder to add, then Enter", id="path", compact=True)
            yield Button("Browse", id="browse", compact=True)
            yield Button("Try the samples", id="samples", compact=True)
        with Container(classes="side-by-side"):
            yield self.table
            with VerticalScroll(classes="box", id="preview"):
                yield Static(_WELCOME_TEXT, id="preview-text")

    def _get_document(self, path: str) -> Document | None:
        return self.snapshot.documents.get(path) if self.snapshot else None

    def _has_warnings(self, path: str) -> bool:
        return bool((document := self._get_document(path)) and document.warnings)

    def _format_row(self, row: DocumentStatus | FileSkipped) -> tuple[Cell, Cell, str]:
        name = Path(row.path).name
        if isinstance(row, FileSkipped):
            return Cell("unreadable", "error"), Cell(name), ""
        name_cell = Cell(f"! {name}", "warning") if self._has_warnings(row.path) else Cell(name)
        return Cell(row.state, _STATE_SEVERITIES.get(row.state)), name_cell, f"{row.words:,}" if row.words else ""

    def show_snapshot(self, snapshot: Snapshot) -> None:
        documents = snapshot.status.documents
        readable = [document for document in documents if document.path not in self.skipped_files]
        readable.sort(key=lambda document: not self._has_warnings(document.path))
        self.table.set_items([*self.skipped_files.values(), *readable])
        word_count = sum(document.words for document in documents)
        self.table.border_title = f"{format_count(len(documents), 'document')}, {format_count(word_count, 'word')}"

    def get_state(self, snapshot: Snapshot) -> StepState:
        documents = snapshot.status.documents
        if not documents:
            return StepState("none yet")
        flagged_paths = {
            row.path for row in documents if row.state in ("missing", "skipped") or self._has_warnings(row.path)
        }
        if flagged_count := len(flagged_paths | self.skipped_files.keys()):
            return StepState(f"{flagged_count:,} to check", "warning")
        return StepState(format_count(len(documents), "file"), "success")

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        if is_origin:
            self.query_one(Input).clear()

    def handle_event(self, event: Event) -> None:
        match event:
            case FileSkipped():
                self.skipped_files[event.path] = event
            case StageStarted(stage="documents"):
                self.skipped_files = {}

    def add_paths(self, *paths: Path) -> None:
        self.submit_request(AddRequest(workspace=self.workspace.directory, paths=paths))

    @on(Input.Submitted)
    def add_typed_paths(self, event: Input.Submitted) -> None:
        if text := event.value.strip():
            self.add_paths(*parse_paths(text))

    def on_paste(self, event: events.Paste) -> None:
        """A terminal pastes the paths of files that are dropped on it."""
        if text := event.text.strip():
            self.add_paths(*parse_paths(text))

    @on(Button.Pressed, "#samples")
    def action_add_samples(self) -> None:
        self.add_paths(get_bundled_directory("sample_docs"))

    @on(Button.Pressed, "#browse")
    def action_browse_files(self) -> None:
        self.app.push_screen(FileBrowser(), lambda path: self.add_paths(path) if path else None)

    @on(RowTable.Highlighted)
    def show_preview(self) -> None:
        row = self.table.highlighted_item
        if not row:
            text = Text(_WELCOME_TEXT)
        elif isinstance(row, FileSkipped):
            text = to_literal_text(f"{row.path}\n\nIt was left out: {row.reason}")
        elif document := self._get_document(row.path):
            text = format_preview(document)
        else:
            text = to_literal_text(f"{row.path}\n\nIt is new in a folder that you added. The next run reads it.")
        self.query_one("#preview-text", Static).update(text)
        preview = self.query_one("#preview")
        preview.border_title = "The text that is learned" if row else "Welcome"
        preview.scroll_home(animate=False)
        self.refresh_bindings()

    def _get_paths_with_secrets(self) -> tuple[Path, ...]:
        documents = self.snapshot.documents if self.snapshot else {}
        return tuple(Path(path) for path, document in documents.items() if document.secrets)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "omit_secrets" or bool(self._get_paths_with_secrets())

    def action_omit_secrets(self) -> None:
        paths = self._get_paths_with_secrets()
        self.submit_request(AddRequest(workspace=self.workspace.directory, paths=paths, omit_secrets=True))

    def action_remove_document(self) -> None:
        if not (row := self.table.highlighted_item) or not self.snapshot:
            return
        if isinstance(row, FileSkipped) and not self._get_document(row.path):
            del self.skipped_files[row.path]
            self.post_message(self.WorkspaceChanged(""))
            return
        path = Path(row.path)
        try:
            consequences = plan_removal(self.workspace, [path]).consequences
        except (PitError, OSError) as error:
            self.post_message(self.Failed(self, error))
            return

        def remove_document(is_confirmed: bool | None) -> None:
            if is_confirmed:
                self.skipped_files.pop(row.path, None)
                self.submit_request(RemoveRequest(workspace=self.workspace.directory, paths=(path,)))

        question = f"Remove {path.name} and its questions? The file itself stays. {consequences}"
        self.app.push_screen(ConfirmDialog(question, "Remove"), remove_document)
