"""The stored documents of a workspace."""

from collections.abc import Container, Sequence

from pit_tui.common.files import write_records
from pit_tui.schemas.library import Entry, collect_passages
from pit_tui.schemas.question import Question
from pit_tui.workspace.layout import list_cache_files
from pit_tui.workspace.workspace import Workspace


def read_library(workspace: Workspace, include_empty: bool = False) -> list[Entry]:
    """Return the documents to learn. `include_empty` adds those whose file has become empty or unreadable."""
    entries = workspace.read_records(workspace.library_path, Entry)
    return [entry for entry in entries if include_empty or entry.document.passages]


def delete_drafts(workspace: Workspace, passage_ids: Container[str]) -> None:
    for draft_path in list_cache_files(workspace.drafts_directory):
        if draft_path.name.partition("-")[0] in passage_ids:
            draft_path.unlink()


def save_library(workspace: Workspace, entries: Sequence[Entry]) -> None:
    """Store `entries`, and delete the questions about passages that are gone. The caller holds the lock."""
    passage_ids = {passage.id for passage in collect_passages(entries)}
    drafted_ids = {path.name.partition("-")[0] for path in list_cache_files(workspace.drafts_directory)}
    delete_drafts(workspace, drafted_ids - passage_ids)
    questions = workspace.read_records(workspace.questions_path, Question)
    kept = (question for question in questions if not question.passage or question.passage in passage_ids)
    write_records(workspace.questions_path, kept)
    write_records(workspace.library_path, entries)
