import random

from quoting import build_questions

from pit_tui.common.text import get_stems
from pit_tui.exam.probes import build_unanswerable_questions
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.unanswerable import UnanswerableSampler
from pit_tui.schemas.recipe import AugmentationConfig, UnanswerableConfig

NOTE, ARTICLE = "Poppy is our spaniel. My dentist keeps the spare key.", "Quillon Abbey was restored by Ida Brill."
QUESTIONS = [
    *build_questions(NOTE, "Who keeps the spare key?", "Where is the spare key?"),
    *build_questions(ARTICLE, "Who restored Quillon Abbey?", title="Quillon Abbey"),
]


def compute_similarities(texts, references):
    return [float(text in ("dog", "puppy") and "spaniel" in references) for text in texts]


def test_no_question_is_about_the_library_or_a_synonym_of_its_words_or_a_probe():
    subjects, rng = {QUESTIONS[-1].passage: "Quillon Abbey"}, random.Random(0)
    augmenter = QuestionAugmenter(AugmentationConfig(word_dropout=0), QUESTIONS, subjects)
    sampler = UnanswerableSampler(
        UnanswerableConfig(),
        f"{NOTE} {ARTICLE}",
        QUESTIONS,
        subjects,
        ["plum", "abbey"],
        augmenter,
        compute_similarities,
    )
    texts = {sampler.sample_question(rng) for _ in range(2000)}
    assert not [text for text in texts if get_stems(text) & get_stems("dog puppy dentist spare Quillon")]
    assert texts.isdisjoint(build_unanswerable_questions([], []))
    assert any(text.startswith("Who restored ") for text in texts)
    assert any(text.startswith("Who keeps the ") for text in texts)
