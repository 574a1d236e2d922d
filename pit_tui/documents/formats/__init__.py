"""One reader for each family of file formats. A reader is a module with `read_blocks(data) -> Iterator[Block]`."""

from collections.abc import Iterator
from importlib import import_module

from pit_tui.documents.blocks import Block

_DOCUMENT_SUFFIXES = {
    "text": ".txt .text .rst .org",
    "markdown": ".md .markdown .mdown",
    "delimited": ".csv .tsv",
    "webpage": ".html .htm .xhtml",
    "epub": ".epub",
    "mail": ".eml .mbox",
    "pdf": ".pdf",
    "image": ".jpg .jpeg .png .tif .tiff .webp .heic",
    "office": ".docx .docm .doc .odt .rtf .pptx .ppsx .ppt .odp .xlsx .xlsm .xls .ods",
    "icalendar": ".ics",
    "vcard": ".vcf",
    "evernote": ".enex",
    "transcript": ".vtt .srt",
}
_OPT_IN_SUFFIXES = {
    "json": ".json .jsonl",
    "yaml": ".yaml .yml",
    "toml": ".toml",
    "script": ".sh .bash .zsh .fish .ps1 .bat .py .js .ts .rb .pl .sql",
}
READERS = {
    suffix: module
    for module, suffixes in (_DOCUMENT_SUFFIXES | _OPT_IN_SUFFIXES).items()
    for suffix in suffixes.split()
}
"""The module that reads each suffix. It is imported on first use."""
OPT_IN_SUFFIXES = frozenset(" ".join(_OPT_IN_SUFFIXES.values()).split())
"""Configuration and code, which are read only on request."""


def read_by_suffix(data: bytes, suffix: str) -> Iterator[Block]:
    """Read `data` with the reader for `suffix`, a key of READERS."""
    return import_module(f"{__name__}.{READERS[suffix]}").read_blocks(data)
