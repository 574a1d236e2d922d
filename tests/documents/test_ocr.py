import io
import random

import pytest
from PIL import Image, ImageDraw, ImageFont

from pit_tui.documents import ocr
from pit_tui.documents.reading import can_read_more

requires_tesseract = pytest.mark.skipif(not ocr.find_tesseract(), reason="Tesseract is not installed")
LINES = [
    "The boiler was serviced in March and the",
    "engineer charged 95 pounds for the visit.",
    "She will come again before the winter.",
]


def draw_page():
    image = Image.new("L", (1000, 300), "white")
    ImageDraw.Draw(image).multiline_text((40, 40), "\n".join(LINES), "black", ImageFont.load_default(40), spacing=14)
    return image


def encode(file_format, image, *more_images):
    image.save(
        buffer := io.BytesIO(), file_format, **({"save_all": True, "append_images": more_images} if more_images else {})
    )
    return buffer.getvalue()


@requires_tesseract
@pytest.mark.parametrize("angle", [0, 90, 180])
def test_photo_is_read_in_any_orientation(read_texts, angle):
    (text,) = read_texts("a.jpg", encode("JPEG", draw_page().rotate(angle, expand=True)))
    assert text.split() == " ".join(LINES).split()


@requires_tesseract
def test_illegible_page_is_named_and_not_learned(read_file):
    noise = Image.frombytes("L", (100, 30), random.Random(0).randbytes(3000))
    document = read_file("a.pdf", encode("PDF", draw_page(), noise))
    assert [(passage.place, passage.text.split()) for passage in document.passages] == [
        ("page 1", " ".join(LINES).split())
    ]
    assert "no legible text on page 2" in document.warnings[0]


def test_low_confidence_is_refused(read_error, monkeypatch):
    words = [ocr.RecognizedWord("guess", (1,), 60 * index, 0, 50, 10, 60) for index in range(9)]
    monkeypatch.setattr(ocr, "find_tesseract", lambda: "tesseract")
    monkeypatch.setattr(ocr, "recognize_words", lambda image: words)
    assert "no legible text" in read_error("a.png", encode("PNG", draw_page()))


@pytest.mark.parametrize(("name", "file_format"), [("a.png", "PNG"), ("a.pdf", "PDF")])
def test_install_command_is_given(read_error, without_tesseract, name, file_format):
    assert ocr.get_install_command() in read_error(name, encode(file_format, draw_page()))


@requires_tesseract
def test_document_is_reread_once_tesseract_is_installed(read_file, without_tesseract, monkeypatch):
    attachment = "Content-Type: image/png\nContent-Disposition: attachment; filename=a.png\n\nx"
    document = read_file("a.eml", f"From: al@example.com\n{attachment}")
    assert not can_read_more(document)
    monkeypatch.undo()
    assert can_read_more(document)
