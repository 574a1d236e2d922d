"""The directory that holds a library, its questions and its runs. docs/workspace.md describes the format."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import cast

from platformdirs import user_data_path
lazy from filelock import FileLock, Timeout

from pit_tui.common.errors import PitError
from pit_tui.common.files import read_record, read_records, write_record
from pit_tui.common.records import Record
from pit_tui.schemas.settings import FORMAT_VERSION, Settings
from pit_tui.workspace.layout import Layout
lazy from pit_tui.workspace.migration import LegacyWorkspace, convert_settings, migrate_workspace

LOCK_TIMEOUT_SECONDS = 3
"""Long enough for an interrupted job to finish saving."""


def get_data_directory() -> Path:
    return user_data_path("pit", appauthor=False)


class Workspace(Layout):
    def __init__(self, directory: Path | None = None) -> None:
        super().__init__((directory or get_data_directory() / "workspace").expanduser().resolve())
        self._validate_directory()

    @property
    def settings(self) -> Settings:
        settings = read_record(self.settings_path, Settings) if self.settings_path.exists() else Settings()
        return convert_settings(settings) if settings.format < FORMAT_VERSION else settings

    def update_settings(self, **changes: object) -> None:
        write_record(self.settings_path, self.settings.replace(**changes))

    def read_record[R: Record](self, path: Path, record_type: type[R]) -> R:
        """Read a JSON file in the current format, whichever format it is stored in."""
        migrated = self._read_migrated(path)
        return read_record(path, record_type) if migrated is None else cast("R", migrated)

    def read_records[R: Record](self, path: Path, record_type: type[R]) -> list[R]:
        """Read a JSON Lines file in the current format, whichever format it is stored in."""
        migrated = self._read_migrated(path)
        return read_records(path, record_type) if migrated is None else list(cast("list[R]", migrated))

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the write lock, after creating or migrating the workspace if necessary. Readers need no lock."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._acquire(self.lock_path):
            if not self.settings_path.exists():
                self.update_settings()
            elif self._is_legacy():
                migrate_workspace(self)
            for directory in self.subdirectories:
                directory.mkdir(mode=0o700, exist_ok=True)
            yield

    @contextmanager
    def lock_edits(self) -> Iterator[None]:
        """Hold the lock on the user's edits, which can change while a job holds the write lock."""
        if self._is_legacy():
            with self.lock():
                pass
        with self._acquire(self.edits_lock_path):
            yield

    @contextmanager
    def _acquire(self, lock_path: Path) -> Iterator[None]:
        if not os.access(self.directory, os.W_OK):
            remedy = "Make it writable, or copy it elsewhere and name the copy with --workspace. `pit ask` still works."
            raise PitError(f"The workspace {self.directory} is read-only.", remedy)
        try:
            lock = FileLock(lock_path, mode=0o600).acquire(timeout=LOCK_TIMEOUT_SECONDS)
        except Timeout:
            remedy = "Wait for it to finish, or choose another with --workspace."
            raise PitError(f"Another pit is working in {self.directory}.", remedy) from None
        with lock:
            yield

    def _is_legacy(self) -> bool:
        return self.settings.format < FORMAT_VERSION

    @cached_property
    def _legacy(self) -> LegacyWorkspace:
        return LegacyWorkspace(self)

    def _read_migrated(self, path: Path) -> object:
        return self._legacy.read(path) if self._is_legacy() else None

    def _validate_directory(self) -> None:
        remedy = "Choose a new or empty directory with --workspace."
        if self.directory.is_file():
            raise PitError(f"The workspace {self.directory} is a file, not a directory.", remedy)
        if self.settings_path.exists():
            with suppress(ValueError, KeyError, TypeError):  # `settings` reports a damaged file
                if json.loads(self.settings_path.read_bytes())["format"] > FORMAT_VERSION:
                    cause = f"The workspace {self.directory} was made by a newer pit."
                    raise PitError(cause, "Upgrade pit to open it.")
            return
        for path in (*self.data_paths, *self.subdirectories):
            if path.exists():
                raise PitError(
                    f"{self.directory} is not a workspace, and already has a '{path.name}'.",
                    remedy,
                )
