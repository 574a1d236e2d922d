"""The names of the files in a workspace. pit deletes no file that is not named here."""

import re
from contextlib import suppress
from pathlib import Path

from pit_tui.schemas.export_options import LORA, SMALLEST_FIRST

SETTINGS_FILE = "workspace.json"
RUN_CONFIG_FILE = "run.json"
RUN_CARD_FILES = tuple(f"{quant}.card.md" for quant in (*SMALLEST_FIRST, LORA))
RUN_EXPORT_FILES = (
    *(f"{quant}.{suffix}" for quant in (*SMALLEST_FIRST, LORA) for suffix in ("gguf", "Modelfile")),
    f"{LORA}.base.gguf",
    *RUN_CARD_FILES,
)
RUN_SCRATCH_FILES = ("checkpoint.safetensors", "replay.jsonl")
RUN_RESULT_FILES = ("report.json", "events.jsonl", "adapter.safetensors", "exports.jsonl", *RUN_EXPORT_FILES)
RUN_FILES = (*RUN_SCRATCH_FILES, *RUN_RESULT_FILES, "questions.jsonl", RUN_CONFIG_FILE)
"""In the order of deletion. The configuration goes last, so that an interrupted deletion is repeated."""

_CACHE_FILE = re.compile(r"(?:[0-9a-f]{16}(?:-\w+)?\.(?:jsonl|gguf|safetensors)|\..+\.part)")
_RUN_NUMBER = re.compile(r"[1-9][0-9]*")


class Layout:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.settings_path = directory / SETTINGS_FILE
        self.library_path = directory / "library.jsonl"
        self.sources_path = directory / "library-sources.json"
        self.questions_path = directory / "questions.jsonl"
        self.imported_path = directory / "imported.jsonl"
        self.edits_path = directory / "edits.jsonl"
        self.outputs_path = directory / "written-files.jsonl"
        self.practice_path = directory / "practice.jsonl"
        self.theme_path = directory / ".theme"
        self.lock_path = directory / ".lock"
        self.edits_lock_path = directory / ".edits.lock"
        self.drafts_directory = directory / "drafts"
        self.base_model_directory = directory / "untrained"
        self.runs_directory = directory / "runs"
        self.training_split_directory = self.drafts_directory / "training-split"
        """A workspace of its own, for the questions about a training split."""
        self.subdirectories = (self.drafts_directory, self.base_model_directory, self.runs_directory)
        self.data_paths = (
            self.library_path,
            self.sources_path,
            self.questions_path,
            self.imported_path,
            self.edits_path,
            self.outputs_path,
            self.practice_path,
        )

    def list_run_directories(self) -> list[Path]:
        """Return the numbered directories in `runs`, in numeric order. Others, such as "1 copy", are the user's."""
        directories = (path for path in self.runs_directory.glob("*/") if _RUN_NUMBER.fullmatch(path.name))
        return sorted(directories, key=lambda path: int(path.name))

    def delete_partial_files(self) -> None:
        """Delete what a crash left half written."""
        for path in self.data_paths:
            path.with_name(f".{path.name}.part").unlink(missing_ok=True)
        for directory in (self.drafts_directory, *self.list_run_directories()):
            for path in directory.glob(".*.part"):
                path.unlink()


def list_cache_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that pit named by a hash of their inputs, and its partial files."""
    return [path for path in directory.glob("*") if _CACHE_FILE.fullmatch(path.name)]


def is_workspace_file(path: Path) -> bool:
    """Return whether `path` is one of the files of any workspace, or lies in one of its subdirectories."""
    return any(
        part.name in _RESERVED_NAMES and part.with_name(SETTINGS_FILE).exists() for part in (path, *path.parents)
    )


def delete_cache_workspace(directory: Path) -> None:
    """Delete a nested workspace that holds only a library and its questions. Other files in `directory` stay."""
    layout = Layout(directory)
    if not layout.settings_path.exists():
        return
    layout.delete_partial_files()
    cached_paths = (*list_cache_files(layout.drafts_directory), layout.questions_path, layout.library_path)
    for path in (*cached_paths, layout.lock_path, layout.edits_lock_path):
        path.unlink(missing_ok=True)
    with suppress(OSError):  # a directory that is not empty stays
        for subdirectory in filter(Path.exists, layout.subdirectories):
            subdirectory.rmdir()
        layout.settings_path.unlink()
        directory.rmdir()


_RELATIVE = Layout(Path())
_RESERVED_NAMES = {path.name for path in (_RELATIVE.settings_path, *_RELATIVE.data_paths, *_RELATIVE.subdirectories)}
