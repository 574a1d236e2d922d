"""A document and its passages."""

from functools import cached_property
from typing import Literal

from pit_tui.common.records import Record, compute_hash


class Passage(Record):
    """A chunk of a document, with the title and headings that give it context."""

    title: str
    heading: tuple[str, ...] = ()
    """The headings above it, outermost first, without the title."""
    place: str
    """Its location in the file, such as "page 3", "line 12" or "row 4"."""
    text: str
    kind: Literal["prose", "row", "fields"] = "prose"
    """A row describes its own first cell. Fields (mail headers, front matter) describe the document."""
    cells: tuple[tuple[str, str], ...] = ()
    """For a row or fields: each name with its value, as they appear in `text`."""
    author: str = ""
    """Who "I" refers to, if not the documents' owner: a mail's sender, or the speaker in a chat."""

    @cached_property
    def id(self) -> str:
        # Without `place`, so that text which only moved keeps its questions.
        return compute_hash(self.titled_text, self.author)

    @property
    def label(self) -> str:
        return " > ".join((self.title, *self.heading))

    @property
    def titled_text(self) -> str:
        """The text that is learned."""
        return f"{self.label}\n{self.text}"


class Document(Record):
    """The readable content of one file."""

    title: str
    passages: tuple[Passage, ...]
    warnings: tuple[str, ...] = ()
    """What was left out or needs attention, such as pages without text."""
    secrets: tuple[str, ...] = ()
    """The locations of the password-like text that `passages` contain."""
    needs_ocr: bool = False
    """Whether scanned pages were left out because Tesseract was not installed."""


class Skipped(Record):
    """A file that was left out, and why."""

    path: str
    reason: str

    @property
    def notice(self) -> str:
        return f"Skipped {self.path}: {self.reason.rstrip('.')}."
