"""`pit questions`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pit_tui.cli.options import (
    DeviceOption,
    ForceOption,
    JsonOption,
    LibraryOption,
    RecipeOption,
    WorkspaceOption,
    WriterOption,
)
lazy from pit_tui.cli.output import print_json, print_table
lazy from pit_tui.cli.progress import run_request
lazy from pit_tui.schemas.requests import QuestionsRequest
lazy from pit_tui.workspace.edits import read_current_questions
lazy from pit_tui.workspace.libraries import open_workspace

commands = typer.Typer()


@commands.command("questions")
def manage_questions(
    questions_path: Annotated[
        Path | None, typer.Option("--import", metavar="F", help="Add your own questions.")
    ] = None,
    output_path: Annotated[
        Path | None, typer.Option("--export", metavar="F", help="Save as .csv, .jsonl or .parquet.")
    ] = None,
    layout: Annotated[
        Literal["table", "messages", "alpaca"], typer.Option(help="The columns of the exported file.")
    ] = "table",
    recipe: RecipeOption = None,
    writer: WriterOption = None,
    force: ForceOption = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write, list, import or export questions."""
    workspace = open_workspace(directory, library)
    request = QuestionsRequest(
        workspace=workspace.directory,
        questions_path=questions_path,
        output_path=output_path,
        layout=layout,
        recipe=recipe,
        writer=writer,
        force=force,
    )
    run_request(request, device)
    rows = [question.row for question in read_current_questions(workspace)]
    if as_json:
        print_json(rows)
    elif not questions_path and not output_path:
        print_table([name.capitalize() for name in rows[0]], [list(row.values()) for row in rows])
