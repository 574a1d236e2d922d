"""Reading one file into a document."""

import re
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.documents import limits, secrets
from pit_tui.documents.blocks import DamagedFileError, UnreadableError
from pit_tui.documents.formats import READERS, read_by_suffix
from pit_tui.schemas.document import Document
lazy from pit_tui.documents import ocr
lazy from pit_tui.documents.cleaning import clean_text, strip_notion_ids
lazy from pit_tui.documents.passages import build_document

READER_VERSION = 1
"""Increment it when a reader's output changes, so that stored documents are read again."""
SUPPORTED_FORMATS = (
    "pit reads PDF, Word, PowerPoint, Excel, OpenDocument, RTF, EPUB, CSV, HTML, Markdown, text, mail, calendars, "
    "contacts, exported notes and chats, transcripts and scans."
)
KEY_FILE_REASON = "it looks like a key or secrets file"


def get_suffix(path: Path) -> str:
    """Return the suffix that selects the reader. Apple Mail exports a mailbox as a file named "mbox"."""
    return ".mbox" if path.name == "mbox" else path.suffix.lower()


def get_rejection_reason(path: Path) -> str | None:
    """Return why the name of `path` rules the file out, or None."""
    if secrets.is_key_file(path.name):
        return KEY_FILE_REASON
    if get_suffix(path) not in READERS:
        return f"its type ({path.suffix or 'no extension'}) is not supported"
    return None


def describe_os_error(error: OSError) -> str:
    return "it doesn't exist" if isinstance(error, FileNotFoundError) else (error.strerror or str(error)).lower()


def read_document(path: Path, omit_secrets: bool = False) -> Document:
    """Read the file at `path`, or raise a PitError that names it and the cause.

    With `omit_secrets`, the lines that look like passwords are left out.
    """
    try:
        return _read_file(path, omit_secrets)
    except Exception as error:  # Parsers fail in many ways on a damaged file, and one file must not stop the rest.
        refusal = convert_read_error(error)
        raise PitError(f"Can't read {clean_text(path.name)}: {refusal.reason}.", refusal.remedy) from error


def can_read_more(document: Document) -> bool:
    """Return whether `document` has scanned pages that Tesseract, installed since, can read."""
    return document.needs_ocr and ocr.find_tesseract() is not None


def format_document(document: Document) -> str:
    """Return the text that is learned, with each title and heading stated once."""
    parts: list[str] = []
    previous_path: tuple[str, ...] = ()
    for passage in document.passages:
        path = (passage.title, *passage.heading)
        parts += [name for depth, name in enumerate(path, 1) if path[:depth] != previous_path[:depth]]
        parts.append(passage.text)
        previous_path = path
    return "\n\n".join(parts)


def convert_read_error(error: Exception) -> UnreadableError:
    """Return the cause and remedy for any `error` that reading a file raised."""
    match error:
        case UnreadableError():
            return error
        case OSError(errno=int()):
            remedy = "Check the path." if isinstance(error, FileNotFoundError) else "Check that you can open it."
            return UnreadableError(describe_os_error(error), remedy)
        case ImportError():
            return UnreadableError(f"a library failed to load ({error})", "Install pit again.")
        case UnicodeDecodeError():
            return UnreadableError(f"its text is not valid {error.encoding}", "Save it as UTF-8.")
        case MemoryError():
            return UnreadableError("it doesn't fit in memory", limits.REMEDY)
        case RecursionError():
            return UnreadableError("its content is nested too deeply", "Flatten its structure.")
    # Not the message, which may quote the file's secrets.
    return DamagedFileError(type(error).__name__)


def _read_file(path: Path, omit_secrets: bool) -> Document:
    size = path.stat().st_size
    if not path.is_file():
        raise UnreadableError("it is a directory" if path.is_dir() else "it is not a regular file", "Name a document.")
    if reason := get_rejection_reason(path):
        raise UnreadableError(reason, secrets.REMEDY if reason == KEY_FILE_REASON else SUPPORTED_FORMATS)
    if not size:
        raise UnreadableError("it is empty")
    limits.check_limit(size / 1e6, limits.MAX_FILE_MB, "MB")
    document = build_document(
        read_by_suffix(path.read_bytes(), get_suffix(path)), _derive_title(path.stem), omit_secrets
    )
    if not document.passages:
        raise UnreadableError("it has no text", " ".join(document.warnings))
    return document


def _derive_title(stem: str) -> str:
    separators = r"_|%20" if " " in stem else r"_|%20|(?<!\d)-|-(?!\d)"
    title = clean_text(re.sub(separators, " ", strip_notion_ids(stem)))
    return title[:1].upper() + title[1:] or "Untitled"
