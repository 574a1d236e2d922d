from datetime import date

import docx
import openpyxl
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from office_helpers import build_odf, build_zip, serialize


def test_word_title_headings_and_lists(read_labeled_texts):
    word = docx.Document()
    word.add_heading("Hives", 0)
    word.add_paragraph("We have two.")
    word.add_heading("Spring", 1)
    word.add_paragraph("Open", "List Number")
    word.add_paragraph("Feed", "List Number")
    word.add_paragraph().add_run("Swarms").bold = True
    word.add_paragraph("Call ").add_run("Al").font.strike = True
    assert read_labeled_texts("a.docx", serialize(word)) == [
        ("Hives", "We have two."),
        ("Hives > Spring", "1. Open\n2. Feed"),
        ("Hives > Spring > Swarms", "Call (crossed out: Al)"),
    ]


def test_word_tracked_changes_are_accepted(read_texts):
    word = docx.Document()
    paragraph = word.add_paragraph("The rent is ")._p
    paragraph.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>£400</w:delText></w:r></w:del>"))
    paragraph.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>£450</w:t></w:r></w:ins>"))
    assert read_texts("a.docx", serialize(word)) == ["The rent is £450"]


def test_word_merged_cells_reach_each_row_and_bands_become_headings(read_labeled_texts):
    word = docx.Document()
    table = word.add_table(4, 3)
    table.cell(1, 0).merge(table.cell(1, 2)).text = "Orchard"
    table.cell(2, 1).merge(table.cell(3, 1)).text = "Ida"
    cells = {(0, 0): "Hive", (0, 1): "Keeper", (0, 2): "Jars", (2, 0): "A", (2, 2): "9", (3, 0): "B", (3, 2): "4"}
    for position, text in cells.items():
        table.cell(*position).text = text
    assert read_labeled_texts("honey.docx", serialize(word)) == [
        ("Honey > Orchard", "Hive: A; Keeper: Ida; Jars: 9"),
        ("Honey > Orchard", "Hive: B; Keeper: Ida; Jars: 4"),
    ]


def test_slides_keep_their_notes(read_labeled_texts):
    deck = pptx.Presentation()
    for title, body, notes in [("Bees", "A talk", "Smile."), ("Wax", "It melts", "Pass the candle round.")]:
        slide = deck.slides.add_slide(deck.slide_layouts[0])
        slide.shapes.title.text, slide.placeholders[1].text = title, body
        slide.notes_slide.notes_text_frame.text = notes
    assert read_labeled_texts("a.pptx", serialize(deck)) == [
        ("Bees", "A talk\n\nSmile."),
        ("Bees > Wax", "It melts\n\nPass the candle round."),
    ]


def test_sheets_show_values_as_formatted_and_hidden_rows_are_named(read_file):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Bills"
    for row in [["Winter"], [], ["what", "due", "cost"], ["gas", date(2025, 1, 9), 80.5], ["oil", None, 1]]:
        sheet.append(row)
    sheet["C4"].number_format = '"£"0.00'
    sheet.row_dimensions[5].hidden = True
    other = book.create_sheet("Sheet2")
    other.append(["who", "role"])
    other.append(["Al", "plumber"])
    document = read_file("home.xlsx", serialize(book))
    assert [(passage.label, passage.text) for passage in document.passages] == [
        ("Home > Bills > Winter", "what: gas; due: 2025-01-09; cost: £80.50"),
        ("Home > Sheet2", "who: Al; role: plumber"),
    ]
    assert "Hidden" in document.warnings[0]


def test_opendocument_footnotes_follow_their_paragraph(read_texts):
    note = (
        '<text:note text:id="n" text:note-class="footnote"><text:note-body><text:p>In eights.</text:p></text:note-body>'
    )
    package = build_odf("text", f"<text:p>Bees dance.{note}</text:note></text:p><text:p>Wasps don't.</text:p>")
    assert read_texts("a.odt", package) == ["Bees dance.\n\nIn eights.\n\nWasps don't."]


def test_rtf_in_a_windows_code_page(read_texts):
    assert read_texts("a.rtf", rb"{\rtf1\ansi\ansicpg1250{\fonttbl{\f0 Arial;}}Mi\'f3d kosztuje 9 z\'b3.\par}") == [
        "Miód kosztuje 9 zł."
    ]


def test_an_ebook_is_read_in_the_order_of_its_spine(read_labeled_texts):
    page = "<html xmlns='http://www.w3.org/1999/xhtml'><body><h1>{}</h1><p>{}</p></body></html>"
    items = "".join(f"<item id='{name}' href='{name}.xhtml' media-type='application/xhtml+xml'/>" for name in "ab")
    parts = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": "<container><rootfiles><rootfile full-path='book.opf'/></rootfiles></container>",
        "book.opf": "<package xmlns='http://www.idpf.org/2007/opf' xmlns:dc='http://purl.org/dc/elements/1.1/'>"
        f"<metadata><dc:title>Bees</dc:title></metadata><manifest>{items}</manifest>"
        "<spine><itemref idref='b'/><itemref idref='a'/></spine></package>",
        "a.xhtml": page.format("Two", "Last."),
        "b.xhtml": page.format("One", "First."),
    }
    assert read_labeled_texts("a.epub", build_zip(parts)) == [("Bees > One", "First."), ("Bees > Two", "Last.")]


def test_a_password_is_named(read_error):
    manifest = (
        "<m:manifest xmlns:m='urn:oasis:names:tc:opendocument:xmlns:manifest:1.0'>"
        "<m:file-entry m:full-path='content.xml'><m:encryption-data/></m:file-entry></m:manifest>"
    )
    parts = {
        "mimetype": "application/vnd.oasis.opendocument.text",
        "META-INF/manifest.xml": manifest,
        "content.xml": "?",
    }
    assert "password" in read_error("a.odt", build_zip(parts))
