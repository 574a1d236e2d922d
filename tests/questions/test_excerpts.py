from hypothesis import given, strategies
from quoting import build_passage

from pit_tui.common.text import split_words
from pit_tui.questions.conflicts import find_conflicts
from pit_tui.questions.excerpts import MAX_WORDS, build_excerpts, build_overviews

FILLER = "Our neighbours water all eleven tomato plants whenever we travel abroad during summer."


def list_texts(text):
    return [excerpt.text for excerpt in build_excerpts((build_passage(text),))]


SENTENCES = strategies.lists(strategies.sampled_from(["red", "van", "£4.50", "Olga", "keys"]), min_size=1, max_size=20)


@given(strategies.lists(strategies.tuples(SENTENCES, strategies.sampled_from([" ", "\n", "\n\n"])), min_size=1))
def test_every_sentence_is_in_an_excerpt_of_bounded_length(parts):
    sentences = [f"Item{index} {' '.join(words)} done." for index, (words, _) in enumerate(parts)]
    text = "".join(sentence + separator for sentence, (_, separator) in zip(sentences, parts, strict=True)).strip()
    excerpts = build_excerpts((build_passage(text),))
    assert [sentence for excerpt in excerpts for sentence in excerpt.sentences] == sentences
    assert max(len(split_words(excerpt.quotation)) for excerpt in excerpts) <= MAX_WORDS + 3


def test_a_step_stays_with_its_command():
    texts = list_texts(f"{FILLER} {FILLER} To restart the queue workers on staging, run:\n\nqueuectl restart --all")
    assert any("run:\nqueuectl restart --all" in text for text in texts)


def test_each_part_of_a_long_list_has_the_introduction():
    texts = list_texts("Never bring these:\n" + "\n".join(f"- Item {index}, which is heavy" for index in range(20)))
    assert len(texts) > 1
    assert all(text.startswith("Never bring these:") for text in texts)


def test_a_pronoun_stays_with_its_subject():
    texts = list_texts(f"{FILLER} {FILLER} Poppy is our spaniel. She eats twice a day, and hates the postman.")
    assert any("Poppy is our spaniel. She eats" in text for text in texts)


def test_a_row_keeps_its_column_names():
    passage = build_passage("Item: Drill; Price: £40", kind="row", heading=("Tools",))
    assert [one.quotation for one in build_excerpts((passage,))] == ["Note, Tools: Item: Drill; Price: £40"]


def test_an_overlong_sentence_is_split_at_a_clause_unless_it_has_a_condition():
    first, second = f"{FILLER[:-1]} and {FILLER[:-1].lower()},", f"while {FILLER[:-1].lower()} and {FILLER.lower()}"
    assert list_texts(f"{first} {second}") == [f"{first} …", f"… {second}"]
    conditional = f"{first} {second.replace('while', 'unless')}"
    assert list_texts(conditional) == [conditional]


def test_a_sentence_ends_at_a_full_stop_without_a_space_but_not_inside_a_name():
    [excerpt] = build_excerpts((build_passage("We use System.Console here.The rest is plain."),))
    assert excerpt.sentences == ("We use System.Console here.", "The rest is plain.")


def test_no_value_is_rewritten():
    text = "The rent was £900 in 2020. The rent is now £1,100."
    assert list_texts(text) == [text]


def test_a_later_correction_follows_what_it_corrects():
    texts = list_texts(f"The choir starts at 19:00.\n\n{FILLER} {FILLER}\n\nActually the choir starts at 19:30.")
    assert texts[0] == "The choir starts at 19:00. … Actually the choir starts at 19:30."


def test_a_label_has_no_colon():
    [excerpt] = build_excerpts((build_passage("We meet at noon.", "Re: Lunch at 12:00"),))
    assert excerpt.quotation == "Re - Lunch at 12.00: We meet at noon."


def test_only_a_long_section_has_an_overview_which_holds_all_its_steps():
    steps = "\n".join(f"{index}. Turn valve {index} slowly until it clicks." for index in range(1, 11))
    assert [overview.quotation for overview in build_overviews([build_passage(steps)])] == [f"Note:\n{steps}"]
    assert build_overviews([build_passage(FILLER)]) == []


def test_the_overview_of_a_wide_table_has_every_row_with_its_first_columns():
    rows = [build_passage(f"Item: Saw{index}; Price: {index}; Note: {FILLER}", kind="row") for index in range(10)]
    [overview] = build_overviews(rows)
    assert overview.text == " …\n".join(f"Item: Saw{index}; Price: {index};" for index in range(10))


def test_a_document_of_short_sections_has_one_overview():
    sections = [build_passage(f"Bed{index} is dry. {FILLER}", heading=(f"Bed {index}",)) for index in range(10)]
    [overview] = build_overviews(sections)
    assert overview.quotation == "Note:\n" + " …\n".join(f"Bed{index} is dry." for index in range(10))


def test_documents_that_state_different_values_conflict():
    texts = {
        "old.md": "The rent is £900. The boiler is serviced by Ida Brill. Bins go out weekly.",
        "new.md": "The rent is £1,100. The boiler is serviced by Ida Brill. The deposit is £2,000.",
    }
    conflicts = find_conflicts({name: build_excerpts((build_passage(text),)) for name, text in texts.items()}, {})
    assert list(conflicts) == [{"old.md, line 1": "The rent is £900.", "new.md, line 1": "The rent is £1,100."}]
