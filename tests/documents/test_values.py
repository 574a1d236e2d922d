"""A value that the user sees is learned unchanged, in every format."""

from datetime import datetime

import openpyxl
import pptx
import pytest
import xlwt
from office_helpers import build_docx, build_epub, build_odf, build_run, serialize
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from pit_tui.documents.formats.office.dates import format_serial_date
from pit_tui.documents.typography import format_superscript


def build_pptx(*runs):
    deck = pptx.Presentation()
    paragraph = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    for text, baseline, font in runs:
        run = paragraph.add_run()
        run.text, run.font.name = text, font
        run.font._rPr.set("baseline", baseline)
    return serialize(deck)


def build_xlsx(*runs):
    book = openpyxl.Workbook()
    book.active["A1"] = CellRichText(*runs)
    return serialize(book)


def build_xls(*runs):
    book = xlwt.Workbook()
    book.add_sheet("a").write_rich_text(0, 0, [(text, xlwt.easyfont(font)) for text, font in runs])
    return serialize(book)


ODF_STYLES = (
    '<style:style style:name="up" style:family="text"><style:text-properties style:text-position="super 58%"/>'
    '</style:style><style:style style:name="sy" style:family="text"><style:text-properties style:font-name="Symbol"/>'
    "</style:style>"
)
FORMATTED_FILES = {
    "a.docx": lambda: build_docx(
        build_run("10")
        + build_run("3", '<w:vertAlign w:val="superscript"/>')
        + build_run(" ")
        + '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>'
        + build_run("g")
    ),
    "a.odt": lambda: build_odf(
        "text",
        '<text:p>10<text:span text:style-name="up">3</text:span> '
        '<text:span text:style-name="sy">m</text:span>g</text:p>',
        ODF_STYLES,
    ),
    "a.rtf": lambda: r"{\rtf1\ansi{\fonttbl{\f0 Arial;}{\f1\fcharset2 Symbol;}}\f0 10{\super 3} {\f1\u-3987\'6d}g\par}",
    "a.pptx": lambda: build_pptx(("10", "0", None), ("3", "30000", None), (" m", "0", "Symbol"), ("g", "0", None)),
    "a.xlsx": lambda: build_xlsx(
        "10", TextBlock(InlineFont(vertAlign="superscript"), "3"), TextBlock(InlineFont(rFont="Symbol"), " m"), "g"
    ),
    "a.xls": lambda: build_xls(("10", ""), ("3", "escapement superscript"), (" m", "name Symbol"), ("g", "")),
    "a.epub": lambda: build_epub('<p>10<span class="Up">3</span> µg</p>', ".Up { vertical-align: super }"),
    "a.html": lambda: "10<sup>3</sup> <font face=Symbol>m</font>g",
    "a.md": lambda: "10<sup>3</sup> &micro;g",
}


@pytest.mark.parametrize("name", FORMATTED_FILES)
def test_superscripts_and_symbols_keep_their_meaning(read_texts, name):
    assert read_texts(name, FORMATTED_FILES[name]()) == ["10³ µg"]


@pytest.mark.parametrize(
    ("text", "expected"), [("-3", "⁻³"), ("1,2", "¹,²"), ("a", "ᵃ"), ("th", "th"), ("[4]", "[4]"), ("2N", "^2N")]
)
def test_format_superscript(text, expected):
    assert format_superscript(text) == expected


def test_footnote_link_does_not_extend_a_number(read_texts):
    assert read_texts("a.epub", build_epub('<p>Rent is £1,140<a href="n.xhtml#n1">1</a>.</p>')) == ["Rent is £1,140¹."]


def test_unknown_symbol_is_marked_and_reported(read_file):
    document = read_file("a.docx", build_docx(build_run("5 ") + '<w:r><w:sym w:font="Odd" w:char="F041"/></w:r>'))
    assert document.passages[0].text == "5 \ufffd"
    assert "unreadable" in document.warnings[0]


def build_docx_checkbox(state):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox>{state}</w:checkBox></w:ffData></w:fldChar></w:r>'
        '<w:r><w:instrText>FORMCHECKBOX</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def build_rtf_checkbox(state):
    return r"{\field{\*\fldinst FORMCHECKBOX{\*\formfield{\fftype1\ffres" + state + r"\ffdefres0}}}{\fldrslt}}"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.docx",
            build_docx(
                build_docx_checkbox("<w:checked/>") + build_run(" Yes ") + build_docx_checkbox("") + build_run(" No")
            ),
        ),
        ("b.docx", build_docx(build_run("þ", '<w:rFonts w:ascii="Wingdings"/>') + build_run(" Yes ☐ No"))),
        ("a.rtf", r"{\rtf1 " + f"{build_rtf_checkbox('1')} Yes {build_rtf_checkbox('25')} No" + r"\par}"),
        ("a.html", "<input type=checkbox checked>Yes <input type=checkbox>No"),
    ],
    ids=["field", "wingdings", "rtf", "html"],
)
def test_check_boxes_keep_their_state(read_texts, name, content):
    assert read_texts(name, content) == ["☒ Yes ☐ No"]


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
@pytest.mark.parametrize("text", ["+ 4 degrees", "– 18 degrees", "Use 2*3*4 boards"])
def test_signs_stay(read_texts, name, text):
    assert read_texts(name, text) == [text]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (r"d\ mmmm", "14 May"),
        ("dddd", "Thursday"),
        ("mm/yy", "05/26"),
        ("[$-409]mmm d, yyyy;@", "May 14, 2026"),
        ("h:mm AM/PM", "3:05 PM"),
        ('d/m "at" hh:mm:ss', "14/5 at 15:05:00"),
        ("[h]:mm", "1107759:05"),
    ],
)
def test_format_serial_date(code, expected):
    assert format_serial_date(46156 + 905 / 1440, code, uses_1904_epoch=False) == expected


def test_spreadsheet_dates_are_read_as_formatted(read_texts):
    book, old_book, birthday = openpyxl.Workbook(), xlwt.Workbook(), datetime(2026, 5, 14)
    book.active["A1"] = birthday
    book.active["A1"].number_format = "d mmmm"
    old_book.add_sheet("a").write(0, 0, birthday, xlwt.easyxf(num_format_str="d mmmm"))
    assert read_texts("a.xlsx", serialize(book)) == read_texts("a.xls", serialize(old_book)) == ["14 May"]
