"""Scans and photos of documents."""

import io
from collections.abc import Iterator

import pillow_heif
from PIL import Image, ImageOps

from pit_tui.documents import limits, ocr
from pit_tui.documents.blocks import Block, ReadWarning, UnreadableError
from pit_tui.documents.formats.pdf import convert_pages
from pit_tui.documents.formats.pdf.scans import MAX_SIDE_PIXELS, SCAN_REMEDY, get_install_remedy, recognize_pages

_MIN_WORD_COUNT = 3


def read_blocks(data: bytes) -> Iterator[Block]:
    if not ocr.find_tesseract():
        raise UnreadableError("it is an image, and no OCR program is installed", get_install_remedy())
    pillow_heif.register_heif_opener()
    pages = list(recognize_pages(enumerate(_iterate_frames(data), 1)))
    legible = [page for page in pages if sum(len(span.words) for span in page.spans) >= _MIN_WORD_COUNT]
    if not legible:
        raise UnreadableError("OCR found no legible text in it", SCAN_REMEDY)
    for page in pages:
        if page not in legible:
            yield ReadWarning(f"There is no legible text on {page.location}. {SCAN_REMEDY}")
    yield from convert_pages(legible)


def _iterate_frames(data: bytes) -> Iterator[Image.Image]:
    """Yield each page as an upright grayscale image. Only TIFF has pages: other formats' extra frames are previews."""
    with Image.open(io.BytesIO(data)) as image:
        page_count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        limits.check_limit(page_count, limits.MAX_OCR_PAGES, "scanned pages")
        for index in range(page_count):
            if index:
                image.seek(index)
            limits.check_limit(image.width * image.height / 1e6, limits.MAX_IMAGE_MEGAPIXELS, "megapixels")
            frame = ImageOps.exif_transpose(image)
            if frame.has_transparency_data:
                frame = Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame.convert("RGBA"))
            frame = frame.convert("L")
            frame.thumbnail((MAX_SIDE_PIXELS, MAX_SIDE_PIXELS))
            yield frame
