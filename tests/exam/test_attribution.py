import pytest
from sample_library import RENT, REPAIRS, create_library

from pit_tui.exam.attribution import check_reply
from pit_tui.exam.formatting import build_attribution_json, format_attribution
from pit_tui.exam.sources import USER_ANSWERS_NAME, SourceIndex
from pit_tui.questions.excerpts import build_overviews
from pit_tui.schemas.question import Question
from pit_tui.workspace.library import read_library

RENT_QUESTION = "How much is the rent?"
ADVICE = (
    "Start by kneading the dough for ten minutes, then let it rise somewhere warm until it has doubled, "
    "shape it gently, and bake it in a very hot oven with a tray of water underneath."
)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    entries = read_library(create_library(tmp_path_factory.mktemp("library")))
    return SourceIndex(entries, [Question(text="What is our cat called?", answer="Biscuit")])


def test_quotation_has_its_origin_and_highlights(index):
    attribution = check_reply(index, RENT_QUESTION, RENT)
    [source] = attribution.sources
    assert (attribution.support, source.file, source.location, attribution.related) == (
        "quoted",
        "lease.md",
        "line 5",
        (),
    )
    assert [source.text[start:end] for start, end in source.highlights] == ["rent"]


@pytest.mark.parametrize(("quotation", "verdict"), [(RENT, "quoted"), (RENT.replace("950", "900"), "altered")])
def test_only_the_quotation_before_a_requested_draft_is_checked(index, quotation, verdict):
    reply = f"{quotation}\n\nHi Sam,\n\nCould you send it this week?"
    attribution = check_reply(index, "Write a message to Sam about the rent.", reply)
    assert (attribution.verdict, build_attribution_json(attribution)["has_draft"]) == (verdict, True)
    assert "is not checked" in format_attribution(attribution).plain
    assert check_reply(index, RENT_QUESTION, reply).support == "unsupported"


def test_a_draft_without_a_quotation_is_flagged_only_if_the_documents_have_its_topic(index):
    draft = "Dear Sam,\n\nIt is 700 from next week.\n\nKind regards"
    attribution = check_reply(index, "Write an email to Sam about the rent.", draft)
    assert (attribution.support, attribution.sources[0].location) == ("unsupported", "line 5")
    assert check_reply(index, "Write an email to Sam about a picnic.", draft).support is None


@pytest.mark.parametrize(
    ("reply", "source_count"),
    [
        ("The rent is £950.50 a month, due on the first.", 1),
        ("Lease, Rent: Do not pay it in cash.", 1),
        (f"  {RENT.replace('. ', '.\n')}\n", 1),
        (f"{RENT}\n{REPAIRS}", 2),
    ],
)
def test_whole_sentences_are_a_quotation(index, reply, source_count):
    attribution = check_reply(index, RENT_QUESTION, reply)
    assert (attribution.verdict, len(attribution.sources)) == ("quoted", source_count)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (RENT.replace("950.50", "950"), ("950", "950.50")),
        (RENT.replace("£", "$"), ("$", "£")),
        (RENT.replace("Do not", "Do"), ("", "not")),
        (RENT.replace("Rent:", "Repairs:"), ("Repairs", "Rent")),
        (RENT.replace("in cash", "in cash on Fridays"), ("on Fridays", "")),
        (RENT.replace(" in cash", ""), ("", "in cash")),
        ("Network: The guest password is Blueheron7.", ("Blueheron7", "BlueHeron7")),
        ("Network: The guest password is blueHeron7.", ("blueHeron7", "BlueHeron7")),
        ("Network: The freezer alarm rings above 18 degrees.", ("", "-")),
        ("The rent is £990 a month, due on the first.", ("990", "950.50")),
    ],
)
def test_near_quotation_shows_the_difference(index, reply, expected):
    attribution = check_reply(index, RENT_QUESTION, reply)
    assert (attribution.verdict, attribution.support) == ("altered", "unsupported")
    assert [(difference.reply, difference.source) for difference in attribution.differences] == [expected]


def test_cells_of_two_rows_are_not_a_quotation(index):
    [row] = [source.excerpt.quotation for source in index.sources if "Northside" in source.text]
    assert check_reply(index, "What does Northside cost?", row).verdict == "quoted"
    for spliced in (row.replace("£31", "£44"), row.replace("£31", "£44").replace("06:30", "07:15")):
        assert check_reply(index, "What does Northside cost?", spliced).verdict == "altered"


def test_overview_is_a_quotation(tmp_path):
    paragraphs = [
        f"The {name} room faces the garden. "
        + " ".join(f"Its {part} was painted {name} last spring." for part in parts)
        for name in ("blue", "green", "yellow", "violet")
        for parts in [("door", "ceiling", "skirting board", "window frame")]
    ]
    [entry] = read_library(create_library(tmp_path, {"rooms.md": "# Rooms\n\n" + "\n\n".join(paragraphs)}))
    [overview] = build_overviews(entry.document.passages)
    assert check_reply(SourceIndex([entry]), "Describe the rooms.", overview.quotation).verdict == "quoted"


def test_quotation_of_another_excerpt_is_shown_with_the_better_match(index):
    attribution = check_reply(index, "Who has the spare key?", RENT)
    assert attribution.verdict == "quoted"
    assert attribution.best_match.excerpt.quotation == REPAIRS
    assert "Also matches your question: lease.md, line 9" in format_attribution(attribution).plain


@pytest.mark.parametrize(("reply", "verdict"), [("I don't know.", "declined"), ("About £700.", "unsupported")])
def test_miss_is_shown_with_the_best_match_of_the_question(index, reply, verdict):
    attribution = check_reply(index, RENT_QUESTION, reply)
    assert (attribution.support, attribution.best_match.excerpt.quotation) == (verdict, RENT)


@pytest.mark.parametrize(
    ("reply", "verdict"), [("I don't know.", "declined"), ("Dr Imre.", "unsupported"), ("", "unsupported")]
)
def test_question_on_another_subject_has_no_source(index, reply, verdict):
    attribution = check_reply(index, "Who is my dentist?", reply)
    assert (attribution.verdict, attribution.sources, attribution.best_match) == (verdict, (), None)


@pytest.mark.parametrize(
    ("question", "reply", "verdict"),
    [
        ("Who keeps the spare key?", "Marta Oyelaran", "quoted"),
        (RENT_QUESTION, "£950.50", "quoted"),
        (RENT_QUESTION, "£950", "unsupported"),
        (RENT_QUESTION, "Marta Oyelaran", "unsupported"),
        (RENT_QUESTION, "the rent", "unsupported"),
    ],
)
def test_bare_span_must_be_in_an_excerpt_about_the_question(index, question, reply, verdict):
    assert check_reply(index, question, reply).verdict == verdict


def test_answer_of_the_user_is_a_source_but_cannot_be_queued(index):
    attribution = check_reply(index, "What's the cat called?", "Biscuit")
    assert (attribution.verdict, attribution.sources[0].file) == ("quoted", USER_ANSWERS_NAME)
    assert attribution.best_match is None


@pytest.mark.parametrize(
    ("question", "reply"),
    [
        ("Please write a poem about the rent.", "The first of the month is here again."),
        ("Hello!", "Hello! How can I help?"),
        ("How do I bake bread?", ADVICE),
        ("Schreibe ein Gedicht über den Herbst.", "Die Blätter fallen."),
        ("Write a song.", f"I don't know why. {ADVICE}"),
    ],
)
def test_ordinary_request_gets_no_label(index, question, reply):
    attribution = check_reply(index, question, reply)
    assert (attribution.support, format_attribution(attribution).plain) == (None, "")


@pytest.mark.parametrize(
    "question",
    [
        "Hello, when is the rent due?",
        "What is our rabbit called?",
        "Rent",
        "what is the Velarium about",
        "Wovon handelt Velarium?",
        "How do I report a leak?",
    ],
)
def test_long_reply_to_a_factual_question_is_labelled(index, question):
    assert check_reply(index, question, ADVICE).verdict == "unsupported"


def test_follow_up_takes_its_subject_from_the_previous_question(index):
    assert (
        check_reply(index, "How much is it?", "I don't know.", "Tell me about the rent").best_match.label
        == "Lease, Rent"
    )
    assert not check_reply(index, "Who is my dentist?", "I don't know.", RENT_QUESTION).sources


def test_training_questions_supply_synonyms_but_exam_questions_do_not(tmp_path):
    entries = read_library(create_library(tmp_path))
    excerpt = SourceIndex(entries).sources[1].excerpt
    questions = [
        Question(text=text, answer=excerpt.quotation, excerpt=excerpt.id, split=split)
        for text, split in (("Who is the landlady?", "train"), ("Who is the caretaker?", "exam"))
    ]
    index = SourceIndex(entries, questions=questions)
    assert check_reply(index, "Our landlady?", "I don't know.").best_match.excerpt == excerpt
    assert not index.search("caretaker")


def test_quotation_of_a_file_that_has_changed_says_so(tmp_path):
    index = SourceIndex(read_library(create_library(tmp_path)))
    (tmp_path / "documents/lease.md").write_text("The rent is £990.")
    assert "the file has changed" in format_attribution(check_reply(index, RENT_QUESTION, RENT)).plain


def test_quotation_without_a_term_of_the_question_is_marked(index):
    questions = ("Who is my dentist?", RENT_QUESTION, "Why?")
    attributions = [check_reply(index, question, RENT) for question in questions]
    assert [attribution.is_unrelated for attribution in attributions] == [True, False, False]
    assert "shares no word" in format_attribution(attributions[0]).plain


@pytest.mark.parametrize(("amount", "verdict"), [("£950.50", "unsupported"), ("£590", "altered")])
def test_open_book_reply_is_altered_only_by_a_number(index, amount, verdict):
    reply = f"Your rent is {amount} a month, due on the first."
    assert check_reply(index, RENT_QUESTION, reply, is_open_book=True).verdict == verdict


def test_json_and_text_show_the_difference(index):
    attribution = check_reply(index, RENT_QUESTION, RENT.replace("950.50", "[red]"))
    result = build_attribution_json(attribution)
    assert result["sources"] == [
        {
            "file": "lease.md",
            "location": "line 5",
            "label": "Lease, Rent",
            "text": RENT.partition(": ")[2],
            "is_outdated": False,
        }
    ]
    assert format_attribution(attribution).plain.splitlines()[:2] == [
        "≠ Differs from lease.md, line 5 (Lease, Rent)",
        '  The reply says "red"; the source says "950.50".',
    ]
