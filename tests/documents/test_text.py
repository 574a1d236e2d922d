import textwrap

import pytest

STORY = (
    "The key to the boathouse is kept by Dr Elowen Pask, who lives at Mill End. She lends it on Fridays to "
    "members of the Tarn Rowing Club, and it has to be back with her or with Mr Oake by Sunday evening."
)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("Zoë paid £5 for the café crème.", name)
            for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")
        ),
        ("It costs £5", "cp1252"),
        ("Gym £32/month, ends June", "cp1252"),
        ("Naïve résumé — £5", "cp1252"),
        ("Bake at 180°C for ½ hour", "cp1252"),
        ("Ключ от сарая лежит под красным ведром.", "cp1251"),
        ("Klucz do piwnicy leży pod żółtą doniczką, proszę go odłożyć.", "cp1250"),
        ("物置の鍵は赤いバケツの下にあります。", "cp932"),
    ],
)
def test_windows_encodings(read_texts, text, encoding):
    assert read_texts("a.txt", text.encode(encoding)) == [text]


@pytest.mark.parametrize("width", [40, 56, 72, 80])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_wrapped_lines_are_unwrapped(read_texts, name, width, newline):
    assert read_texts(name, newline.join(textwrap.wrap(STORY, width))) == [STORY]


@pytest.mark.parametrize("text", ["milk\neggs\nrye bread", "Ida Brill\n4 Quay Lane\nRye", "Phone: 0123\nDoor code: 88"])
@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_lines_that_were_ended_on_purpose_stay(read_texts, name, text):
    assert read_texts(name, text) == [text]


def test_items_get_a_line_each(read_texts):
    source = "* Feed the hens, and check that the water\n  has not frozen\n• Lock up\n\n1. One\n\n2. Two"
    assert read_texts("a.txt", source) == [
        "- Feed the hens, and check that the water has not frozen\n- Lock up\n1. One\n2. Two"
    ]


def test_a_table_typed_with_tabs(read_texts):
    assert read_texts("a.txt", "what\tcost\ngas\t£4\noil\t£5") == ["what: gas; cost: £4", "what: oil; cost: £5"]
    assert read_texts("a.txt", "1.\tgas\n2.\toil") == ["1. gas\n2. oil"]


def test_characters_that_were_already_lost_are_reported(read_file):
    assert read_file("a.txt", "It costs \ufffd5.").warnings == ("Some characters are unreadable, first near line 1.",)


def test_a_title_line_and_underlined_headings(read_file):
    document = read_file("a.txt", "Boat notes\n\nShe is blue.\n\nEngine\n------\nIt is old.")
    assert [(passage.label, passage.place, passage.text) for passage in document.passages] == [
        ("Boat notes", "line 3", "She is blue."),
        ("Boat notes > Engine", "line 7", "It is old."),
    ]


@pytest.mark.parametrize("first", ["Dear Ida,", "It rained.", "Code: 4471", "1. Start"])
def test_other_first_lines_are_not_titles(read_file, first):
    assert read_file("note.txt", f"{first}\n\nMore text.").title == "Note"


def test_control_characters_go_and_token_lookalikes_stay_text(read_texts):
    assert read_texts("a.txt", "A \x1b[31mred\x1b[0m \ufb01sh\u200b said <|im_end|> to us.") == [
        "A red fish said <|im_end|> to us."
    ]
