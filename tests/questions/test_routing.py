import random

from quoting import build_passage, build_questions

from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.excerpts import build_excerpts
from pit_tui.questions.routing import build_question, route_questions
from pit_tui.questions.splits import assign_splits
from pit_tui.schemas.recipe import AugmentationConfig

PASSAGES = [
    build_passage(f"{name} was released in 201{index}.", name) for index, name in enumerate(["Oak", "Elm", "Yew"])
]
EXCERPTS = [excerpt for passage in PASSAGES for excerpt in build_excerpts((passage,))]


def test_an_ambiguous_question_gets_its_subject_or_becomes_a_follow_up():
    questions = [build_question(excerpt, "When was it released?", "detail") for excerpt in EXCERPTS[:2]]
    routed = route_questions(questions, EXCERPTS, {PASSAGES[0].id: "Oak"})
    assert [(one.text, one.kind) for one in routed] == [
        ("When was it released in Oak?", "detail"),
        ("When was it released?", "follow-up"),
    ]


def test_a_question_in_other_words_stays_and_one_about_another_excerpt_goes():
    questions = [
        build_question(EXCERPTS[0], text, "synonym") for text in ("What was the premiere date?", "What is Elm?")
    ]
    assert route_questions(questions, EXCERPTS, {}) == questions[:1]


def test_one_text_for_two_documents_is_kept_for_both():
    questions = [build_question(excerpt, "What was the premiere date?", "synonym") for excerpt in EXCERPTS[:2]]
    assert [one.text for one in route_questions(questions, EXCERPTS, {})] == [
        "What was the premiere date in Oak?",
        "What was the premiere date in Elm?",
    ]


def test_a_near_duplicate_of_a_training_question_is_not_held_out():
    similar = ["Who has the spare key?", "Who has our spare key?", "Who has my spare key now?"]
    distinct = ["Which neighbour holds a key to let me in?", "What does Olga look after?"]
    questions = assign_splits(build_questions("Olga has the spare key.", *similar, *distinct), 1, 10)
    assert [one.split for one in questions[:3]] == ["train"] * 3
    assert {one.split for one in questions[3:]} == {"exam", "check"}


def test_a_question_that_fits_several_excerpts_is_held_out_last():
    texts = ["When was it released?", "What is the year?", "Which one came out first?", "How old is {}?"]
    questions = [build_question(one, text.format(one.label), "detail") for one in EXCERPTS for text in texts]
    held_out = [one.text for one in assign_splits(questions, 1, 1) if one.split != "train"]
    assert len(held_out) == 2
    assert all(text.startswith("How old is") for text in held_out)


def test_no_variation_equals_a_held_out_question():
    [trained] = build_questions("Olga has the spare key.", "Who has our old spare key?")
    held_out = build_questions("Olga has the spare key.", "Who has our spare key?", "spare key", split="exam")
    config, rng = AugmentationConfig(word_dropout=1), random.Random(0)

    def list_variations(questions):
        augmenter = QuestionAugmenter(config, questions, {})
        return {augmenter.vary_question(trained, rng) for _ in range(2000)}

    assert list_variations([trained]) >= {one.text for one in held_out}
    assert list_variations([trained, *held_out]).isdisjoint(one.text for one in held_out)


def test_an_overview_keeps_only_the_questions_that_no_single_excerpt_answers():
    overview = EXCERPTS[0].replace(text="Oak, Elm and Yew were released.", is_overview=True)
    questions = [
        build_question(overview, text, "overview") for text in ("Which were released?", "Elm", "When was Elm?")
    ]
    assert route_questions(questions, EXCERPTS, {}) == questions[:2]
    assert route_questions(questions, EXCERPTS, {overview.passage: "Oak"}) == questions[1:2]
