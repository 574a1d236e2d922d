"""Conversion of scanned pages, through OCR, into the positioned text that the layout analysis takes."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from statistics import median

lazy from PIL import Image

from pit_tui.documents import ocr
from pit_tui.documents.formats.pdf.layout import Page, Span, Word
from pit_tui.documents.formats.pdf.spans import group_words

SCAN_DPI = 300
MAX_SIDE_PIXELS = 4_000
ILLEGIBLE = "[illegible]"
SCAN_REMEDY = "If it is a scan, scan it again at 300 dpi, flat and evenly lit."
_MIN_NUMBER_CONFIDENCE = 70
_MIN_WORD_CONFIDENCE = 30
_BODY_FONT_SIZE = 10
_MIN_HEADING_RATIO = 1.35


def get_install_remedy() -> str:
    return f"To read scans by OCR, install Tesseract: {ocr.get_install_command()}"


def recognize_pages(images: Iterable[tuple[int, Image.Image]]) -> Iterator[Page]:
    """Yield a page for each page number and image. A page with low confidence has no spans."""
    worker_count = os.process_cpu_count() or 1
    with ThreadPoolExecutor(worker_count) as executor:
        yield from executor.map(lambda pair: _recognize_page(*pair), images, buffersize=worker_count)


def _get_slope(first: ocr.RecognizedWord, last: ocr.RecognizedWord) -> float:
    return (last.top + last.height - first.top - first.height) / max(last.left - first.left, 1)


def _recognize_page(number: int, image: Image.Image) -> Page:
    recognized = ocr.recognize_words(image)
    if ocr.compute_confidence(recognized) < ocr.MIN_PAGE_CONFIDENCE:
        return Page(number, [], [], "")
    lines = [list(line) for _, line in groupby(recognized, lambda word: word.line_id)]
    heights = [max(word.height for word in line) for line in lines]
    body_height = median(heights)
    scale = _BODY_FONT_SIZE / body_height
    skew = median([_get_slope(line[0], line[-1]) for line in lines if len(line) > 4] or [0])
    words: list[Word] = []
    for line, height in zip(lines, heights, strict=True):
        # Glyph heights vary with the letters, so only a large difference means another font size.
        size = round(height * scale) if height > _MIN_HEADING_RATIO * body_height else _BODY_FONT_SIZE
        baseline = median(word.top + word.height - skew * word.left for word in line) * scale
        for word in line:
            has_digit = any(map(str.isdigit, word.text))
            is_legible = word.confidence >= (_MIN_NUMBER_CONFIDENCE if has_digit else _MIN_WORD_CONFIDENCE)
            start = words[-1].start + len(words[-1].text) + 1 if words else 0
            if word.text != "|" and (is_legible or any(map(str.isalnum, word.text))):
                text = word.text if is_legible else ILLEGIBLE
                words.append(Word(text, word.left * scale, (word.left + word.width) * scale, baseline, size, start))
    return Page(number, [Span(run, False) for run in group_words(words, [], [])], [], "")
