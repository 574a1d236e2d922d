"""Named workspaces in the user's data directory."""

import re
import unicodedata
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.workspace.workspace import Workspace, get_data_directory

DEFAULT_LIBRARY = "default"
_LIBRARY_NAME = re.compile(r"\w[\w -]{0,59}")


def open_workspace(directory: Path | None, library: str | None) -> Workspace:
    """Open a workspace without creating it. `library` wins over `directory`, which may come from PIT_WORKSPACE."""
    if library is None:
        return Workspace(directory)
    name = unicodedata.normalize("NFC", library.strip())
    if not _LIBRARY_NAME.fullmatch(name):
        remedy = "Use up to 60 letters, digits, spaces, - and _. For a path, use --workspace."
        raise PitError(f"'{library}' is not a valid library name.", remedy)
    # Names ignore case, so that they mean the same on every file system.
    name = next((known for known in list_libraries() if known.casefold() == name.casefold()), name)
    return Workspace(_get_library_directory(name))


def list_libraries() -> list[str]:
    """Return the default library's name, and then the others' in alphabetical order."""
    names = (path.name for path in (get_data_directory() / "libraries").glob("*/"))
    return [DEFAULT_LIBRARY, *sorted(filter(_LIBRARY_NAME.fullmatch, names), key=str.casefold)]


def get_library_name(workspace: Workspace) -> str | None:
    """Return the name that opens `workspace`, or None if it is outside the data directory."""
    names = (DEFAULT_LIBRARY, workspace.directory.name)
    return next((name for name in names if _get_library_directory(name).resolve() == workspace.directory), None)


def _get_library_directory(name: str) -> Path:
    return get_data_directory() / ("workspace" if name == DEFAULT_LIBRARY else f"libraries/{name}")
