"""`pit search`."""

from typing import Annotated

import typer

from pit_tui.cli.options import JsonOption, LibraryOption, WorkspaceOption
lazy from pit_tui.cli.output import print_json, print_text, stderr_console, stdout_console
lazy from pit_tui.exam.formatting import build_source_json, format_source
lazy from pit_tui.pipeline.search import load_index, search_sources
lazy from pit_tui.workspace.libraries import open_workspace

commands = typer.Typer()


@commands.command("search")
def search_documents(
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="Words or a question.")],
    limit: Annotated[int, typer.Option(min=1, metavar="N", help="Show at most N excerpts.")] = 5,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the excerpts that best match. No model runs."""
    if not (query := " ".join(words).strip()):
        raise typer.BadParameter("The text to search for is empty.")
    sources = search_sources(load_index(open_workspace(directory, library)), query, limit)
    if as_json:
        print_json([build_source_json(source) for source in sources])
    elif not sources:
        print_text("Nothing in your documents matches these words.", console=stderr_console)
    else:
        for index, source in enumerate(sources):
            if index:
                print_text()
            stdout_console.print(format_source(source), soft_wrap=not stdout_console.is_terminal)
