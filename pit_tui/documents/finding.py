"""Expansion of the paths that the user names into the files to read."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.documents.formats import OPT_IN_SUFFIXES
from pit_tui.documents.formats.keep import is_keep_file
from pit_tui.documents.reading import KEY_FILE_REASON, SUPPORTED_FORMATS, describe_os_error, get_rejection_reason
from pit_tui.schemas.document import Skipped

_PROGRAM_DIRECTORIES = {"node_modules", "__pycache__", "__MACOSX", "$RECYCLE.BIN"}
_OBSIDIAN_TEMPLATE_SETTINGS = {"templates.json": "folder", "plugins/templater-obsidian/data.json": "templates_folder"}


def find_files(paths: Sequence[Path], include: Sequence[str] = ()) -> tuple[list[Path], list[Skipped]]:
    """Return the resolved files at or below `paths`, each once, and the skipped ones with their reasons.

    Inside a directory, configuration and scripts are skipped unless they match a glob pattern in `include`.
    """
    reasons: dict[Path, str | None] = {}
    for path in map(Path.expanduser, paths):
        try:
            path.stat()
        except OSError as error:
            raise PitError(f"Can't add {path}: {describe_os_error(error)}.", "Check the path.") from error
        results = list(_Walker(include).visit_path(path.absolute()))
        if path.is_dir() and all(reason for _, reason in results):
            example = f" ({results[0][0].name}: {results[0][1]})" if results else ""
            raise PitError(f"There is no document to read in {path}{example}.", SUPPORTED_FORMATS)
        # A file that is named directly is read, even if its directory's walk skips it.
        reasons.update((file, reason) for file, reason in results if reasons.get(file, "") is not None)
    skipped = [Skipped(path=str(file), reason=reason) for file, reason in reasons.items() if reason]
    return [file for file, reason in reasons.items() if not reason], skipped


@dataclass
class _Walker:
    include: Sequence[str]
    visited_directories: set[Path] = field(default_factory=set)
    template_directories: set[Path] = field(default_factory=set)

    def visit_path(self, path: Path) -> Iterator[tuple[Path, str | None]]:
        """Yield each file at or below `path`, with the reason to skip it or None."""
        try:
            resolved = path.resolve(strict=True)
            if not resolved.is_dir():
                reason = (
                    KEY_FILE_REASON if get_rejection_reason(path) == KEY_FILE_REASON else get_rejection_reason(resolved)
                )
                reason = reason or (None if resolved.is_file() else "it is not a regular file")
                yield (path if reason else resolved), reason
            elif resolved not in self.visited_directories:
                self.visited_directories.add(resolved)
                self.template_directories.update(_find_template_directories(resolved))
                for child in sorted(resolved.iterdir()):
                    if reason := self._get_skip_reason(child):
                        yield child, reason
                    else:
                        yield from self.visit_path(child)
        except FileNotFoundError:
            yield path, "it is a broken link"
        except OSError as error:
            yield path, describe_os_error(error)

    def _get_skip_reason(self, path: Path) -> str | None:
        """Return why an entry of a directory is not one of the user's documents, or None."""
        name, suffix = path.name, path.suffix.lower()
        if name.startswith("."):
            return KEY_FILE_REASON if get_rejection_reason(path) == KEY_FILE_REASON else "it is hidden"
        if name.startswith("~$"):
            return "it is an Office lock file"
        if name in _PROGRAM_DIRECTORIES:
            return "it is a program's directory"
        if path in self.template_directories:
            return "it holds Obsidian templates"
        if name.endswith("_files") and any(path.with_name(name[:-6] + end).exists() for end in (".html", ".htm")):
            return "it holds the parts of a saved web page"
        if suffix == ".html" and is_keep_file(path.with_suffix(".json")):
            return "it is a second copy of a Google Keep note"
        is_included = any(path.match(pattern, case_sensitive=False) for pattern in self.include)
        if suffix in OPT_IN_SUFFIXES and not (is_included or path.is_dir() or is_keep_file(path)):
            return f"it is configuration or code; name it, or use --include '*{suffix}'"
        return None


def _find_template_directories(vault: Path) -> Iterator[Path]:
    for settings_file, key in _OBSIDIAN_TEMPLATE_SETTINGS.items():
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            yield vault / json.loads((vault / ".obsidian" / settings_file).read_bytes())[key].strip("/")
