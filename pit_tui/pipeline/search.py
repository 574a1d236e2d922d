"""Searching a workspace's documents. No language model runs."""

from pit_tui.common.errors import PitError
from pit_tui.exam.sources import SourceIndex
from pit_tui.schemas.attribution import Source
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.library import read_library
from pit_tui.workspace.user_questions import read_user_answers
from pit_tui.workspace.workspace import Workspace

_index_cache: dict[tuple[object, ...], SourceIndex] = {}


def load_index(workspace: Workspace) -> SourceIndex:
    """Return the index of the library and of the user's own answers. It is rebuilt when one of their files changes."""
    paths = (workspace.library_path, workspace.questions_path, workspace.imported_path, workspace.edits_path)
    key = tuple((path, (stat := path.stat()).st_ino, stat.st_mtime_ns, stat.st_size) for path in paths if path.exists())
    if key not in _index_cache:
        _index_cache.clear()
        _index_cache[key] = SourceIndex(
            read_library(workspace), read_user_answers(workspace), read_current_questions(workspace)
        )
    return _index_cache[key]


def search_sources(index: SourceIndex, query: str, limit: int) -> list[Source]:
    """Return the best matches of `query`, with the matching words highlighted."""
    if not index.sources:
        raise PitError("There are no documents in this workspace.", "Add some with `pit add PATH`.")
    return [index.annotate_source(index.sources[match.index], query) for match in index.search(query, limit)]
