"""Comparing the library with the files on disk. A scan writes nothing, and the user's files are only ever read."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.records import compute_hash
from pit_tui.schemas.document import Document, Skipped
from pit_tui.schemas.library import Entry, Sources
from pit_tui.workspace.hashing import compute_file_digest
from pit_tui.workspace.identity import allocate_id, continue_document, match_documents
from pit_tui.workspace.library import read_library
from pit_tui.workspace.sources import (
    EXPORTED,
    REMOVED,
    FileFilter,
    compute_fingerprint,
    get_directory_options,
    hash_path,
    is_valid_unicode,
    iterate_source_files,
)
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.documents.reading import READER_VERSION, can_read_more, describe_os_error, read_document


@dataclass
class Scan:
    stored: list[Entry]
    entries: list[Entry] = field(default_factory=list)
    """The library as the files now stand."""
    errors: dict[Path, PitError] = field(default_factory=dict)
    """The files that could not be read."""
    filtered: dict[Path, str] = field(default_factory=dict)
    """The exports, removed documents and duplicates, each with the reason to leave it out."""
    fingerprints: list[str] = field(default_factory=list)
    """Those of the unreadable files and the duplicates."""
    refusals: dict[str, str] = field(default_factory=dict)
    """See `Sources.refusals`."""
    changed_exclusions: dict[Path, str] = field(default_factory=dict)
    """The digest of each removed file that has a new name or new content."""

    def list_skipped(self, named_files: Collection[Path]) -> list[Skipped]:
        """Return the unreadable files, the changed exclusions, and the other filtered files among `named_files`."""
        reasons = {path: str(error).removeprefix(f"Can't read {path.name}: ") for path, error in self.errors.items()}
        reported = {*named_files, *self.changed_exclusions}
        reasons |= {path: reason for path, reason in self.filtered.items() if path in reported}
        return [Skipped(path=str(path), reason=reason) for path, reason in reasons.items()]


def _is_current(entry: Entry) -> bool:
    """Return whether reading the file again would give the stored text."""
    return entry.is_fresh() and entry.reader_version == READER_VERSION and not can_read_more(entry.document)


def read_entry(path: Path) -> Entry:
    """Read one file as a document that is in no library."""
    return _read_text(_describe_file(path))


def scan_library(
    workspace: Workspace,
    sources: Sources,
    files: Iterable[Path] = (),
    named_paths: Collection[Path] = (),
    omit_secrets: bool | None = None,
) -> Scan:
    """Read the new and the changed among `files`, the stored documents and the remembered directories' files.

    A file in `named_paths` was named by the user, so it is read even if it was removed or is an edited export.
    `omit_secrets` replaces the remembered value for `files`, or for every file if no path is named.
    """
    scan, file_filter = Scan(read_library(workspace, include_empty=True)), FileFilter(workspace, sources)
    stored, scanned = {entry.path: entry for entry in scan.stored}, dict[str, Entry]()
    files, stored_digests = dict.fromkeys(files), {entry.digest for entry in scan.stored if entry.document.passages}
    for path in dict.fromkeys([*files, *filter(Path.is_file, map(Path, stored)), *iterate_source_files(sources)]):
        old = stored.get(str(path))
        should_omit = old.omit_secrets if old else get_directory_options(sources, path).omit_secrets
        if omit_secrets is not None and (path in files or not named_paths):
            should_omit = omit_secrets
        is_reusable = old and old.document.passages and old.omit_secrets == should_omit and _is_current(old)
        if old and is_reusable and not file_filter.is_export(old.digest):
            scanned[old.path] = old
            continue
        try:
            entry = _describe_file(path).replace(omit_secrets=should_omit)
        except PitError as error:  # like a missing file, one that can't be opened keeps its stored text
            scan.errors[path] = error
            continue
        if old or path in named_paths or entry.digest in stored_digests:
            reason = EXPORTED if file_filter.is_export(entry.digest) else None
        else:
            reason = file_filter.get_skip_reason(path, entry.digest)
        if reason:
            scan.filtered[path] = reason
            is_known = entry.digest in sources.exclusions.get(hash_path(path), ())
            if reason == REMOVED and not is_known and not file_filter.is_in_removed_directory(path):
                scan.changed_exclusions[path] = entry.digest
        else:
            entry = _try_read_text(scan, entry, {} if path in named_paths else sources.refusals)
        if old or entry.document.passages:
            scanned[entry.path] = entry
    matches = match_documents(stored, scanned)
    for path_name, old in matches.items():
        entry = scanned[path_name]
        if omit_secrets is None and old.omit_secrets and not entry.omit_secrets:  # the option follows a renamed file
            scanned[path_name] = _try_read_text(scan, entry.replace(omit_secrets=True), {})
    _merge_entries(scan, scanned, matches)
    return scan


def _merge_entries(scan: Scan, scanned: dict[str, Entry], matches: dict[str, Entry]) -> None:
    """Set `scan.entries`: the stored documents in their order, each in its current version, and then the new ones."""
    stored = {entry.path: entry for entry in scan.stored}
    matched_paths, entries = {old.path for old in matches.values()}, {entry.id: entry for entry in scan.stored}
    for path, old in matches.items():
        overwritten = stored.get(path) if path not in matched_paths else None
        entries[old.id] = continue_document(scanned[path], old, overwritten)
        if overwritten:
            del entries[overwritten.id]
    used_ids = {document_id for entry in scan.stored for document_id in (entry.id, *entry.replaced_ids)}
    originals = {entry.digest: entry.path for entry in entries.values() if entry.document.passages}
    for path, entry in scanned.items():
        if path in matches or not entry.document.passages:
            continue
        if original := originals.get(entry.digest):
            scan.filtered[Path(path)] = f"it is a copy of {original}"
            scan.fingerprints.append(compute_fingerprint(Path(path)))
        else:
            entry = allocate_id(entry, used_ids)
            entries[entry.id], originals[entry.digest] = entry, path
    scan.entries = list(entries.values())


def _describe_file(path: Path) -> Entry:
    """Return an entry without text. The file's state is taken first, so that an edit during the read is detected."""
    if not is_valid_unicode(path):
        raise PitError(f"Can't read {path.name}: its path is not valid Unicode.", "Rename it.")
    try:
        stat, digest = path.stat(), compute_file_digest(path)
    except OSError as error:
        raise PitError(f"Can't read {path.name}: {describe_os_error(error)}.", "Check that you can open it.") from None
    document = Document(title=path.stem, passages=())
    return Entry(path=str(path), size=stat.st_size, modified=stat.st_mtime_ns, digest=digest, document=document)


def _read_text(entry: Entry) -> Entry:
    return entry.replace(document=read_document(Path(entry.path), entry.omit_secrets), reader_version=READER_VERSION)


def _try_read_text(scan: Scan, entry: Entry, refusals: dict[str, str]) -> Entry:
    """Return `entry` with its text. If that can't be read, add the error to `scan` and return it without text.

    A file in `refusals` is not parsed again, which for a photograph would mean OCR.
    """
    key = compute_hash(entry.digest, Path(entry.path).suffix, str(entry.omit_secrets), str(READER_VERSION))
    prefix = f"Can't read {entry.name}: "
    try:
        if key in refusals:
            raise PitError(prefix + refusals[key])
        return _read_text(entry)
    except PitError as error:
        if not isinstance(error.__cause__, OSError | MemoryError) and "tesseract" not in str(error).casefold():
            scan.refusals[key] = str(error).removeprefix(prefix)
        scan.errors[Path(entry.path)] = error
        scan.fingerprints.append(compute_fingerprint(Path(entry.path)))
        return entry.replace(document=entry.document.replace(passages=()))
