"""PDF, which stores the position of each character and nothing about paragraphs, columns or tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from pit_tui.documents import limits, ocr
from pit_tui.documents.blocks import Block, Paragraph, ReadWarning, UnreadableError
from pit_tui.documents.formats.pdf.columns import order_lines
from pit_tui.documents.formats.pdf.grids import detect_tables
from pit_tui.documents.formats.pdf.hyphens import Dehyphenator
from pit_tui.documents.formats.pdf.layout import Page
from pit_tui.documents.formats.pdf.margins import remove_margins
from pit_tui.documents.formats.pdf.pages import read_pages, render_pages
from pit_tui.documents.formats.pdf.prose import build_paragraphs
from pit_tui.documents.formats.pdf.scans import ILLEGIBLE, SCAN_REMEDY, get_install_remedy, recognize_pages

_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_RIGHT_TO_LEFT_REMEDY = "Add the document that the PDF was made from, such as a .docx file."
_MAX_STAMP_LENGTH = 100
"""A page with an image and no more text than this is a scan with a stamp or a caption."""


def read_blocks(data: bytes) -> Iterator[Block]:
    raw_pages = read_pages(data)
    pages = remove_margins(raw_pages)
    scans = [page.number for page in pages if page.is_scan and page.character_count <= _MAX_STAMP_LENGTH]
    has_tesseract = ocr.find_tesseract() is not None
    unread = set(scans)
    if scans and has_tesseract:
        limits.check_limit(len(scans), limits.MAX_OCR_PAGES, "scanned pages")
        for page in recognize_pages(zip(scans, render_pages(data, scans), strict=True)):
            unread -= {page.number} if page.spans else set()
            # A page's own text is exact, so it stays unless the image holds much more.
            if page.character_count > 1.5 * pages[page.number - 1].character_count:
                raw_pages[page.number - 1] = page
        pages = remove_margins(raw_pages)
    remedy = SCAN_REMEDY if has_tesseract else get_install_remedy()
    needs_ocr = bool(scans) and not has_tesseract
    if empty := [page.number for page in pages if not page.spans]:
        problem = f"no {'legible ' if scans and has_tesseract else ''}text on {_format_pages(empty)}"
        if len(empty) == len(pages):
            raise UnreadableError(f"there is {problem}", remedy)
        yield ReadWarning(f"There is {problem}. {remedy}", needs_ocr)
    if stamped := sorted(unread.difference(empty)):
        yield ReadWarning(f"The image on {_format_pages(stamped)} was not read. {remedy}", needs_ocr)
    yield from convert_pages(pages)


def convert_pages(pages: Sequence[Page]) -> Iterator[Block]:
    """Yield the headings, paragraphs and tables on `pages`, and a warning for each kind of text that is left out."""
    if numbers := [page.number for page in pages if page.has_invisible_text]:
        yield ReadWarning(f"Text that is invisible on {_format_pages(numbers)} was left out.")
    if numbers := [page.number for page in pages if any(ILLEGIBLE in span.text for span in page.spans)]:
        yield ReadWarning(f"Some words on {_format_pages(numbers)} are marked {ILLEGIBLE}. {SCAN_REMEDY}")
    if numbers := [page.number for page in pages if any(_RIGHT_TO_LEFT.search(span.text) for span in page.spans)]:
        # A PDF stores such text in visual order, from which the order of its numbers and columns can't be recovered.
        text = "".join(span.text for page in pages for span in page.spans)
        if len(_RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text)) / 2:
            raise UnreadableError("its text is right-to-left, which pit can't read from a PDF", _RIGHT_TO_LEFT_REMEDY)
        yield ReadWarning(
            f"Lines with right-to-left text on {_format_pages(numbers)} were left out. {_RIGHT_TO_LEFT_REMEDY}"
        )
        pages = [
            replace(page, spans=[span for span in page.spans if not _RIGHT_TO_LEFT.search(span.text)]) for page in pages
        ]
    dehyphenator = Dehyphenator(span.text for page in pages for span in page.spans)
    lines = [line for page in pages for line in order_lines(page)]
    yield from build_paragraphs(detect_tables(lines, dehyphenator), dehyphenator)
    # Last, so that a stamp along the margin never interrupts a sentence.
    for text, page in {page.rotated_text: page for page in reversed(pages) if page.rotated_text}.items():
        yield Paragraph(text, page.location)


def _format_pages(numbers: Sequence[int]) -> str:
    """Format page `numbers` as a print dialog does: "pages 1-3, 7"."""
    runs = [[number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])]
    ranges = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"page{'s' if len(numbers) > 1 else ''} {ranges}"
