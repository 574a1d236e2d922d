"""The entries of a workspace's library, and where new ones come from."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from pit_tui.common.records import Record, compute_hash
from pit_tui.schemas.document import Document, Passage, Skipped


class Entry(Record):
    """One document, with the state of its file when it was read."""

    path: str
    size: int
    modified: int
    """The file's modification time, in nanoseconds."""
    digest: str
    """The hash of the file's bytes."""
    id: str = Field(default_factory=lambda fields: fields.get("digest", ""))
    """The document's identity, which survives edits and renames."""
    replaced_ids: tuple[str, ...] = ()
    """The ids of the documents that were overwritten by moving this file onto theirs."""
    previous_paths: tuple[str, ...] = ()
    reader_version: int = 0
    omit_secrets: bool = False
    document: Document
    """It has no passages while the file is empty or unreadable."""

    @property
    def name(self) -> str:
        return Path(self.path).name

    @property
    def word_count(self) -> int:
        return sum(len(passage.text.split()) for passage in self.document.passages)

    @property
    def text_hash(self) -> str:
        """The hash of the text that is learned."""
        return compute_hash(*(passage.id for passage in self.document.passages))

    def is_fresh(self) -> bool:
        """Return whether the file still has the recorded size and modification time."""
        with suppress(OSError):
            stat = Path(self.path).stat()
            return (self.size, self.modified) == (stat.st_size, stat.st_mtime_ns)
        return False


class DirectoryOptions(Record):
    include: tuple[str, ...] = ()
    """Glob patterns of further files to read."""
    omit_secrets: bool = False


class Sources(Record):
    """What a scan adds to the library. Excluded files are stored as hashes, so that their names are gone too."""

    directories: dict[str, DirectoryOptions] = Field(default_factory=dict)
    """The directories that were added. Every scan looks for new files in them."""
    exclusions: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """For each removed file or directory, the hash of its path and the digests of its documents."""
    skipped: tuple[str, ...] = ()
    """The fingerprints of the unreadable files and duplicates that the last scan found."""
    refusals: dict[str, str] = Field(default_factory=dict)
    """Why each unreadable file was refused, by the hash of its digest and of how it was read."""


class IngestResult(Record):
    added: list[str]
    """The paths of the new and the changed documents."""
    unchanged: list[str]
    skipped: list[Skipped]
    warnings: list[str]

    @property
    def notices(self) -> list[str]:
        return [skipped.notice for skipped in self.skipped] + self.warnings


def collect_passages(entries: Iterable[Entry]) -> list[Passage]:
    """Return the passages of `entries` in order, without duplicates."""
    return list({passage.id: passage for entry in entries for passage in entry.document.passages}.values())
