"""Removing documents from a workspace: their text at once, and the weights that know them after the next run."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_record, write_records
from pit_tui.common.formatting import format_count
from pit_tui.common.records import Record
from pit_tui.schemas.library import Entry, collect_passages
from pit_tui.schemas.question import Question
from pit_tui.workspace.cleanup import delete_partial_files, delete_run
from pit_tui.workspace.edits import build_document_index, read_edits
from pit_tui.workspace.layout import RUN_CARD_FILES, RUN_CONFIG_FILE, RUN_SCRATCH_FILES
from pit_tui.workspace.library import delete_drafts, read_library, save_library
from pit_tui.workspace.outputs import find_exports
from pit_tui.workspace.redaction import Redactor
from pit_tui.workspace.runs import Run, list_runs
from pit_tui.workspace.scanning import Scan, scan_library
from pit_tui.workspace.sources import hash_path, list_directory_files, read_sources
from pit_tui.workspace.user_questions import read_imported_questions
from pit_tui.workspace.workspace import Workspace


class Removal(Record):
    removed: list[str]
    """The paths of the documents."""
    questions: int
    """The number of the user's imported questions and edits that are about them."""
    runs: list[int]
    """The finished runs that learned them."""
    elsewhere: list[str]
    """The exports and copies that hold their content."""
    moved: list[str]
    """The paths of such exports that have since been moved or deleted."""

    @property
    def consequences(self) -> str:
        sentences = []
        if self.questions:
            sentences.append(f"That includes {format_count(self.questions, 'question')} that you added or edited.")
        if self.runs:
            runs = f"{'Runs' if len(self.runs) > 1 else 'Run'} {', '.join(map(str, self.runs))}"
            sentences.append(f"{runs} learned from that, and will be deleted by the next `pit learn` or `pit prune`.")
        if self.elsewhere:
            sentences.append(f"These copies know it too, and are yours to delete: {', '.join(self.elsewhere)}.")
        if self.moved:
            sentences.append(f"Exports that know it were moved or deleted from: {', '.join(self.moved)}.")
        return " ".join(sentences)

    @property
    def notice(self) -> str:
        summary = f"Removed {format_count(len(self.removed), 'document')}; your files are untouched."
        return f"{summary} {self.consequences}".strip()


def plan_removal(workspace: Workspace, paths: Sequence[Path]) -> Removal:
    """Return what removing these documents, or all those under these directories, would do."""
    return _RemovalPlan(workspace, paths).summarize()


def remove_paths(workspace: Workspace, paths: Sequence[Path]) -> Removal:
    """The caller holds the lock. The library changes last, so that an interrupted removal can be repeated."""
    plan = _RemovalPlan(workspace, paths)
    removal, redactor = plan.summarize(), plan.redactor
    for run in plan.runs:
        _redact_run(run, redactor) if run.report else delete_run(run)
    questions = workspace.read_records(workspace.questions_path, Question)
    write_records(workspace.questions_path, redactor.redact_derived_questions(questions))
    if imported := read_imported_questions(workspace):
        write_records(workspace.imported_path, filter(None, map(redactor.redact_user_question, imported)))
    with workspace.lock_edits():
        if edits := read_edits(workspace):
            write_records(workspace.edits_path, redactor.redact_edits(edits))
    _redact_training_split(workspace, redactor)
    delete_partial_files(workspace)
    plan.save_exclusions()
    # A passage that another document shares may have been drafted together with the one after it.
    delete_drafts(workspace, {passage.id for passage in collect_passages(plan.removed)})
    save_library(workspace, plan.remaining)
    return removal


class _RemovalPlan:
    def __init__(self, workspace: Workspace, paths: Sequence[Path]) -> None:
        self.workspace, self.sources = workspace, read_sources(workspace)
        scan = scan_library(workspace, self.sources)  # a document may have been renamed or edited since it was stored
        versions = [*scan.stored, *scan.entries]
        self.ids_by_path = self._resolve_paths(paths, scan)
        ids = set[str]().union(*self.ids_by_path.values())
        ids |= {document_id for entry in versions if entry.id in ids for document_id in entry.replaced_ids}
        self.removed = [entry for entry in versions if entry.id in ids]
        stored = {entry.id: entry for entry in scan.stored}
        self.remaining = [  # renames are stored now, since another document may have left a removed one's path
            stored[entry.id] if entry.path == stored[entry.id].path else entry
            for entry in scan.entries
            if entry.id in stored and entry.id not in ids
        ]
        self.redactor = Redactor(self.removed, self.remaining, build_document_index(workspace))
        runs: dict[int | None, Run] = {}
        for run in list_runs(workspace):
            if run.config.parent in runs or self.redactor.is_learned_by(run):
                runs[run.number] = run
        self.runs = list(runs.values())

    def summarize(self) -> Removal:
        workspace, redactor = self.workspace, self.redactor
        imported, edits = read_imported_questions(workspace), read_edits(workspace)
        kept = [*filter(None, map(redactor.redact_user_question, imported)), *redactor.redact_edits(edits)]
        exports, moved = find_exports(workspace, {run.number for run in self.runs}, redactor.document_ids)
        run_copies = {path.parent for path in workspace.runs_directory.glob(f"*/{RUN_CONFIG_FILE}")}
        run_copies -= set(workspace.list_run_directories())
        foreign_paths = [*sorted(run_copies), *(path for run in self.runs for path in run.list_foreign_files())]
        return Removal(
            removed=list(dict.fromkeys({entry.id: entry.path for entry in self.removed}.values())),
            questions=len(imported) + len(edits) - len(kept),
            runs=[run.number for run in self.runs if run.report],
            elsewhere=[*exports, *map(str, foreign_paths)],
            moved=moved,
        )

    def save_exclusions(self) -> None:
        """Keep later scans from adding the documents again, under any name."""
        exclusions, versions = dict(self.sources.exclusions), defaultdict(list)
        for entry in self.removed:
            versions[entry.id].append(entry)
        for path, ids in self.ids_by_path.items():
            entries = [entry for document_id in ids for entry in versions[document_id]]
            digests = tuple(sorted({entry.digest for entry in entries if entry.document.passages}))
            exclusions[hash_path(path)] = digests
        directories = {
            directory: options
            for directory, options in self.sources.directories.items()
            if self.ids_by_path.keys().isdisjoint((Path(directory), *Path(directory).parents))
        }
        sources = self.sources.replace(directories=directories, exclusions=exclusions, refusals={})
        write_record(self.workspace.sources_path, sources)

    def _resolve_paths(self, paths: Sequence[Path], scan: Scan) -> dict[Path, set[str]]:
        """Return the ids of the documents at or under each path: those there now, or else those stored there."""
        current, stored, resolved = _index_by_ancestor(scan.entries), _index_by_ancestor(scan.stored), {}
        for path in paths:
            absolute_path = path.expanduser().resolve()
            ids = current.get(absolute_path) or stored.get(absolute_path, set())
            if not ids and str(absolute_path) not in self.sources.directories:
                raise PitError(f"{path} is not in the library.", "`pit status` lists the documents.")
            # A directory's symbolic links lead to documents that are stored under other paths.
            files = list_directory_files(absolute_path) if absolute_path.is_dir() else []
            resolved[absolute_path] = ids.union(*(current.get(file, ()) for file in files))
        return resolved


def _index_by_ancestor(entries: Sequence[Entry]) -> dict[Path, set[str]]:
    """Map each document's path, and each directory above it, to document ids, so that a lookup takes constant time."""
    ids: dict[Path, set[str]] = {}
    for entry in entries:
        for ancestor in (Path(entry.path), *Path(entry.path).parents):
            ids.setdefault(ancestor, set()).add(entry.id)
    return ids


def _redact_run(run: Run, redactor: Redactor) -> None:
    report = run.report
    assert report
    run.update_config(knows_removed=True)
    questions = redactor.redact_derived_questions(run.questions)
    run.save_report(redactor.redact_report(report, questions))
    run.save_questions(questions)
    run.delete_files((*RUN_SCRATCH_FILES, *RUN_CARD_FILES))
    documents, training_split = (
        {
            path: digest
            for path, digest in paths.items()
            if path not in redactor.paths and digest not in redactor.digests
        }
        for paths in (run.config.documents, run.config.training_split)
    )
    run.update_config(documents=documents, training_split=training_split)


def _redact_training_split(workspace: Workspace, redactor: Redactor) -> None:
    split = Workspace(workspace.training_split_directory)
    if entries := read_library(split):
        kept = [
            entry
            for entry in entries
            if entry.path not in redactor.paths
            and redactor.passage_ids.isdisjoint(passage.id for passage in entry.document.passages)
        ]
        save_library(split, kept)
        split.delete_partial_files()
