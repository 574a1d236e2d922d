"""Adding documents to the library and removing them."""

from pit_tui.common.errors import PitError
from pit_tui.common.formatting import format_count
from pit_tui.schemas.events import EventStream, FileSkipped, Note, StageStarted
from pit_tui.schemas.requests import AddRequest, RemoveRequest
from pit_tui.workspace.ingestion import UnreadableInputError, add_paths
from pit_tui.workspace.library import read_library
from pit_tui.workspace.removal import remove_paths
from pit_tui.workspace.workspace import Workspace


def add_documents(workspace: Workspace, request: AddRequest) -> EventStream[None]:
    """Add the request's paths, and take in the changes to the stored documents and the remembered directories."""
    yield StageStarted(stage="documents")
    try:
        result = add_paths(workspace, request.paths, request.include, request.omit_secrets)
    except UnreadableInputError as error:
        yield from (FileSkipped(path=skipped.path, reason=skipped.reason) for skipped in error.skipped)
        raise
    yield from (FileSkipped(path=skipped.path, reason=skipped.reason) for skipped in result.skipped)
    for text in result.notices:
        yield Note(text=text, warning=True)
    entries = read_library(workspace)
    if not entries:
        raise PitError(
            "There are no documents in this workspace.", "Name a file or a directory, as in `pit learn ~/notes`."
        )
    word_count = sum(entry.word_count for entry in entries)
    totals = f"{format_count(len(entries), 'document')}, {format_count(word_count, 'word')}"
    yield Note(text=f"{totals}; {len(result.added)} new or changed.")


def remove_documents(workspace: Workspace, request: RemoveRequest) -> EventStream[None]:
    removal = remove_paths(workspace, request.paths)
    yield Note(text=removal.notice, warning=bool(removal.elsewhere or removal.moved))
