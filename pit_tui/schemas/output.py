"""The record of a file or an Ollama model that pit wrote outside its own workspace files."""

from typing import Literal

from pit_tui.common.records import Record


class Output(Record):
    kind: Literal["file", "ollama"] = "file"
    location: str
    """An absolute path, or the name of an Ollama model."""
    directory: str = ""
    """The exported directory that the file is part of, if any."""
    digest: str = ""
    """The hash of the file's bytes. Empty if it is unknown, so that no file matches."""
    run: int | None = None
    """The run that it was exported from, while that run exists."""
    documents: tuple[str, ...] = ()
    """The ids of the documents whose content it holds."""
