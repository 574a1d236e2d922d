"""Step 6: exporting the model for other programs."""

import shlex
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, Input, Static

from pit_tui.common.formatting import format_bytes, to_literal_text
from pit_tui.exam.formatting import format_export_scores
from pit_tui.export.commands import build_run_commands
from pit_tui.schemas.events import Event, ExportCompleted, RunOpened
from pit_tui.schemas.export_options import AUTO, LORA
from pit_tui.schemas.report import ExportResult
from pit_tui.schemas.requests import ExportRequest, Request
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import StepState
from pit_tui.ui.widgets.row_table import Column, RowTable
from pit_tui.workspace.libraries import get_library_name

_KIND_DESCRIPTIONS = {
    AUTO: "The smallest type that keeps the scores",
    "Q4_K_M": "About 5 bits a weight",
    "Q5_K_M": "About 6 bits a weight",
    "Q6_K": "About 7 bits a weight",
    "Q8_0": "8.5 bits a weight",
    "F16": "16 bits a weight",
    LORA: "A GGUF adapter, with its base model",
    "peft": "An adapter for transformers (a folder)",
    "merged": "A model for transformers (a folder)",
}
_COLUMNS = (Column("Kind", 8), Column("Size", 9), Column("What it is, or how the file scored", fraction=1))
_EMPTY_TEXT = "Enter exports the chosen kind. Each GGUF file then takes the quiz itself."


class ExportPane(Pane):
    TITLE = "Export"
    BINDINGS: ClassVar = [
        ("c", "copy_command(0)", "Copy for llama.cpp"),
        ("o", "copy_command(1)", "Copy for Ollama"),
    ]

    def compose(self) -> ComposeResult:
        self.stored_files: dict[str, tuple[str, ExportResult]] = {}
        """The path and the result of each kind that the current run has a file of."""
        self.recent_exports: dict[str, ExportCompleted] = {}
        self.requested_kind = AUTO
        self.table = RowTable(_COLUMNS, self._format_row, "exports")
        yield self.table
        with Horizontal(classes="controls"):
            yield Input(placeholder="Also save as, say, ~/my-model.gguf", id="output-path", compact=True)
            yield Input(placeholder="Name in Ollama", id="ollama", compact=True)
            yield Button("Export", variant="primary", compact=True)
        commands = Static(id="commands", classes="box")
        commands.border_title = "Use it from other programs"
        yield commands

    def _format_row(self, kind: str) -> tuple[str, str, str]:
        if kind in self.stored_files:
            _, result = self.stored_files[kind]
            prefix = f"{result.quant}: " if kind == AUTO else ""
            return kind, format_bytes(result.size), prefix + format_export_scores(result)
        for result in self.snapshot.export_results if self.snapshot else ():
            if result.quant == kind:
                return kind, format_bytes(result.size), f"{format_export_scores(result)}, not kept"
        return kind, "", _KIND_DESCRIPTIONS[kind]

    def show_snapshot(self, snapshot: Snapshot) -> None:
        exports = snapshot.status.current.exports if snapshot.status.current else {}
        self.stored_files = {result.quant: (path, result) for path, result in exports.items()}
        if chosen := next(((path, result) for path, result in exports.items() if result.chosen), None):
            self.stored_files[AUTO] = chosen
        self.table.set_items(list(_KIND_DESCRIPTIONS))

    def get_state(self, snapshot: Snapshot) -> StepState:
        if snapshot.knows_removed:
            return StepState("blocked", "warning")
        if not snapshot.status.current or not (results := list(snapshot.status.current.exports.values())):
            return StepState("not yet")
        return StepState(format_bytes(results[-1].size), "success" if snapshot.grade == "good" else "warning")

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        self.requested_kind = (self.table.highlighted_item if isinstance(request, ExportRequest) else None) or AUTO

    def handle_event(self, event: Event) -> None:
        match event:
            case ExportCompleted():
                self.recent_exports[self.requested_kind] = event
            case RunOpened():
                self.recent_exports = {}

    def _get_commands(self) -> list[str]:
        kind = self.table.highlighted_item or AUTO
        if self.snapshot and self.snapshot.knows_removed:
            return []
        if event := self.recent_exports.get(kind):
            return event.commands or [event.path]
        if kind not in self.stored_files:
            return []
        path = Path(self.stored_files[kind][0])
        return build_run_commands(path, path.with_suffix(".base.gguf") if kind == LORA else None)

    @on(RowTable.Highlighted)
    def show_commands(self) -> None:
        if self.snapshot and self.snapshot.knows_removed:
            text = to_literal_text("This model knows a removed document, so it can't be exported.", "yellow")
        elif commands := self._get_commands():
            text = to_literal_text("\n".join([*commands, self._build_serve_command()]))
        else:
            text = to_literal_text(_EMPTY_TEXT, "dim")
        self.query_one("#commands", Static).update(text)

    def _build_serve_command(self) -> str:
        name = get_library_name(self.workspace)
        options = ["--library", name] if name else ["--workspace", str(self.workspace.directory)]
        return shlex.join(["pit", "serve", *options])

    def action_copy_command(self, index: int) -> None:
        for command in self._get_commands()[index : index + 1]:
            self.app.copy_to_clipboard(command)
            self.notify("Copied, if this terminal allows it.")

    def build_request[T: ExportRequest](self, request_type: type[T]) -> T:
        """Return a request with the highlighted kind and the typed destinations."""
        kind = self.table.highlighted_item or AUTO
        output_path, ollama_name = (field.value.strip() for field in self.query(Input))
        is_full_gguf = kind not in (LORA, "peft", "merged")
        return request_type(
            workspace=self.workspace.directory,
            format="gguf" if is_full_gguf else kind.lower(),
            quant=kind if is_full_gguf else AUTO,
            output_path=Path(output_path) if output_path else None,
            ollama=ollama_name or None,
        )

    @on(Button.Pressed)
    @on(Input.Submitted)
    @on(RowTable.Selected)
    def action_export_model(self) -> None:
        self.submit_request(self.build_request(ExportRequest))
