"""Checks of the binary formats of Word and PowerPoint 97 to 2003 ([MS-DOC] and [MS-PPT]).

They can't be rewritten in memory, so a file that uses formatting which anydoc would misread is refused.
"""

import re
import struct
from collections.abc import Iterator

import olefile

from pit_tui.documents.blocks import EncryptedFileError, UnreadableError
from pit_tui.documents.typography import is_symbol_font

_DELETED, _HIDDEN, _BASELINE, _SYMBOL, _CHARACTER_STYLE, _FONT = 0x0800, 0x083C, 0x2A48, 0x6A09, 0x4A30, 0x4A4F
"""Word's property modifiers sprmCFRMarkDel, sprmCFVanish, sprmCIss, sprmCSymbol, sprmCIstd and sprmCRgFtc0."""
_OPERAND_SIZES = (1, 1, 2, 4, 2, 2, None, 3)
_PAGE_SIZE = 512
_WORD_97_VERSION = 0xC1
_PRIVATE_USE_SYMBOL = re.compile("[\uf021-\uf0ff]")

_TEXT_CHARS, _TEXT_BYTES, _TEXT_STYLES, _SLIDE_SHOW_INFO = 0x0FA0, 0x0FA8, 0x0FA1, 0x03F9
"""PowerPoint's record types."""
_PARAGRAPH_FIELD_SIZES = {
    0xF: 2,
    0x80: 2,
    0x10: 2,
    0x40: 2,
    0x20: 4,
    0x800: 2,
    0x1000: 2,
    0x2000: 2,
    0x4000: 2,
    0x100: 2,
    0x400: 2,
    0x8000: 2,
}
_PARAGRAPH_TAB_STOPS, _PARAGRAPH_TRAILING_SIZES = 0x100000, {0x10000: 2, 0xE0000: 2, 0x200000: 2}
_CHARACTER_FIELD_SIZES = {0xFFFF: 2, 0x10000: 2, 0x200000: 2, 0x400000: 2, 0x800000: 2, 0x20000: 2, 0x40000: 4}
_CHARACTER_POSITION = 0x80000


def check_doc(data: bytes) -> None:
    """Raise UnreadableError unless the text of a .doc file can be read exactly as Word shows it."""
    with olefile.OleFileIO(data) as container:
        document = container.openstream("WordDocument").read()
        version, flags = struct.unpack_from("<H6xH", document, 2)
        if flags & 0x100:
            raise EncryptedFileError
        problem = "Word 95's format"
        if version >= _WORD_97_VERSION:
            problem = find_doc_problem(document, container.openstream("1Table" if flags & 0x200 else "0Table").read())
    if problem:
        raise UnreadableError(f"it has {problem}, which pit can't read safely in a .doc file", "Save it as .docx.")


def check_ppt(data: bytes) -> None:
    """Raise UnreadableError unless the text of a .ppt file can be read exactly as PowerPoint shows it."""
    with olefile.OleFileIO(data) as container:
        if container.exists("EncryptedSummary"):
            raise EncryptedFileError
        problem = find_ppt_problem(container.openstream("PowerPoint Document").read())
    if problem:
        raise UnreadableError(f"it has {problem}, which pit can't read safely in a .ppt file", "Save it as .pptx.")


def find_doc_problem(document: bytes, table: bytes) -> str:
    """Name the first unsafe feature in a .doc file's WordDocument and table streams, or return ""."""
    styles = _read_styles(table, struct.unpack_from("<I", document, 0xA2)[0])
    if any(is_paragraph_style and b"\x3c\x08\x01" in style for is_paragraph_style, style in styles):
        return "a style for hidden text"
    symbol_fonts = _find_symbol_fonts(table, struct.unpack_from("<I", document, 0x112)[0])
    for text, properties in _iterate_runs(document, table):
        index = int.from_bytes(properties.get(_CHARACTER_STYLE, b"\xff\xff"), "little")
        style = styles[index][1] if index < len(styles) else b""
        has_words = re.search(rb"[!-\xff]", text)
        if has_words and properties.get(_DELETED, b"\0") not in (b"\0", b"\x80"):
            return "tracked deletions"
        if has_words and (properties.get(_HIDDEN, b"\0") not in (b"\0", b"\x80") or b"\x3c\x08\x01" in style):
            return "hidden text"
        if re.search(rb"\d", text) and (properties.get(_BASELINE) == b"\x01" or b"\x48\x2a\x01" in style):
            return "superscript numbers"
        if _SYMBOL in properties or (has_words and properties.get(_FONT) in symbol_fonts):
            return "inserted symbols"
    return "check boxes" if b"FORMCHECKBOX" in document.replace(b"\0", b"") else ""


def _read_styles(table: bytes, offset: int) -> list[tuple[bool, bytes]]:
    """Return whether each style is a paragraph style, and its definition."""
    header_size, style_count = struct.unpack_from("<HH", table, offset)
    offset += 2 + header_size
    styles = []
    for _ in range(style_count):
        (size,) = struct.unpack_from("<H", table, offset)
        definition = table[offset + 2 : offset + 2 + size]
        styles.append((size > 2 and definition[2] & 0xF == 1, definition))
        offset += 2 + size + size % 2
    return styles


def _find_symbol_fonts(table: bytes, offset: int) -> set[bytes]:
    """Return the encoded index of each symbol font in the font table at `offset`."""
    (font_count,) = struct.unpack_from("<H", table, offset)
    offset += 4
    indices = set()
    for index in range(font_count):
        name = table[offset + 40 : offset + 1 + table[offset]].decode("utf-16-le", "ignore").partition("\0")[0]
        if is_symbol_font(name):
            indices.add(struct.pack("<H", index))
        offset += 1 + table[offset]
    return indices


def _iterate_runs(document: bytes, table: bytes) -> Iterator[tuple[bytes, dict[int, bytes]]]:
    """Yield the encoded text and the property modifiers of each run that has any."""
    offset, size = struct.unpack_from("<II", document, 0xFA)
    page_count = (size - 4) // 8
    for page_number in struct.unpack_from(f"<{page_count}I", table, offset + 4 * (page_count + 1)):
        page = document[(page_number & 0x3FFFFF) * _PAGE_SIZE :][:_PAGE_SIZE]
        bounds = struct.unpack_from(f"<{page[-1] + 1}I", page)
        for index in range(page[-1]):
            if start := 2 * page[4 * len(bounds) + index]:
                yield (
                    document[bounds[index] : bounds[index + 1]],
                    _parse_modifiers(page[start + 1 : start + 1 + page[start]]),
                )


def _parse_modifiers(data: bytes) -> dict[int, bytes]:
    modifiers, offset = {}, 0
    while offset + 2 < len(data):
        (code,) = struct.unpack_from("<H", data, offset)
        end = offset + 2 + (_OPERAND_SIZES[code >> 13] or 1 + data[offset + 2])
        modifiers[code], offset = data[offset + 2 : end], end
    return modifiers


def find_ppt_problem(stream: bytes) -> str:
    """Name the first unsafe feature in a .ppt file's PowerPoint Document stream, or return ""."""
    offset, text = 0, ""
    while offset + 8 <= len(stream):
        version, record_type, size = struct.unpack_from("<HHI", stream, offset)
        offset += 8
        if version & 0xF == 0xF:  # a container, whose content is more records
            continue
        content, offset = stream[offset : offset + size], offset + size
        if record_type in (_TEXT_CHARS, _TEXT_BYTES):
            text = content.decode("utf-16-le" if record_type == _TEXT_CHARS else "latin-1", "replace")
            if _PRIVATE_USE_SYMBOL.search(text):
                return "inserted symbols"
        elif record_type == _SLIDE_SHOW_INFO and content[10] & 0x04:
            return "hidden slides"
        elif record_type == _TEXT_STYLES and any(re.search(r"\d", run) for run in _iterate_raised_runs(text, content)):
            return "superscript numbers"
    return ""


def _sum_sizes(mask: int, sizes: dict[int, int]) -> int:
    return sum(size for bits, size in sizes.items() if mask & bits)


def _iterate_raised_runs(text: str, styles: bytes) -> Iterator[str]:
    """Yield the superscript parts of `text`. `styles` lists its paragraph runs, then its character runs."""
    offset = start = 0
    while start <= len(text) and offset + 10 <= len(styles):
        length, mask = struct.unpack_from("<I2xI", styles, offset)
        start, offset = start + length, offset + 10 + _sum_sizes(mask, _PARAGRAPH_FIELD_SIZES)
        if mask & _PARAGRAPH_TAB_STOPS:
            offset += 2 + 4 * int.from_bytes(styles[offset : offset + 2], "little")
        offset += _sum_sizes(mask, _PARAGRAPH_TRAILING_SIZES)
    start = 0
    while offset + 8 <= len(styles):
        length, mask = struct.unpack_from("<II", styles, offset)
        offset += 8 + _sum_sizes(mask, _CHARACTER_FIELD_SIZES)
        if mask & _CHARACTER_POSITION:
            if int.from_bytes(styles[offset : offset + 2], "little", signed=True) > 0:
                yield text[start : start + length]
            offset += 2
        start += length
