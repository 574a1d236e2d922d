"""Extraction of a page's visible words from PDFium."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, repeat

from pypdfium2 import raw

from pit_tui.documents.formats.pdf.graphics import Graphics
from pit_tui.documents.formats.pdf.layout import Word, rotate_point
from pit_tui.documents.typography import PDF_FALLBACK_FONT, decode_symbols

# PDFium writes U+0002 for a hyphen at the end of a line, and omits the line break.
_WORD = re.compile(r"[^\s\x02]+\x02?")
_BOLD_FONT = re.compile(r"bold|black|demi|heavy|-medi\b|bx\d", re.IGNORECASE)
_ACCENTS = {"\xb4": "\u0301", "\xa8": "\u0308", "\u02c6": "\u0302", "\u02dc": "\u0303"}
_DETACHED_ACCENT = re.compile(f"([{''.join(_ACCENTS)}])([aeiouynAEIOU])")
_UNMAPPED_GLYPH = re.compile("[\x00\x01\x03-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_SYMBOL = re.compile(r"[\uf021-\uf0ff]|^[\xa8\xfb-\xfe]$|(?<![a-zA-Z])[mW](?![a-zA-Z]{2})")
"""What may be drawn in a symbol font, where the "m" of "mg" shows as "µ" and "W" as "Ω"."""
_MIN_BASELINE_SHIFT = 0.1
_MIN_CELL_GAP = 0.6


class WordExtractor:
    def __init__(self, text_page: raw.FPDF_TEXTPAGE, graphics: Graphics) -> None:
        self._handle, self._graphics = text_page, graphics
        self._matrix, self._box = raw.FS_MATRIX(), raw.FS_RECTF()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._channels = [ctypes.c_uint() for _ in range(4)]
        self.has_invisible_text = False
        self.has_unmapped_text = False
        """Whether the fonts don't say which character each glyph is, so that only OCR can read the page."""

    def extract_words(self) -> dict[int, list[Word]]:
        """Return the words in each direction, by their rotation in multiples of 45 degrees."""
        count = raw.FPDFText_CountChars(self._handle)
        text = "".join(map(chr, map(raw.FPDFText_GetUnicode, repeat(self._handle), range(count))))
        words: dict[int, list[Word]] = defaultdict(list)
        self.has_unmapped_text = len(_UNMAPPED_GLYPH.findall(text)) > count / 3
        for match in () if self.has_unmapped_text else _WORD.finditer(text):
            raw.FPDFText_GetMatrix(self._handle, match.start(), self._matrix)
            octant = round(math.atan2(self._matrix.b, self._matrix.a) * 4 / math.pi) % 8
            word = self._build_word(text, *match.span(), octant)
            # PDFium joins a number to its footnote mark, and to the cell below it in a narrow column.
            is_uniform = len(match[0]) == 1 or match[0].rstrip(".,;:").isalpha()
            for part in [word] if is_uniform or not word else self._split_word(text, word, match.end(), octant):
                if part:
                    words[octant].append(part)
        return words

    def is_bold(self, word: Word) -> bool:
        return bool(_BOLD_FONT.search(self._get_font_name(word.start)))

    def _get_font_name(self, index: int) -> str:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self._handle, index, name, len(name), None)
        return name.value.decode("latin-1")

    def _decode_symbol(self, character: str, index: int) -> str:
        font = self._get_font_name(index)
        return decode_symbols(character, PDF_FALLBACK_FONT if "OpenSymbol" in font else font)

    def _get_origin(self, index: int, octant: int) -> tuple[float, float]:
        raw.FPDFText_GetCharOrigin(self._handle, index, self._x, self._y)
        return rotate_point(self._x.value, self._y.value, octant)

    def _split_word(self, text: str, word: Word, end: int, octant: int) -> Iterator[Word | None]:
        """Split `word` wherever its baseline changes or it has a gap as wide as a cell's padding."""
        origins = [self._get_origin(index, octant) for index in range(word.start, end)]
        offsets = [
            index
            for index, ((x0, y0), (x1, y1)) in enumerate(pairwise(origins), word.start + 1)
            if (abs(y1 - y0) > _MIN_BASELINE_SHIFT * word.size or x1 - x0 > (1 + _MIN_CELL_GAP) * word.size)
            and text[index] not in _ACCENTS
            and text[index - 1] not in _ACCENTS
        ]
        if not offsets:
            yield word
            return
        for start, stop in pairwise([word.start, *offsets, end]):
            raw.FPDFText_GetMatrix(self._handle, start, self._matrix)
            yield self._build_word(text, start, stop, octant)

    def _build_word(self, text: str, start: int, end: int, octant: int) -> Word | None:
        """Return `text[start:end]` with its position, or None if it is invisible. `_matrix` must be that of `start`."""
        box, (red, green, blue, alpha) = self._box, self._channels
        size = abs(raw.FPDFText_GetFontSize(self._handle, start)) * math.hypot(self._matrix.c, self._matrix.d)
        origin, baseline = self._get_origin(start, octant)
        raw.FPDFText_GetLooseCharBox(self._handle, end - 1, box)
        raw.FPDFText_GetFillColor(self._handle, start, red, green, blue, alpha)
        x, y = (self._x.value + box.right) / 2, (box.top + box.bottom) / 2
        if not self._graphics.is_visible(x, y, (red.value, green.value, blue.value)) or self._is_unpainted(start):
            self.has_invisible_text = True
            return None
        ends = origin, rotate_point(box.left, box.top, octant)[0], rotate_point(box.right, box.bottom, octant)[0]
        content = text[start:end].replace("\x02", "-")
        if "m" in content or "W" in content or not content.isascii():
            content = _SYMBOL.sub(lambda match: self._decode_symbol(match[0], start + match.start()), content)
        content = content if content.isascii() else _repair_unicode(content)
        return Word(content, min(ends), max(ends), baseline, max(size, 1), start)

    def _is_unpainted(self, index: int) -> bool:
        """Return whether a character is transparent. Over an image, such text is a scan's OCR layer."""
        if self._graphics.image_area or (self._channels[3].value and not self._graphics.may_have_unpainted_text):
            return False
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self._handle, index))
        return mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE or (
            mode == raw.FPDF_TEXTRENDERMODE_FILL and not self._channels[3].value
        )


def _repair_unicode(word: str) -> str:
    """Pair up surrogates, and attach the accents that TeX draws apart from their letters."""
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").replace("\xad", "-")
    return unicodedata.normalize("NFC", _DETACHED_ACCENT.sub(lambda match: match[2] + _ACCENTS[match[1]], word))
