import pytest

from pit_tui.common.text import contains_phrase, normalize_text, split_words


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("£5", "£5.99"),
        ("99", "5.99"),
        ("5", ".5"),
        ("1", "1,5"),
        ("10", "10:30"),
        ("2", "1/2"),
        ("3.1", "3.10"),
        ("18 °C", "-18 °C"),
        ("18 °C", "−18 °C"),
        ("£5", "-£5"),
        ("$50", "£50"),
        ("50 €", "50 $"),
        ("5%", "£5"),
        ("C", "C++"),
        ("C", "C#"),
        ("C#", "C++"),
        ("O+", "O-"),
        ("Plan A", "Plan B"),
        ("103", "10³"),
        ("11/2", "1½"),
    ],
)
def test_different_values_do_not_match(first, second):
    assert normalize_text(first) != normalize_text(second)
    assert not contains_phrase(f"It is {second}, then.", first)
    assert not contains_phrase(f"It is {first}, then.", second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The Old Mill.", "old mill"),
        ("£1,200", "£ 1200"),
        ("£5.00", "£5"),
        (".5", "0.5"),
        ("-18 °C", "−18°C"),
        ("-18", "–18"),
        ("-£5", "£-5"),
        ("50 €", "€50"),
        ("50€", "€50"),
        ("5%", "5 per cent"),
        ("10-20", "10–20"),
        ("£10-£20", "£10 - £20"),
        ("5%-10%", "5% - 10%"),
        ("COVID-19", "covid 19"),
        ("1½", "1 1/2"),
        ("Ｃ＋＋", "c++"),
        ("plan a", "Plan A"),
        ("A", "a"),
    ],
)
def test_equivalent_spellings_match(first, second):
    assert normalize_text(first) == normalize_text(second)
    assert contains_phrase(f"It is {second} for now.", first)


@pytest.mark.parametrize(
    ("text", "phrase"),
    [("It costs £50.", "50"), ("£120¹", "£120"), ("pages 10-20", "20"), ("C++11", "C++"), ("東京タワー", "東京")],
)
def test_phrase_is_found_inside_a_longer_value(text, phrase):
    assert contains_phrase(text, phrase)


def test_empty_phrase_is_never_found():
    assert not contains_phrase("Anything?", "?")


def test_sentence_punctuation_is_not_part_of_a_number():
    assert split_words("Rooms 1, 2 and 3. Call 555-0100.") == ["rooms", "1", "2", "and", "3", "call", "555", "0100"]
