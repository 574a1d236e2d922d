import io
import textwrap

import pytest
from reportlab import platypus
from reportlab.lib.enums import TA_JUSTIFY, TA_LEFT
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle, getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas

from pit_tui.documents import limits
from pit_tui.documents.blocks import UnreadableError
from pit_tui.documents.formats.pdf import convert_pages
from pit_tui.documents.formats.pdf.layout import Page, Span, Word

STORY = (
    "The lock keeper opens the upper gates at dawn and lets the first of the barges down to the basin, where they "
    "wait for the tide to turn before they carry on to the sea with their loads of grain and timber, and in the "
    "evening he walks back along the bank to close the gates again and to light the lamp above the weir."
)
LINES = textwrap.wrap(STORY, 42)
TABLE = [["Boat", "Owner", "Feet"], ["Heron", "Ida Brill", "32"], ["Otter", "Bo Lind", "45"], ["Wren", "Al Oake", "28"]]
ROWS = [f"Boat: {boat}; Owner: {owner}; Feet: {feet}" for boat, owner, feet in TABLE[1:]]


def draw_pdf(*pages, is_rotated=False, **options):
    """Make a PDF from pages of (x, y, text), each with an optional size and font, drawn in the order given."""
    canvas = Canvas(buffer := io.BytesIO(), **options)
    for page in pages:
        if is_rotated:
            canvas.transform(0, 1, -1, 0, 800, 0)
        for x, y, text, size, font in ((*item, *(10, "Helvetica")[len(item) - 3 :]) for item in page):
            canvas.setFont(font, size)
            canvas.drawString(x, y, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def layout_column(lines, x=50, y=700):
    return [(x, y - 12 * index, line) for index, line in enumerate(lines)]


def layout_cells(rows):
    return [(50 + 120 * x, 700 - 16 * y, text) for y, row in enumerate(rows) for x, text in enumerate(row)]


def typeset_pdf(*parts):
    platypus.SimpleDocTemplate(buffer := io.BytesIO()).build(list(parts))
    return buffer.getvalue()


@pytest.mark.parametrize("order", [lambda item: item[0], lambda item: -item[0], lambda item: -item[1]])
def test_columns_are_read_in_order_however_they_were_drawn(read_file, order):
    page = [
        *layout_column(LINES[:4]),
        *layout_column(LINES[4:], x=270),
        (150, 740, "A day at the lock on the canal", 18),
    ]
    (passage,) = read_file("a.pdf", draw_pdf(sorted(page, key=order))).passages
    assert (passage.title, passage.text) == ("A day at the lock on the canal", STORY)


@pytest.mark.parametrize("alignment", [TA_LEFT, TA_JUSTIFY])
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_typeset_columns_over_pages_give_back_their_paragraphs(read_texts, count, alignment):
    style = ParagraphStyle("body", alignment=alignment, firstLineIndent=12)
    frames = [platypus.Frame(50 + 500 / count * index, 500, 500 / count, 170) for index in range(count)]
    template = platypus.BaseDocTemplate(buffer := io.BytesIO(), pageTemplates=[platypus.PageTemplate(frames=frames)])
    stories = [STORY.replace("The lock", f"{'Then ' * index}a lock".capitalize()) for index in range(9)]
    template.build([platypus.Paragraph(story, style) for story in stories])
    assert "\n\n".join(read_texts("a.pdf", buffer.getvalue())).split("\n\n") == stories


def test_a_sentence_crosses_pages_past_headers_numbers_and_footnotes(read_texts):
    pages = [
        [
            (50, 780, "Canal notes" if number % 2 else "Ida Brill"),
            *layout_column(LINES[index : index + 2]),
            (200, 40, f"Page {number + 6} of 10"),
        ]
        for number, index in enumerate(range(0, 8, 2), 1)
    ]
    pages[0].append((50, 80, "1 Not on Sundays.", 7))
    assert read_texts("a.pdf", draw_pdf(*pages)) == [f"{STORY}\n\n1 Not on Sundays."]


def test_the_details_that_open_every_page_of_a_form_are_kept_once(read_file):
    pages = [[(50, 780, "Payslip", 16), (50, 740, "Employee: Ida"), (50, 700, f"Pay is £{pay}.")] for pay in (90, 95)]
    (passage,) = read_file("a.pdf", draw_pdf(*pages)).passages
    assert (passage.title, passage.text) == ("Payslip", "Employee: Ida\n\nPay is £90.\n\nPay is £95.")


def test_pages_with_only_a_scanners_stamp_have_no_text(read_error):
    assert "no text on pages 1-2" in read_error("a.pdf", draw_pdf(*[[(50, 40, "Scanned with PaperSnap")]] * 2))


def test_figures_that_differ_at_the_foot_of_each_page_stay(read_texts):
    pages = [
        [(50, 700, f"{month} was dry."), (50, 40, f"Total: {total}")] for month, total in [("May", 70), ("June", 95)]
    ]
    assert read_texts("a.pdf", draw_pdf(*pages)) == ["May was dry.\n\nTotal: 70\n\nJune was dry.\n\nTotal: 95"]


@pytest.mark.parametrize(
    ("head", "tail", "word"),
    [
        ("navi-", "gation", "navigation"),
        ("with-", "out", "without"),
        ("well-", "known", "well-known"),
        ("Anglo-", "Dutch", "Anglo-Dutch"),
        ("40-", "foot", "40-foot"),
        ("co-", "op", "co-op"),
        ("pre-", "and", "pre- and"),
    ],
)
def test_only_a_real_hyphen_survives_a_line_end(read_texts, head, tail, word):
    lines = [f"The co-op will always talk about the {head}", f"{tail} things."]
    assert read_texts("a.pdf", draw_pdf(layout_column(lines))) == [
        f"The co-op will always talk about the {word} things."
    ]


def test_headings_paragraphs_lists_and_addresses(read_file):
    page = [
        (50, 760, "Moorings", 18),
        (50, 720, "Fees", 10, "Helvetica-Bold"),
        *layout_column(LINES),
        *layout_column(["Ida Brill", "4 Quay Lane"], y=590),
        *layout_column(["•", "•"], y=550),
        *layout_column(["Pay in May", "Show the first permit"], x=68, y=550),
    ]
    (passage,) = read_file("a.pdf", draw_pdf(page)).passages
    assert (passage.label, passage.place) == ("Moorings > Fees", "page 1")
    assert passage.text == f"{STORY}\n\nIda Brill\n4 Quay Lane\n\n- Pay in May\n- Show the first permit"


@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize("order", [lambda item: item[0], lambda item: -item[1]])
def test_rows_stay_whole_however_they_were_drawn(read_texts, order, is_rotated):
    assert read_texts("a.pdf", draw_pdf(sorted(layout_cells(TABLE), key=order), is_rotated=is_rotated)) == ROWS


@pytest.mark.parametrize("repeated", [[], TABLE[:1]])
def test_column_names_carry_over_to_the_next_page(read_file, repeated):
    passages = read_file("a.pdf", draw_pdf(layout_cells(TABLE[:3]), layout_cells(repeated + TABLE[3:]))).passages
    assert [(passage.text, passage.place) for passage in passages] == list(
        zip(ROWS, ["page 1", "page 1", "page 2"], strict=True)
    )


def test_a_table_below_two_columns_is_not_cut_at_their_gutter(read_texts):
    page = [*layout_column(LINES[:4], y=780), *layout_column(LINES[4:], x=270, y=780), *layout_cells(TABLE)]
    assert read_texts("a.pdf", draw_pdf(page)) == [STORY, *ROWS]


def test_headings_with_a_date_at_the_right_are_not_a_table(read_texts):
    jobs = [(50, 714, "Keeper", 10, "Helvetica-Bold"), (400, 714, "2019"), (50, 590, "Mate"), (400, 590, "2015")]
    assert read_texts("a.pdf", draw_pdf([*jobs, *layout_column(LINES)])) == [f"Keeper 2019\n{STORY}\n\nMate 2015"]


def test_a_sparse_column_keeps_its_name(read_texts):
    rows = [["Date", "What", "Out", "In"], ["1 May", "Rope", "9.00", ""], ["", "Wages", "", "700.00"]]
    assert read_texts("a.pdf", draw_pdf(layout_cells(rows))) == [
        "Date: 1 May; What: Rope; Out: 9.00",
        "What: Wages; In: 700.00",
    ]


@pytest.mark.parametrize("rules", [[], [("GRID", (0, 0), (-1, -1), 0.5, "black")]])
@pytest.mark.parametrize("alignment", ["TOP", "MIDDLE", "BOTTOM"])
def test_wrapped_cells_stay_in_their_row(read_texts, rules, alignment):
    style = getSampleStyleSheet()["BodyText"]
    note = "She leaks a little at the stern and needs to be pumped out after rain"
    rows = [
        ["Boat", "State", "Feet"],
        ["Heron", note, "32"],
        ["Otter", "Sound", "45"],
        ["Grey Wren of Rye", note, "28"],
    ]
    grid = [[platypus.Paragraph(text, style) for text in row] for row in rows]
    table = platypus.Table(grid, [70, 150, 50], style=[*rules, ("VALIGN", (0, 0), (-1, -1), alignment)])
    result = read_texts("a.pdf", typeset_pdf(platypus.Paragraph(STORY, style), platypus.Spacer(1, 12), table))
    assert result == [STORY, *(f"Boat: {boat}; State: {state}; Feet: {feet}" for boat, state, feet in rows[1:])]


def test_what_was_typed_into_a_form_is_read(read_texts):
    canvas = Canvas(buffer := io.BytesIO())
    canvas.drawString(50, 700, "Owner:")
    canvas.acroForm.textfield("Ida Brill", name="owner", x=100, y=694, height=20)
    canvas.showPage()
    canvas.save()
    assert read_texts("a.pdf", buffer.getvalue()) == ["Owner: Ida Brill"]


def test_pages_without_text_are_named(read_file, read_error):
    assert (
        "pages 2-3, 5."
        in read_file("a.pdf", draw_pdf(layout_column(LINES), [], [], layout_column(["End."]), [])).warnings[0]
    )
    assert "no text on pages 1-2" in read_error("a.pdf", draw_pdf([], []))


def test_only_a_password_to_open_stops_reading(read_texts, read_error):
    assert "password" in read_error("a.pdf", draw_pdf(layout_column(LINES), encrypt="secret"))
    assert read_texts("a.pdf", draw_pdf(layout_column(LINES), encrypt=StandardEncryption("", "owner", canCopy=0))) == [
        STORY
    ]


def test_too_many_pages(read_error, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 2)
    assert "limit of 2 pages" in read_error("a.pdf", draw_pdf([], [], []))


def draw_canvas(draw):
    canvas = Canvas(buffer := io.BytesIO())
    draw(canvas)
    canvas.save()
    return buffer.getvalue()


def test_superscripts_symbols_and_strikethrough(read_texts):
    markup = "Pay <strike>£50</strike> £1,140<super>1</super> for 10<super>3</super>, or 5 <greek>m</greek>g."
    (text,) = read_texts("a.pdf", typeset_pdf(platypus.Paragraph(markup)))
    assert text.replace("μ", "µ") == "Pay (crossed out: £50) £1,140¹ for 10³, or 5 µg."


def test_narrow_column_keeps_its_cells_apart(read_texts):
    assert read_texts("a.pdf", draw_pdf(layout_column(["Paid", "1", "0", "1"])))[0].split() == ["Paid", "1", "0", "1"]


def test_cell_borders_separate_tight_columns(read_texts):
    rows = [["Aa", "Bb", "Cc"], ["11", "22", "33"], ["44", "55", "66"]]
    style = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("LEFTPADDING", (0, 0), (-1, -1), 2)]
    assert read_texts("a.pdf", typeset_pdf(platypus.Table(rows, 15, style=style))) == [
        "Aa: 11; Bb: 22; Cc: 33",
        "Aa: 44; Bb: 55; Cc: 66",
    ]


def test_footnote_does_not_become_a_table_row(read_texts):
    first_page = [*layout_cells(TABLE[:3]), (50, 652, "1 Not on Sundays.", 7)]
    assert read_texts("a.pdf", draw_pdf(first_page, layout_cells(TABLE[3:]))) == [*ROWS, "1 Not on Sundays."]


def test_invisible_and_redacted_text_is_left_out(read_file):
    def draw(canvas):
        canvas.drawString(50, 700, "Shown.")
        canvas.drawString(-300, 700, "Outside")
        canvas.drawString(50, 600, "Redacted")
        canvas.rect(45, 595, 100, 20, fill=1)
        canvas.rect(45, 495, 100, 20, fill=1)
        canvas.setFillGray(1)
        canvas.drawString(50, 500, "Inverted.")
        canvas.drawString(50, 400, "White")
        canvas.setFillGray(0)
        canvas.drawString(50, 300, "Unpainted", mode=3)

    document = read_file("a.pdf", draw_canvas(draw))
    assert document.passages[0].text.split() == ["Shown.", "Inverted."]
    assert "invisible on page 1" in document.warnings[0]


def test_right_to_left_text_is_refused_by_name():
    page = Page(1, [Span([Word("שלום", 0, 20, 10, 10, 0)], False)], [], "")
    with pytest.raises(UnreadableError, match="right-to-left"):
        list(convert_pages([page]))
