"""The commands that manage documents and runs."""

from collections.abc import Sequence
from pathlib import Path

import typer

from pit_tui.cli.options import (
    IncludeOption,
    JsonOption,
    LibraryOption,
    OmitSecretsOption,
    PathsArgument,
    WorkspaceOption,
)
lazy from pit_tui.cli.output import print_json, print_table, print_text, stderr_console
lazy from pit_tui.common.formatting import format_bytes, format_count
lazy from pit_tui.documents.reading import format_document, read_document
lazy from pit_tui.exam.formatting import format_export_summary
lazy from pit_tui.workspace.cleanup import prune_workspace
lazy from pit_tui.workspace.ingestion import add_paths
lazy from pit_tui.workspace.libraries import open_workspace
lazy from pit_tui.workspace.removal import remove_paths
lazy from pit_tui.workspace.runs import set_current_run
lazy from pit_tui.workspace.status import RunStatus, Status, read_status

commands = typer.Typer()


@commands.command("add")
def add_documents(
    paths: PathsArgument,
    include: IncludeOption = None,
    omit_secrets: OmitSecretsOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add files and directories to the library."""
    workspace = open_workspace(directory, library)
    with workspace.lock():
        result = add_paths(workspace, paths, include or (), omit_secrets)
    for notice in result.notices:
        print_text(notice, "yellow", stderr_console)
    if as_json:
        print_json(result)
    else:
        print_text(f"Added {format_count(len(result.added), 'document')}; {len(result.unchanged)} unchanged.")


@commands.command("remove")
def remove_documents(
    paths: PathsArgument, directory: WorkspaceOption = None, library: LibraryOption = None, as_json: JsonOption = False
) -> None:
    """Take documents out of the library. The files stay."""
    workspace = open_workspace(directory, library)
    with workspace.lock():
        removal = remove_paths(workspace, paths)
    print_json(removal) if as_json else print_text(removal.notice)


@commands.command("read")
def show_document(
    file: Path,
    omit_secrets: OmitSecretsOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the text that would be learned from a file."""
    document = read_document(file.expanduser(), bool(omit_secrets))
    for warning in document.warnings:
        print_text(warning, "yellow", stderr_console)
    print_json(document) if as_json else print(format_document(document))


@commands.command("status")
def show_status(directory: WorkspaceOption = None, library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """Show the workspace."""
    (print_json if as_json else print_status)(read_status(open_workspace(directory, library)))


@commands.command("runs")
def show_runs(directory: WorkspaceOption = None, library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """List the runs."""
    (print_json if as_json else print_runs)(read_status(open_workspace(directory, library)).runs)


@commands.command("use")
def use_run(
    run: int, directory: WorkspaceOption = None, library: LibraryOption = None, as_json: JsonOption = False
) -> None:
    """Make an earlier run the one that answers."""
    set_current_run(open_workspace(directory, library), run)
    print_json({"current": run}) if as_json else print_text(f"Run {run} now answers.")


@commands.command("prune")
def prune_files(directory: WorkspaceOption = None, library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """Free disk space. Finished runs can still be used."""
    freed = prune_workspace(open_workspace(directory, library))
    print_json({"freed": freed}) if as_json else print_text(f"Freed {format_bytes(freed)}.")


def print_status(status: Status) -> None:
    print_text(f"Workspace {status.workspace}, {format_bytes(status.size)}", "bold")
    if not status.documents:
        print_text("No documents yet. Start with `pit learn PATH`, or try `pit demo`.")
    else:
        rows = [(document.state, document.words or "", document.path) for document in status.documents]
        print_table(("State", "Words", "Document"), rows)
        print_text(format_count(status.questions, "question"))
    if status.directories:
        print_text(f"`pit learn` also reads new files in: {', '.join(status.directories)}")
    if run := status.current:
        print_text(f"Run {run.run} answers: {run.summary}; {run.result}")
        for path, export in run.exports.items():
            print_text(f"{path}: {format_export_summary(export)}")
    if numbers := [str(run.run) for run in status.runs if run.knows_removed]:
        runs = f"{'runs' if len(numbers) > 1 else 'run'} {', '.join(numbers)}"
        remedy = "`pit learn` replaces those weights; `pit prune` deletes them now."
        print_text(f"A removed document is still in the weights of {runs}, which can't be exported. {remedy}", "yellow")


def print_runs(runs: Sequence[RunStatus]) -> None:
    rows = [
        (f"{run.run} (current)" if run.current else run.run, run.began, run.summary, run.result, format_bytes(run.size))
        for run in runs
    ]
    print_table(("Run", "Began", "Model and recipe", "Exam", "Disk"), rows) if rows else print_text("No runs yet.")
