"""The output of every format reader: a file's content in reading order, before it is split into passages."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

type HeaderHint = Literal["marked", "expected", "unknown", "absent"]
"""What the format says about a table's header row. A spreadsheet is "expected" to have one."""

MAX_BLOCKS_PER_CELL = 12
CHECKED_BOX, UNCHECKED_BOX = "☒", "☐"


@dataclass(frozen=True)
class Title:
    """The title of the blocks that follow. A mailbox has one for each message."""

    text: str
    author: str = ""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int
    """A lower level is further out. Only the order matters."""
    location: str
    can_be_title: bool = True


@dataclass(frozen=True)
class Paragraph:
    """Unwrapped text. A newline ends a sentence or a list item."""

    text: str
    location: str
    is_code: bool = False
    """Whether lines, indentation and punctuation are kept verbatim."""
    author: str = ""
    """The speaker, in a chat or a transcript."""


@dataclass(frozen=True)
class Row:
    """A table row. The text of a merged cell is repeated in each position that it covers."""

    cells: Sequence[str]
    location: str
    is_emphasized: bool = False


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]
    header: HeaderHint = "unknown"


@dataclass(frozen=True)
class Fields:
    """Named values that describe the document or, for the kind "row", their own first cell."""

    cells: Sequence[tuple[str, str]]
    location: str
    kind: Literal["fields", "row"] = "fields"
    captions: tuple[str, ...] = ()
    """The headings that a row has inside its table."""


@dataclass(frozen=True)
class ReadWarning:
    """Names a part of the file that was left out or may be misread."""

    message: str
    needs_ocr: bool = False
    """Whether installing Tesseract would make that part readable."""


type Block = Title | Heading | Paragraph | Table | Fields | ReadWarning


class UnreadableError(Exception):
    """A reader refuses a file. `reason` completes "Can't read FILE: "."""

    def __init__(self, reason: str, remedy: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.remedy = remedy


class DamagedFileError(UnreadableError):
    def __init__(self, detail: str = "") -> None:
        reason = "it is damaged, or isn't the type that its name says"
        super().__init__(
            f"{reason} ({detail})" if detail else reason, "Open it in its own program and save a new copy."
        )


class EncryptedFileError(UnreadableError):
    def __init__(self) -> None:
        super().__init__("it is protected by a password", "Open it with the password and save a copy without one.")


def join_text(blocks: Sequence[Block]) -> str:
    """Return the text of the headings and paragraphs in `blocks`, joined by spaces."""
    return " ".join(block.text for block in blocks if isinstance(block, Heading | Paragraph))


def prepend_marker(marker: str, blocks: list[Block]) -> list[Block]:
    """Put a list `marker` before the first line of an item's `blocks`."""
    if blocks and isinstance(first := blocks[0], Heading | Paragraph):
        return [replace(first, text=f"{marker} {first.text.lstrip()}".lstrip()), *blocks[1:]]
    return blocks


def set_location(block: Block, location: str) -> Block:
    """Return `block` at another location. In `location`, "{}" stands for the present one."""
    if isinstance(block, Table):
        rows = [replace(row, location=location.replace("{}", row.location)) for row in block.rows]
        return replace(block, rows=rows)
    if isinstance(block, Heading | Paragraph | Fields):
        return replace(block, location=location.replace("{}", block.location))
    return block


def format_cells(cells: Sequence[tuple[str, str]]) -> str:
    return "; ".join(f"{name}: {value}" if name else value for name, value in cells)


def is_layout_table(cells: Sequence[Sequence[Block]]) -> bool:
    """Return whether a table with these `cells` arranges a page instead of holding data."""
    return any(len(cell) > MAX_BLOCKS_PER_CELL or any(isinstance(block, Table) for block in cell) for cell in cells)
