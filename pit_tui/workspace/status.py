"""A summary of a workspace, for the CLI and the app."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pit_tui.common.files import get_directory_size
from pit_tui.common.records import Record
from pit_tui.schemas.library import Entry
from pit_tui.schemas.report import ExportResult, Scores
from pit_tui.workspace.hashing import compute_file_digest
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import Run, find_current_run, list_runs
from pit_tui.workspace.sources import (
    FileFilter,
    compute_fingerprint,
    is_valid_unicode,
    iterate_source_files,
    read_sources,
)
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.workspace.edits import count_questions

type DocumentState = Literal["new", "changed", "learned", "missing", "skipped"]


class DocumentStatus(Record):
    path: str
    title: str
    words: int
    """0 for a file in a remembered directory that has not been read yet."""
    state: DocumentState
    """A skipped document's file has become empty or unreadable, so none of its text is learned."""


class RunStatus(Record):
    run: int
    current: bool
    began: str
    summary: str
    questions: int | None
    scores: Scores | None
    """None until it is trained and examined."""
    exports: dict[str, ExportResult]
    size: int
    knows_removed: bool = False
    """Whether it learned a document that has been removed."""

    @property
    def result(self) -> str:
        if not self.scores:
            return "unfinished"
        result = f"{self.scores.recall:.0f}% answer recall on {self.questions} questions"
        return f"{result}; knows a removed document" if self.knows_removed else result


class Status(Record):
    workspace: str
    size: int
    directories: list[str]
    """The remembered directories."""
    documents: list[DocumentStatus]
    questions: int
    runs: list[RunStatus]

    @property
    def current(self) -> RunStatus | None:
        return next((run for run in self.runs if run.current), None)


def read_status(workspace: Workspace) -> Status:
    entries, current_run = read_library(workspace, include_empty=True), find_current_run(workspace)
    versions = current_run.config.document_versions if current_run else {}
    learned_hashes = set(versions.values())
    documents = [
        DocumentStatus(
            path=entry.path,
            title=entry.document.title,
            words=entry.word_count,
            state=_get_state(entry, entry.id in versions, entry.text_hash in learned_hashes),
        )
        for entry in entries
    ]
    for path in _iterate_unread_files(workspace, entries):
        documents.append(DocumentStatus(path=str(path), title=path.stem, words=0, state="new"))
    return Status(
        workspace=str(workspace.directory),
        size=get_directory_size(workspace.directory),
        directories=list(read_sources(workspace).directories),
        documents=documents,
        questions=count_questions(workspace),
        runs=[_build_run_status(run, run == current_run) for run in list_runs(workspace)],
    )


def _get_state(entry: Entry, is_known: bool, is_text_learned: bool) -> DocumentState:
    if not Path(entry.path).exists():
        return "missing"
    if entry.is_fresh() and not entry.document.passages:
        return "skipped"
    if entry.is_fresh() and is_text_learned:
        return "learned"
    return "changed" if is_known else "new"


def _iterate_unread_files(workspace: Workspace, entries: Sequence[Entry]) -> Iterator[Path]:
    """Yield the files in the remembered directories that the next scan will read for the first time."""
    sources, known_paths = read_sources(workspace), {entry.path for entry in entries}
    paths = [path for path in dict.fromkeys(iterate_source_files(sources)) if str(path) not in known_paths]
    if not paths:
        return
    file_filter, skipped = FileFilter(workspace, sources), set(sources.skipped)
    for path in paths:
        with suppress(OSError):
            is_unread = is_valid_unicode(path) and compute_fingerprint(path) not in skipped
            if is_unread and not file_filter.get_skip_reason(path, compute_file_digest(path)):
                yield path


def _build_run_status(run: Run, is_current: bool) -> RunStatus:
    report = run.report
    return RunStatus(
        run=run.number,
        current=is_current,
        began=f"{run.config.began:%Y-%m-%d %H:%M}",
        summary=run.config.summary,
        questions=report.questions if report else None,
        scores=report.after if report else None,
        exports={str(run.get_gguf_path(export.quant)): export for export in run.exports},
        size=get_directory_size(run.directory),
        knows_removed=run.config.knows_removed,
    )
