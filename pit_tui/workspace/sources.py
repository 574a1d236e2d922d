"""Which files belong in the library: those in the remembered directories, less removed documents and pit's exports."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import read_record
from pit_tui.common.records import compute_hash
from pit_tui.schemas.library import DirectoryOptions, Sources
from pit_tui.workspace.layout import is_workspace_file
from pit_tui.workspace.outputs import read_outputs
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.documents.finding import find_files

EXPORTED = "pit exported it"
REMOVED = "it was removed from the library (add it by name to bring it back)"


def read_sources(workspace: Workspace) -> Sources:
    return read_record(workspace.sources_path, Sources) if workspace.sources_path.exists() else Sources()


def is_valid_unicode(path: Path) -> bool:
    """Return whether `path` can be stored in JSON."""
    return str(path) == str(path).encode(errors="replace").decode()


def get_directory_options(sources: Sources, path: Path) -> DirectoryOptions:
    """Return the options of the nearest remembered directory at or above `path`."""
    options = (sources.directories.get(str(directory)) for directory in (path, *path.parents))
    return next(filter(None, options), DirectoryOptions())


def hash_path(path: Path) -> str:
    return compute_hash(path.as_uri())


def compute_fingerprint(path: Path) -> str:
    """Return a hash that changes when the file at `path` does, without reading it."""
    stat = path.stat()
    return compute_hash(path.as_uri(), str(stat.st_size), str(stat.st_mtime_ns))


def iterate_source_files(sources: Sources) -> Iterator[Path]:
    """Yield the readable types of file in the remembered directories."""
    for directory, options in sources.directories.items():
        yield from list_directory_files(Path(directory), options.include)


def list_directory_files(directory: Path, include: Sequence[str] = ()) -> list[Path]:
    try:
        files, _ = find_files([directory], include)
    except PitError:  # it has no documents, or its drive is not mounted
        return []
    return [file for file in files if not is_workspace_file(file)]


class FileFilter:
    """Decides whether a file that is not in the library stays out of it."""

    def __init__(self, workspace: Workspace, sources: Sources) -> None:
        self._sources = sources
        outputs = read_outputs(workspace)
        self._output_paths = {output.location for output in outputs}
        self._output_digests = {output.digest for output in outputs}
        self._exclusions_by_digest = defaultdict(set)
        for path_hash, digests in sources.exclusions.items():
            for digest in digests:
                self._exclusions_by_digest[digest].add(path_hash)

    def is_export(self, digest: str) -> bool:
        return digest in self._output_digests

    def get_skip_reason(self, path: Path, digest: str) -> str | None:
        """Return why a file that was found in a directory is left out, if it is."""
        if self.is_export(digest) or str(path) in self._output_paths:
            return EXPORTED
        if self.is_in_removed_directory(path) or hash_path(path) in self._sources.exclusions:
            return REMOVED
        path_hashes = self._exclusions_by_digest.get(digest)
        if path_hashes and not path_hashes.issubset(map(hash_path, path.parents)):
            return REMOVED  # a copy of a removed document, or the document under another name
        return None

    def is_in_removed_directory(self, path: Path) -> bool:
        """The nearest directory above `path` that was added or removed decides."""
        for directory in path.parents if self._sources.exclusions else ():
            if str(directory) in self._sources.directories:
                return False
            if hash_path(directory) in self._sources.exclusions:
                return True
        return False
