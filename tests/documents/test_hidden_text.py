"""Text that the user's own program does not show is never learned."""

import struct

import docx
import openpyxl
import pptx
import pytest
import xlwt
from office_helpers import build_docx, build_epub, build_odf, build_run, serialize

from pit_tui.documents.formats.office.legacy import find_doc_problem, find_ppt_problem

HIDDEN_STYLE = (
    '<style:style style:name="h" style:family="text"><style:text-properties text:display="none"/></style:style>'
)


@pytest.mark.parametrize(
    ("name", "hidden"),
    [
        ("a.docx", build_run("No", "<w:vanish/>")),
        ("a.docx", build_run("No", '<w:color w:val="FFFFFF"/>')),
        ("a.docx", f"<w:moveFrom>{build_run('No')}</w:moveFrom>"),
        ("a.odt", '<text:span text:style-name="h">No</text:span>'),
        ("a.odt", "<office:annotation><text:p>No</text:p></office:annotation>"),
        ("a.odt", '<text:hidden-text text:is-hidden="true">No</text:hidden-text>'),
        ("a.rtf", r"{\v No \u233?{\footnote\plain No}}"),
        ("a.rtf", r"\v No\v0 "),
        ("a.rtf", r"{\deleted No}{\*\atnid No}{\*\annotation No}"),
        ("a.epub", '<span class="h">No</span>'),
        ("a.html", "<style>p .h { display: none }</style><span class=h>No</span>"),
        ("a.html", "<span style='font-size:0'>No</span><span style='opacity: 0.0'>No</span>"),
        ("a.html", "<span style='max-height:0; overflow:hidden'>No</span>"),
        ("a.md", "%% No `code` %%<!-- No -->`= this.file.name`<% tp.no %>{{date}}"),
        ("a.txt", "\U000e004e\U000e006f"),
    ],
)
def test_hidden_text_is_left_out(read_texts, name, hidden):
    builders = {
        "a.docx": lambda: build_docx(build_run("One ") + hidden + build_run("two.")),
        "a.odt": lambda: build_odf("text", f"<text:p>One {hidden}two.</text:p>", HIDDEN_STYLE),
        "a.rtf": lambda: rf"{{\rtf1 One {hidden}two.\par}}",
        "a.epub": lambda: build_epub(f"<p>One {hidden}two.</p>", ".h { display: none }"),
        "a.html": lambda: f"<p>One {hidden}two.",
    }
    assert read_texts(name, builders.get(name, lambda: f"One {hidden}two.")()) == ["One two."]


def test_css_that_is_overridden_hides_nothing(read_texts):
    style = "<style>.a { display: none } #b { display: block } @media print { p { display: none } }</style>"
    page = f"{style}<p class=a id=b>One.<div style='font-size:0'><p style='font-size:9px'>Two.</div>"
    assert read_texts("a.html", page) == ["One.\n\nTwo."]


def test_word_style_hides_text_with_a_warning(read_file):
    word = docx.Document()
    word.styles.add_style("Base", 1).font.hidden = True
    word.styles.add_style("Derived", 1).base_style = word.styles["Base"]
    word.add_paragraph("No", "Derived").add_run("Shown.").font.hidden = False
    document = read_file("a.docx", serialize(word))
    assert [passage.text for passage in document.passages] == ["Shown."]
    assert "Hidden" in document.warnings[0]


def test_markdown_comments_queries_and_settings(read_texts, read_error):
    note = "---\ncssclasses: wide\n---\nOne.\n%%\n```\nNo\n```\n%%\n```dataview\nLIST\n```\n```\na %% b %%\n```\n%% No"
    assert read_texts("a.md", note) == ["One.\n\na %% b %%"]
    assert "drawing" in read_error("a.md", "---\nexcalidraw-plugin: parsed\n---\nNo")


GRID = [("who", "No", "role"), ("No", "No", "No"), ("Al", "No", "cook")]


def build_xlsx():
    book = openpyxl.Workbook()
    for row in GRID:
        book.active.append(row)
    book.active.row_dimensions[2].hidden = book.active.column_dimensions["B"].hidden = True
    book.create_sheet("No").append(["No"])
    book["No"].sheet_state = "hidden"
    return serialize(book)


def build_xls():
    book = xlwt.Workbook()
    sheet, hidden_sheet = book.add_sheet("a"), book.add_sheet("No")
    for y, row in enumerate(GRID):
        for x, cell in enumerate(row):
            sheet.write(y, x, cell)
    sheet.row(1).hidden = sheet.col(1).hidden = hidden_sheet.visibility = 1
    hidden_sheet.write(0, 0, "No")
    return serialize(book)


def build_ods():
    hidden = ' table:visibility="collapse"'
    rows = "".join(
        f"<table:table-row{hidden if index == 1 else ''}>"
        + "".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in row)
        + "</table:table-row>"
        for index, row in enumerate(GRID)
    )
    columns = f"<table:table-column/><table:table-column{hidden}/><table:table-column/>"
    style = (
        '<style:style style:name="h" style:family="table"><style:table-properties table:display="false"/></style:style>'
    )
    body = f'<table:table>{columns}{rows}</table:table><table:table table:style-name="h">{rows}</table:table>'
    return build_odf("spreadsheet", body, style)


@pytest.mark.parametrize(("name", "build"), [("a.xlsx", build_xlsx), ("a.xls", build_xls), ("a.ods", build_ods)])
def test_hidden_rows_columns_and_sheets(read_file, name, build):
    document = read_file(name, build())
    assert [passage.titled_text for passage in document.passages] == ["A\nwho: Al; role: cook"]
    assert "Hidden" in document.warnings[0]


def test_hidden_html_cell_does_not_shift_its_row(read_texts):
    table = "<table><tr><th>a<th>b<th>c<tr><td>x<td hidden>No<td>3</table>"
    assert read_texts("a.html", table) == ["a: x; c: 3"]


def test_hidden_slides_and_their_notes(read_texts):
    deck = pptx.Presentation()
    for text in ("Shown.", "No"):
        slide = deck.slides.add_slide(deck.slide_layouts[0])
        slide.placeholders[1].text = slide.notes_slide.notes_text_frame.text = text
    slide.element.set("show", "0")
    assert read_texts("a.pptx", serialize(deck)) == ["Shown.\n\nShown."]


def build_doc_streams(text, modifiers):
    """Build a WordDocument stream with one formatted run, and a table stream with no styles and the Symbol font."""
    document = bytearray(1024)
    font = bytes(39) + "Symbol\0".encode("utf-16-le")
    table = struct.pack("<III", 0, 0, 1) + struct.pack("<HH", 2, 0) + struct.pack("<HHB", 1, 0, len(font)) + font
    for offset, value in {0xFA: 0, 0xFE: 12, 0xA2: 12, 0x112: 16, 512: 400, 516: 400 + len(text)}.items():
        struct.pack_into("<I", document, offset, value)
    document[400 : 400 + len(text)] = text
    document[520], document[1023] = 50, 1
    document[612 : 613 + len(modifiers)] = bytes([len(modifiers)]) + modifiers
    return bytes(document), table


@pytest.mark.parametrize(
    ("text", "modifiers", "problem"),
    [
        (b"No", b"\x35\x08\x01\x3c\x08\x01", "hidden text"),
        (b"No", b"\x00\x08\x81", "tracked deletions"),
        (b"3", b"\x48\x2a\x01", "superscript numbers"),
        (b"m", b"\x4f\x4a\x00\x00", "inserted symbols"),
        (b"st", b"\x48\x2a\x01", ""),
    ],
)
def test_unsafe_doc_formatting_is_found(text, modifiers, problem):
    assert find_doc_problem(*build_doc_streams(text, modifiers)) == problem


@pytest.mark.parametrize(
    ("position", "flags", "problem"), [(30, 0, "superscript numbers"), (0, 4, "hidden slides"), (0, 0, "")]
)
def test_unsafe_ppt_formatting_is_found(position, flags, problem):
    records = {
        0x0FA8: b"103",
        0x0FA1: struct.pack("<IHI II IIh", 4, 0, 0, 2, 0, 2, 0x80000, position),
        0x03F9: bytes(10) + bytes([flags]) + bytes(5),
    }
    stream = b"".join(
        struct.pack("<HHI", 0, record_type, len(content)) + content for record_type, content in records.items()
    )
    assert find_ppt_problem(stream) == problem
