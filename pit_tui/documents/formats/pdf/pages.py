"""Loading and rendering of pages with PDFium."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import pypdfium2
from pypdfium2 import raw
lazy from PIL import Image

from pit_tui.documents import limits
from pit_tui.documents.blocks import EncryptedFileError
from pit_tui.documents.formats.pdf.graphics import Graphics
from pit_tui.documents.formats.pdf.layout import Page, Span
from pit_tui.documents.formats.pdf.scans import MAX_SIDE_PIXELS, SCAN_DPI
from pit_tui.documents.formats.pdf.spans import group_words
from pit_tui.documents.formats.pdf.words import WordExtractor


def read_pages(data: bytes) -> list[Page]:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise EncryptedFileError from error
        raise
    with closing(pdf):
        limits.check_limit(len(pdf), limits.MAX_PAGES, "pages")
        return [_read_page(pdf, index) for index in range(len(pdf))]


def render_pages(data: bytes, numbers: Sequence[int]) -> Iterator[Image.Image]:
    """Yield a grayscale image of each page in `numbers`, which start at 1."""
    with closing(pypdfium2.PdfDocument(data)) as pdf:
        for number in numbers:
            with closing(pdf[number - 1]) as page:
                scale = min(SCAN_DPI / 72, MAX_SIDE_PIXELS / max(page.get_size()))
                yield page.render(scale=scale, grayscale=True, draw_annots=False).to_pil().copy()


def _read_page(pdf: pypdfium2.PdfDocument, index: int) -> Page:
    if pdf.get_formtype():
        # Form values are not a part of the page until it is flattened. Comments must not become a part of it.
        with closing(pdf[index]) as page:
            _remove_comments(page)
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(pdf[index]) as page:
        text_page, graphics = page.get_textpage(), Graphics(page)
        extractor = WordExtractor(text_page.raw, graphics)
        spans = {
            octant: [
                Span(run, extractor.is_bold(run[0]) and extractor.is_bold(run[-1]))
                for run in group_words(
                    words, list(graphics.iterate_rules(octant)), list(graphics.iterate_borders(octant))
                )
            ]
            for octant, words in extractor.extract_words().items()
        }
        body_octant = max(spans, key=lambda octant: sum(len(span.text) for span in spans[octant]), default=0)
        body = spans.pop(body_octant, [])
        return Page(
            index + 1,
            body,
            list(graphics.iterate_rules(body_octant)),
            rotated_text=" ".join(span.text for rotated in spans.values() for span in rotated),
            is_scan=graphics.is_scan or extractor.has_unmapped_text or not (body or graphics.is_empty),
            has_invisible_text=extractor.has_invisible_text,
        )


def _remove_comments(page: pypdfium2.PdfPage) -> None:
    for index in reversed(range(raw.FPDFPage_GetAnnotCount(page))):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        subtype = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if subtype in (raw.FPDF_ANNOT_TEXT, raw.FPDF_ANNOT_POPUP):
            raw.FPDFPage_RemoveAnnot(page, index)
