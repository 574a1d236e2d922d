"""Word processor files, slides and spreadsheets.

anydoc parses them, but it ignores superscripts, symbol fonts, date formats and most ways of hiding text. So each file
is first rewritten in memory to contain, as plain text, exactly what its own program shows.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

import anydoc

from pit_tui.documents import limits
from pit_tui.documents.blocks import (
    Block,
    DamagedFileError,
    EncryptedFileError,
    Heading,
    ReadWarning,
    Table,
    Title,
    UnreadableError,
)
from pit_tui.documents.formats import read_by_suffix
from pit_tui.documents.formats.archive import Package
from pit_tui.documents.formats.office.tree import convert_document
from pit_tui.documents.formats.text import promote_title_line
lazy from pit_tui.documents.formats.decoding import decode_text
lazy from pit_tui.documents.formats.office.docx import normalize_docx
lazy from pit_tui.documents.formats.office.legacy import check_doc, check_ppt
lazy from pit_tui.documents.formats.office.odf import normalize_odf
lazy from pit_tui.documents.formats.office.pptx import normalize_pptx
lazy from pit_tui.documents.formats.office.rtf import normalize_rtf
lazy from pit_tui.documents.formats.office.xls import convert_spreadsheet_xml, convert_xls
lazy from pit_tui.documents.formats.office.xlsx import normalize_xlsx

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")
_TITLE_STYLE = rb'(?:pStyle w:val|style-name)="(?:Title|Titel|Titre|Titolo|Ttulo)"'
_HIDDEN_PARTS = {"xlsx": "or filtered rows, columns or sheets", "pptx": "slides or shapes", "docx": "parts of the text"}
_OPEN_XML_EQUIVALENTS = {"ods": "xlsx", "odp": "pptx", "ppt": "pptx", "odt": "docx", "rtf": "docx", "doc": "docx"}


def read_blocks(data: bytes) -> Iterator[Block]:
    if not data.startswith((b"PK\x03\x04", _OLE_SIGNATURE, b"{\\rtf")):
        yield from _read_misnamed_text(data)
        return
    if data.startswith(_OLE_SIGNATURE) and _ENCRYPTED_PACKAGE in data:
        raise EncryptedFileError
    # Opening the package checks its unpacked size before anydoc unpacks it.
    package = Package(data) if data.startswith(b"PK") else None
    file_format = anydoc.format_from_bytes(data) or ""
    if file_format == "xlsx" and not package:
        package = Package(convert_xls(data))
    data, has_hidden_content = _normalize_file(data, package, file_format)
    family = _OPEN_XML_EQUIVALENTS.get(file_format, file_format)
    blocks = convert_document(_parse_document(data), is_spreadsheet=family == "xlsx")
    if has_hidden_content:
        yield ReadWarning(f"Hidden {_HIDDEN_PARTS[family]} were left out. Show them to have them learned.")
    # anydoc reports the Title style as one more top-level heading.
    has_title = family == "pptx" or (package and package.has_match(r"word/document\.xml|content\.xml", _TITLE_STYLE))
    if has_title and len(blocks) > 1 and isinstance(blocks[0], Heading):
        blocks[0] = Title(blocks[0].text)
    yield from promote_title_line(blocks)


def _normalize_file(data: bytes, package: Package | None, file_format: str) -> tuple[bytes, bool]:
    """Return the file as its program shows it, and whether hidden content was removed."""
    match file_format:
        case "docx" if package:
            has_hidden_content = normalize_docx(package)
        case "xlsx" if package:
            has_hidden_content = normalize_xlsx(package)
        case "pptx" if package:
            has_hidden_content = normalize_pptx(package)
        case "odt" | "ods" | "odp" if package:
            has_hidden_content = normalize_odf(package)
        case "rtf":
            return normalize_rtf(data)
        case "doc" | "ppt":
            (check_doc if file_format == "doc" else check_ppt)(data)
            return data, False
        case _:
            raise DamagedFileError
    return package.serialize(), has_hidden_content


def _parse_document(data: bytes) -> anydoc.Document:
    try:
        return anydoc.to_document(data)
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(f"it is over a limit of its format's reader ({error.limit})", limits.REMEDY) from error
    except anydoc.EncryptedError as error:
        raise EncryptedFileError from error
    except anydoc.ConvertError as error:
        raise DamagedFileError from error


def _read_misnamed_text(data: bytes) -> Iterator[Block]:
    """Read the HTML, XML or delimited text that banks and web applications export as ".xls" or ".doc"."""
    try:
        text = decode_text(data).lstrip()
    except UnreadableError as error:
        raise (error if error.remedy == limits.REMEDY else DamagedFileError()) from None
    if re.search(r"<(?:\w+:)?Workbook\b[^>]*urn:schemas-microsoft-com:office:spreadsheet", text[:2000]):
        yield from read_blocks(convert_spreadsheet_xml(data.lstrip()))
    elif re.search(r"^MIME-Version:", text[:500], re.I | re.M):
        yield from read_by_suffix(data, ".eml")
    elif re.search(r"<(?:html|table|body)\b", text, re.I):
        for block in read_by_suffix(data, ".html"):
            yield replace(block, header="expected") if isinstance(block, Table) and block.header == "unknown" else block
    elif not text.startswith("<") and re.search(r"[\t;,|].*\n.*[\t;,|]", text):
        yield from read_by_suffix(data, ".csv")
    else:
        raise DamagedFileError
