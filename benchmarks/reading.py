"""Time each reader on a generated file of a usual size, and on one ten times as large.

python benchmarks/reading.py [--only NAME...] [--json]

Times are CPU seconds, Tesseract's included, after the reader's libraries have been imported.
"""

import argparse
import io
import json
import os
import platform
import random
import tempfile
import textwrap
import zipfile
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path

import docx
import openpyxl
import xlwt
import yaml
from PIL import Image, ImageDraw, ImageFont
from reportlab.pdfgen.canvas import Canvas

from pit_tui.documents.ocr import find_tesseract
from pit_tui.documents.reading import read_document

WORDS = (
    "the a of to and in on with after before keeper harbour invoice garden winter engine letter neighbour insurance "
    "appointment kitchen station repaired borrowed delivered cancelled painted measured quietly early yellow narrow"
).split()
rng = random.Random(0)


def generate_prose(sentence_count: int = 1) -> str:
    return " ".join(
        " ".join(rng.choices(WORDS, k=rng.randint(8, 20))).capitalize() + "." for _ in range(sentence_count)
    )


def generate_rows(row_count: int) -> list[list[str | int]]:
    rows: list[list[str | int]] = [
        [f"Part {index}", rng.choice(WORDS), index, 46_000 + index % 365] for index in range(row_count)
    ]
    return [["Item", "Kind", "Cost", "Due"], *rows]


def generate_records(count: int) -> list[dict[str, str | int]]:
    return [{"name": f"host{index}", "port": index, "note": generate_prose()} for index in range(count)]


def repeat_template(template: str, count: int) -> str:
    return "".join(template.format(index=index, text=generate_prose()) for index in range(count))


def serialize(save: Callable[[io.BytesIO], object]) -> bytes:
    save(buffer := io.BytesIO())
    return buffer.getvalue()


def build_pdf(page_count: int) -> bytes:
    """Build full pages of two columns, each with a running header, a table and a page number."""
    canvas = Canvas(buffer := io.BytesIO())
    for number in range(1, page_count + 1):
        canvas.setFont("Times-Roman", 10)
        canvas.drawString(50, 800, "A long report")
        for index, line in enumerate(textwrap.wrap(generate_prose(70), 54)[:100]):
            canvas.drawString(50 + 260 * (index // 50), 760 - 12 * (index % 50), line)
        for y, row in enumerate(generate_rows(4)):
            for x, cell in enumerate(row):
                canvas.drawString(50 + 120 * x, 130 - 14 * y, str(cell))
        canvas.drawString(290, 30, str(number))
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def build_scan(page_count: int) -> bytes:
    """Build a PDF of A4 images at 300 dpi, with 30 lines each."""
    pages = [Image.new("L", (2480, 3508), "white") for _ in range(page_count)]
    for page in pages:
        text = "\n".join(textwrap.wrap(generate_prose(40), 80)[:30])
        ImageDraw.Draw(page).multiline_text((200, 200), text, "black", ImageFont.load_default(46), spacing=20)
    return serialize(lambda file: pages[0].save(file, "PDF", resolution=300, save_all=True, append_images=pages[1:]))


def build_docx(paragraph_count: int) -> bytes:
    document = docx.Document()
    for _ in range(paragraph_count):
        document.add_paragraph(generate_prose(4)).add_run("1").font.superscript = True
    return serialize(document.save)


def build_xlsx(row_count: int) -> bytes:
    book = openpyxl.Workbook()
    for number, row in enumerate(generate_rows(row_count), 1):
        book.active.append(row)
        book.active.cell(number, 4).number_format = "d mmmm"
    return serialize(book.save)


def build_xls(row_count: int) -> bytes:
    sheet = (book := xlwt.Workbook()).add_sheet("Parts")
    for y, row in enumerate(generate_rows(row_count)):
        for x, cell in enumerate(row):
            sheet.write(y, x, cell)
    return serialize(book.save)


def build_epub(chapter_count: int) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as package:
        package.writestr("META-INF/container.xml", "<container><rootfile full-path='book.opf'/></container>")
        items = repeat_template("<item id='{index}' href='{index}.xhtml'/><itemref idref='{index}'/>", chapter_count)
        package.writestr("book.opf", f"<package>{items}</package>")
        for index in range(chapter_count):
            package.writestr(f"{index}.xhtml", repeat_template("<p>{text} {text}</p>", 100))
    return buffer.getvalue()


def build_mbox(message_count: int) -> bytes:
    sources = []
    for index in range(message_count):
        message = EmailMessage()
        message["From"], message["Subject"] = "Al <al@example.com>", f"Order {index}"
        message.set_content(generate_prose(8))
        if index % 10 == 0:
            message.add_attachment("item,cost\nrope,4", subtype="csv", filename="order.csv")
        sources.append(b"From - Sun Nov  2 23:30:00 2025\n" + message.as_bytes() + b"\n")
    return b"".join(sources)


def make_template_builder(template: str, start: str = "", end: str = "") -> Callable[[int], str]:
    return lambda count: start + repeat_template(template, count) + end


EVENT = (
    "BEGIN:VEVENT\nUID:{index}\nSUMMARY:{text}\n"
    "DTSTART;TZID=Europe/London:20270301T190000\nRRULE:FREQ=WEEKLY\nEND:VEVENT\n"
)
CASES: dict[str, tuple[int, str, Callable[[int], str | bytes]]] = {
    "report.pdf": (50, "pages", build_pdf),
    "scan.pdf": (1, "pages", build_scan),
    "notes.docx": (500, "paragraphs", build_docx),
    "notes.rtf": (500, "paragraphs", make_template_builder("{text}{{\\super 1}}\\par\n", "{\\rtf1 ", "}")),
    "notes.md": (500, "sections", make_template_builder("## Part {index}\n\n{text}\n\n- See [[note {index}]]\n\n")),
    "parts.xlsx": (1_000, "rows", build_xlsx),
    "parts.xls": (1_000, "rows", build_xls),
    "book.epub": (20, "chapters", build_epub),
    "inbox.mbox": (200, "messages", build_mbox),
    "calendar.ics": (500, "events", make_template_builder(EVENT, "BEGIN:VCALENDAR\n", "END:VCALENDAR\n")),
    "contacts.vcf": (
        500,
        "contacts",
        make_template_builder("BEGIN:VCARD\nFN:Al {index}\nTEL:{index}\nNOTE:{text}\nEND:VCARD\n"),
    ),
    "chat.txt": (5_000, "messages", make_template_builder("03/04/2026, 18:02 - Al: {text}\n")),
    "notes.enex": (
        200,
        "notes",
        make_template_builder(
            "<note><title>{index}</title><content>{text}</content></note>", "<en-export>", "</en-export>"
        ),
    ),
    "meeting.vtt": (
        1_000,
        "captions",
        make_template_builder("00:01.000 --> 00:02.000\n<v Al>{text}\n\n", "WEBVTT\n\n"),
    ),
    "hosts.json": (1_000, "records", lambda count: json.dumps(generate_records(count))),
    "hosts.yaml": (1_000, "records", lambda count: yaml.safe_dump(generate_records(count))),
    "hosts.toml": (1_000, "records", make_template_builder('[[hosts]]\nport = {index}\nnote = "{text}"\n')),
    "backup.sh": (200, "commands", make_template_builder("# {text}\nrsync -a album{index} nas:/srv\n\n")),
}
"""For each file name: the usual size, its unit, and the function that builds a file of a given size."""


def measure_cpu_seconds(path: Path, content: str | bytes) -> float:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    start = sum(os.times()[:4])
    read_document(path)
    return round(sum(os.times()[:4]) - start, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--only", nargs="+", choices=CASES, default=[name for name in CASES if name != "scan.pdf" or find_tesseract()]
    )
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as directory:
        for name in options.only:
            size, unit, build = CASES[name]
            _, usual, large = (
                measure_cpu_seconds(Path(directory, name), build(count)) for count in (1, size, 10 * size)
            )
            results.append({"file": name, "size": size, "unit": unit, "usual_cpu_s": usual, "tenfold_cpu_s": large})
            if not options.json:
                print(f"| `{Path(name).suffix}` | {size:,} {unit} | {usual} | {large} |", flush=True)
    machine = f"{platform.platform()}, Python {platform.python_version()}"
    print(json.dumps({"results": results, "machine": machine}) if options.json else machine)


if __name__ == "__main__":
    main()
