"""`pit doctor`."""

import typer

from pit_tui.cli.options import DeviceOption, JsonOption, LibraryOption, WorkspaceOption
lazy from pit_tui.cli.output import print_json, print_table
lazy from pit_tui.cli.progress import run_request, select_events
lazy from pit_tui.schemas.events import DiagnosticReported
lazy from pit_tui.schemas.requests import DoctorRequest
lazy from pit_tui.workspace.libraries import open_workspace

commands = typer.Typer()


@commands.command("doctor")
def show_diagnostics(
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the hardware and libraries."""
    request = DoctorRequest(workspace=open_workspace(directory, library).directory)
    checks = select_events(DiagnosticReported, run_request(request, device))
    if as_json:
        print_json(checks)
    else:
        print_table(("", ""), [(check.subject, f"{check.finding}\n{check.remedy}".strip()) for check in checks])
