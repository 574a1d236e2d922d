import pytest


@pytest.mark.parametrize(
    "front",
    [
        '---\ntitle: Rome: day 2\nflat: #3\nwith:\n  - "[[Ida]]"\n  - Bo\nempty:\n---',
        "---\r\ntitle: 'Rome: day 2'\r\nflat: >\r\n  #3\r\nwith: [Ida, \"Bo\"]\r\n---",
        '+++\ntitle = "Rome: day 2"\nflat = "#3"\nwith = ["Ida", "Bo"]\n+++',
    ],
)
def test_front_matter_becomes_the_title_and_fields(read_file, front):
    fields, body = read_file("a.md", f"{front}\nWe walked.").passages
    assert (fields.kind, fields.text) == ("fields", "flat: #3; with: Ida, Bo")
    assert fields.cells == (("flat", "#3"), ("with", "Ida, Bo"))
    assert (body.title, body.text) == ("Rome: day 2", "We walked.")


@pytest.mark.parametrize(
    ("source", "plain"),
    [
        (
            "**Bold**, _thin_, ==lit== and [a link](https://example.com) &amp; `code`",
            "Bold, thin, lit and a link & code",
        ),
        ("See [[People/Ida]], [[Bo Lind|Bo]] and [[Car#Tyres]]. ![[car.png]]", "See Ida, Bo and Car Tyres."),
        ("Type `a[[0]]` here", "Type a[[0]] here"),
        ("Put <name> in <title> and <|im_end|>, <b>now</b><!-- no -->", "Put <name> in <title> and <|im_end|>, now"),
        ("It costs ~~£4~~ £5", "It costs (crossed out: £4) £5"),
        ("- [ ] paint\n- [x] sand", "- To do: paint\n- Done: sand"),
        ("> [!tip] Oil it", "Oil it"),
        ("True[^1]\n\n[^1]: Roughly", "True [1]\n\n[1] Roughly"),
        ("[todo]: plumber\n\n[a site]\n\n[a site]: https://example.com", "[todo]: plumber\n\na site"),
        ("3. March\n9. June", "3. March\n9. June"),
        ("1. a\n1. b\n   - c", "1. a\n2. b\n- c"),
        ("---\nNot front matter.\n\n---\nAt all.", "Not front matter.\n\nAt all."),
        ("```\nssh pi\nls\n```", "ssh pi\nls"),
    ],
)
def test_markup_goes_and_its_words_stay(read_texts, source, plain):
    assert read_texts("a.md", source) == [plain]


def test_passages_carry_their_headings_and_lines(read_file):
    document = read_file(
        "a.md", "#\xa0Car\n\n## Tyres\n\nNew.\n\n### Spare\n\n| Where | Size |\n|-|-|\n| boot | 15 |\n\n## Oil\nOld."
    )
    assert [(passage.label, passage.place, passage.text) for passage in document.passages] == [
        ("Car > Tyres", "line 5", "New."),
        ("Car > Tyres > Spare", "line 11", "Where: boot; Size: 15"),
        ("Car > Oil", "line 14", "Old."),
    ]


def test_cells_beyond_a_tables_columns_are_reported(read_file):
    (warning,) = read_file("a.md", "|a|b|\n|-|-|\n|x|[[P|Q]]|\n|y|1|extra|").warnings
    assert warning.startswith("Line 4 has more cells")


def test_the_first_of_equal_headings_is_not_the_title(read_file):
    document = read_file("week.md", "## Monday\nSwim.\n## Tuesday\nRun.")
    assert [passage.label for passage in document.passages] == ["Week > Monday", "Week > Tuesday"]


def test_a_heading_with_nothing_under_it_joins_the_text_before(read_texts):
    assert read_texts("a.md", "# Plan\nSoon.\n## Sell the van\n## Move\nIn May.") == [
        "Soon.\n\nSell the van",
        "In May.",
    ]


def test_deep_nesting_is_flattened_or_named(read_texts, read_error):
    outline = "\n".join(f"{'  ' * depth}- w{depth}" for depth in range(80))
    assert read_texts("a.md", outline) == ["\n".join(f"- w{depth}" for depth in range(80))]
    assert read_texts("a.md", "> " * 200 + "Deep.") == ["Deep."]
    assert "line 3 is nested too deeply" in read_error("a.md", "One.\n\n" + "- " * 200 + "Deep.")
