import csv
import io
import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from pit_tui.documents.blocks import Heading, Paragraph, Row, Table
from pit_tui.documents.chunking import MAX_PROSE_LENGTH
from pit_tui.documents.cleaning import clean_text
from pit_tui.documents.formats import delimited, markdown, text, webpage
from pit_tui.documents.passages import build_document

deterministic = settings(derandomize=True, database=None, deadline=None, max_examples=60)
words = st.text("abcdeé", min_size=2, max_size=9)
sentence = st.builds(lambda word, count: f"The {' '.join([word] * count)}.", words, st.integers(1, 40))
paragraphs = st.lists(st.lists(sentence, min_size=1, max_size=12).map(" ".join), min_size=1, max_size=5)
SYNTAX = [
    *'#*-|>`\n\n\t,;"[]',
    "<td>",
    "<tr>",
    "<table>",
    "<li>",
    "<dt>",
    "<dd>",
    "<h1>",
    "<pre>",
    "---\n",
    "a: ",
    "1. ",
]


def get_passage_texts(blocks):
    return [passage.text for passage in build_document(blocks, "Name").passages]


@deterministic
@given(paragraphs)
def test_passages_fit_end_with_a_sentence_and_lose_nothing(sources):
    result = get_passage_texts(Paragraph(item, "line 1") for item in sources)
    assert all(len(item) <= MAX_PROSE_LENGTH and item.endswith(".") for item in result)
    assert " ".join(result).split() == " ".join(sources).split()


@deterministic
@given(st.lists(st.integers(1, 1500), min_size=1, max_size=8))
def test_text_without_sentences_still_fits(lengths):
    result = get_passage_texts([Paragraph(" ".join("x" * length for length in lengths), "line 1")])
    assert all(0 < len(item) <= MAX_PROSE_LENGTH for item in result)
    assert "".join(result).count("x") == sum(lengths)


@deterministic
@given(st.lists(st.integers(0, 3), max_size=12))
def test_no_heading_or_paragraph_is_lost(levels):
    blocks = [
        Heading(f"w{index}", level, "") if level else Paragraph(f"w{index}", "") for index, level in enumerate(levels)
    ]
    learned = " ".join(passage.titled_text for passage in build_document(blocks, "Name").passages)
    assert set(re.findall(r"w\d+", learned)) == {block.text for block in blocks}


@deterministic
@given(st.lists(st.lists(st.sampled_from(["", "name", "Label:", "12", "2024", "x y"]), max_size=4), max_size=6))
def test_no_value_in_a_table_is_lost(grid):
    grid = [*grid, ["last1", "last2", "last3", "last4"]]
    document = build_document([Table([Row(cells, "") for cells in grid], "expected")], "Name")
    learned = " ".join(passage.titled_text for passage in document.passages)
    assert all(cell.rstrip(":") in learned for cells in grid for cell in cells)


@deterministic
@given(st.lists(st.tuples(words, st.text('ab ,;|"\n', max_size=9)), min_size=1, max_size=6), st.sampled_from(",;\t|"))
def test_csv_values_survive_any_separator(rows, separator):
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows([("name", "note"), *rows])
    passages = build_document(delimited.read_blocks(buffer.getvalue().encode()), "Name").passages
    assert [dict(item.cells).get("note", "") for item in passages] == [clean_text(note) for _, note in rows]


@deterministic
@given(st.lists(st.sampled_from(SYNTAX) | words, max_size=30).map("".join))
def test_any_mix_of_markup_gives_tidy_passages(source):
    for reader in (text, markdown, webpage):
        for result in get_passage_texts(reader.read_blocks(source.encode())):
            assert result
            assert all(line == clean_text(line) for line in result.split("\n"))


@deterministic
@given(st.text(st.characters() | st.sampled_from("\x1b[]0m\x07\x9b\u202e")))
def test_clean_text_is_safe_to_print_and_stays_the_same(raw):
    cleaned = clean_text(raw)
    assert not any(unicodedata.category(character) in ("Cc", "Cs") for character in cleaned)
    assert clean_text(cleaned) == cleaned
