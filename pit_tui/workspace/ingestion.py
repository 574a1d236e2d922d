"""Adding files to the library, and bringing the stored documents up to date."""

from collections.abc import Sequence
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_record, write_records
from pit_tui.documents.finding import find_files
from pit_tui.schemas.document import Skipped
from pit_tui.schemas.library import DirectoryOptions, IngestResult, Sources
from pit_tui.workspace.edits import build_document_index, read_edits
from pit_tui.workspace.layout import is_workspace_file
from pit_tui.workspace.library import save_library
from pit_tui.workspace.scanning import Scan, scan_library
from pit_tui.workspace.sources import (
    EXPORTED,
    REMOVED,
    get_directory_options,
    hash_path,
    is_valid_unicode,
    read_sources,
)
from pit_tui.workspace.user_questions import read_imported_questions
from pit_tui.workspace.workspace import Workspace


class UnreadableInputError(PitError):
    def __init__(self, error: PitError, skipped: list[Skipped]) -> None:
        super().__init__(error.cause, error.remedy)
        self.skipped = skipped


def add_paths(
    workspace: Workspace, paths: Sequence[Path], include: Sequence[str] = (), omit_secrets: bool | None = None
) -> IngestResult:
    """Add `paths`, and take in every change to the stored documents and the remembered directories.

    The caller holds the lock. One unreadable file never stops the rest, but once they are stored, it is an error if
    one of `paths` yielded no document. `include` and `omit_secrets` are remembered for `paths`, or for the whole
    library if there are none.
    """
    named_paths = dict.fromkeys(path.expanduser().resolve() for path in paths)
    stored_sources = read_sources(workspace)
    sources = _remember_paths(stored_sources, list(named_paths), include, omit_secrets)
    patterns = {pattern for path in named_paths for pattern in get_directory_options(sources, path).include}
    files, unsupported = find_files(paths, sorted(patterns))
    files = [file for file in files if not is_workspace_file(file)]
    unsupported = [skipped for skipped in unsupported if not is_workspace_file(Path(skipped.path))]
    scan = scan_library(workspace, sources, files, named_paths, omit_secrets)
    exclusions = dict(sources.exclusions)
    for path, digest in scan.changed_exclusions.items():
        exclusions[hash_path(path)] = (*exclusions.get(hash_path(path), ()), digest)
    sources = sources.replace(exclusions=exclusions, skipped=tuple(scan.fingerprints), refusals=scan.refusals)
    if sources != stored_sources:
        write_record(workspace.sources_path, sources)
    if scan.entries != scan.stored:
        save_library(workspace, scan.entries)
        _assign_user_questions(workspace)
    reported_files = {*files, *(Path(entry.path) for entry in scan.stored)}
    skipped = [*unsupported, *scan.list_skipped(reported_files)]
    if error := _find_input_error(list(named_paths), files, unsupported, scan):
        raise UnreadableInputError(error, skipped)
    return _build_result(scan, set(map(str, files)), skipped)


def _remember_paths(
    sources: Sources, paths: Sequence[Path], include: Sequence[str], omit_secrets: bool | None
) -> Sources:
    """Return `sources` with the directories among `paths` and their options, and without the exclusions of `paths`."""
    directories = dict(sources.directories)
    for path in paths:
        if path.is_dir() and is_valid_unicode(path):
            directories[str(path)] = get_directory_options(sources, path)
    for directory, options in directories.items() if include or omit_secrets is not None else ():
        if not paths or any(map(Path(directory).is_relative_to, paths)):
            directories[directory] = DirectoryOptions(
                include=tuple(include) or options.include,
                omit_secrets=options.omit_secrets if omit_secrets is None else omit_secrets,
            )
    path_hashes = set(map(hash_path, paths))
    exclusions = {key: digests for key, digests in sources.exclusions.items() if key not in path_hashes}
    return sources.replace(directories=directories, exclusions=exclusions)


def _assign_user_questions(workspace: Workspace) -> None:
    """Tie to its document each of the user's questions that was stored before that document."""
    imported = read_imported_questions(workspace)
    if not imported and not workspace.edits_path.exists():
        return
    index = build_document_index(workspace)
    if (assigned := [index.assign_document(question) for question in imported]) != imported:
        write_records(workspace.imported_path, assigned)
    with workspace.lock_edits():
        edits = read_edits(workspace)
        updated = [edit.replace(new=edit.new and index.assign_document(edit.new)) for edit in edits]
        if updated != edits:
            write_records(workspace.edits_path, updated)


def _find_input_error(
    named_paths: Sequence[Path], files: Sequence[Path], unsupported: Sequence[Skipped], scan: Scan
) -> PitError | None:
    """Return the error of the first named path that yielded no document. A duplicate counts as a document."""
    errors = {Path(skipped.path): PitError(f"Can't read {skipped.path}: {skipped.reason}.") for skipped in unsupported}
    for path, reason in scan.filtered.items():
        if reason in (EXPORTED, REMOVED):
            errors[path] = PitError(f"Can't add {path}: {reason}.")
    errors |= scan.errors
    productive = {path for file in files if file not in errors for path in (file, *file.parents)}
    for path in named_paths:
        if path in productive:
            continue
        if is_workspace_file(path):
            return PitError(f"Can't add {path}: it is among a workspace's own files.")
        for file, error in reversed(errors.items()):
            if file.resolve().is_relative_to(path):
                return error
    return None


def _build_result(scan: Scan, named_files: set[str], skipped: list[Skipped]) -> IngestResult:
    stored = {entry.id: entry for entry in scan.stored}
    added, unchanged, warnings = [], [], []
    for entry in scan.entries:
        old = stored.get(entry.id)
        if not entry.document.passages:
            if old and old.document.passages:
                warnings.append(f"The earlier text of {entry.path} is no longer learned.")
        elif not old or (old.path, old.text_hash) != (entry.path, entry.text_hash):
            added.append(entry.path)
            if old and old.path != entry.path and old.digest != entry.digest:
                warnings.append(f"{entry.path} replaces {old.path}: it was taken for a renamed and edited version.")
            warnings += [f"{entry.name}: {warning}" for warning in entry.document.warnings]
        elif not Path(entry.path).exists():
            warnings.append(f"{entry.path} is missing. Its stored text is learned until you `pit remove` it.")
        elif entry.path in named_files:
            unchanged.append(entry.path)
    return IngestResult(added=added, unchanged=unchanged, skipped=skipped, warnings=warnings)
