"""`pit export`."""

from typing import Annotated, Literal

import typer

from pit_tui.cli.options import (
    DeviceOption,
    ForceOption,
    JsonOption,
    LibraryOption,
    OllamaOption,
    OutputOption,
    QuantOption,
    WorkspaceOption,
)
from pit_tui.schemas.export_options import AUTO, FORMATS
lazy from pit_tui.cli.output import print_json, print_text
lazy from pit_tui.cli.progress import run_request, select_events
lazy from pit_tui.exam.formatting import format_export_summary
lazy from pit_tui.schemas.events import ExportCompleted
lazy from pit_tui.schemas.requests import ExportRequest
lazy from pit_tui.workspace.libraries import open_workspace

commands = typer.Typer()

FormatOption = Annotated[
    Literal[FORMATS],  # type: ignore[valid-type]
    typer.Option("--format", help="lora is a GGUF adapter; peft and merged are directories."),
]


@commands.command("export")
def export_model(
    quant: QuantOption = AUTO,
    export_format: FormatOption = "gguf",
    output_path: OutputOption = None,
    ollama: OllamaOption = None,
    force: ForceOption = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a verified GGUF file and its Modelfile."""
    request = ExportRequest(
        workspace=open_workspace(directory, library).directory,
        quant=quant,
        format=export_format,
        output_path=output_path,
        ollama=ollama,
        force=force,
    )
    [event] = select_events(ExportCompleted, run_request(request, device))
    print_json(event) if as_json else print_export(event)


def print_export(event: ExportCompleted) -> None:
    print_text(f"\nExported {event.path}", "bold")
    if event.exam_failures:
        print_text(f"  This model failed its exam. {' '.join(event.exam_failures)}", "red")
    print_text(f"  {format_export_summary(event.export)}" if event.export else f"  See {event.card}")
    for command in event.commands:
        print_text(f"  {command}", "cyan")
