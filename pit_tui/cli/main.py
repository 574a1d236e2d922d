"""The entry point of the `pit` command."""

import atexit
import gc
import io
import os
import sys

import typer

from pit_tui import __version__
from pit_tui.cli import benchmark, chat, doctor, export, learn, library, questions, quiz, search, serve
from pit_tui.cli.options import DeviceOption, LibraryOption, OptionalPathsArgument, WorkspaceOption
from pit_tui.common.errors import PitError
lazy from pit_tui.cli.output import print_error
lazy from pit_tui.ui.app import PitApp
lazy from pit_tui.workspace.libraries import open_workspace

COMMAND_MODULES = (learn, questions, quiz, chat, search, serve, export, library, doctor, benchmark)
"""Each has a Typer named `commands`. `pit --help` lists them in this order."""
_GC_THRESHOLD = 100_000
"""Allocations between collections. Imports create about this many objects, and no garbage."""

app = typer.Typer(
    help="Teach a local model your own documents. With no command, `pit [PATH...]` opens the app.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in COMMAND_MODULES:
    app.add_typer(module.commands)


@app.command("app", hidden=True)
def open_app(
    paths: OptionalPathsArgument = None,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
) -> None:
    """Open the app."""
    for path in paths or []:
        if not path.expanduser().exists():
            raise typer.BadParameter(
                f"{str(path)!r} is neither a command nor a path that exists. `pit --help` lists the commands."
            )
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise PitError(
            "The app needs a terminal.", "Use `pit learn PATH` in a script; `pit --help` lists the commands."
        )
    if device:
        os.environ["PIT_DEVICE"] = device  # inherited by each worker that the app starts
    PitApp(open_workspace(directory, library), paths or []).run()


def main() -> None:
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # the interpreter's last collection would visit every imported object
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"  # finding them reads every installed package's metadata
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"pit {__version__}")
        return
    command_names = {command.name for module in COMMAND_MODULES for command in module.commands.registered_commands}
    if not arguments or arguments[0] not in {*command_names, "app", "-h", "--help"}:
        arguments.insert(0, "app")
    try:
        app(arguments, prog_name="pit")
    except Exception as error:
        print_error(error)
        sys.exit(1)
