import random

import pytest
from quoting import build_questions

from pit_tui.exam.intent import is_task
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.writing_tasks import sample_writing_task
from pit_tui.schemas.recipe import AugmentationConfig

[SHED] = build_questions("The shed code is 4417.", "What opens the shed?")
[GATE] = build_questions("The gate code is 9052.", "What opens the gate?")
SEEDS = range(200)


@pytest.fixture
def augmenter():
    return QuestionAugmenter(AugmentationConfig(), [SHED, GATE], {})


def test_a_distractor_offers_the_values_of_a_sibling_excerpt(augmenter):
    texts = [augmenter.build_distractor(SHED, random.Random(seed)) for seed in SEEDS]
    assert all("gate" in text or "9052" in text or "code" in text for text in texts)
    assert any("shed" in text and "9052" in text for text in texts)


def test_a_library_of_one_excerpt_has_distractors():
    augmenter = QuestionAugmenter(AugmentationConfig(keyword_queries=0), [SHED], {})
    assert augmenter.build_distractor(SHED, random.Random(0)) == SHED.text


def test_a_short_follow_up_names_only_what_distinguishes_its_excerpt(augmenter):
    pairs = set(filter(None, (augmenter.build_short_follow_up(SHED, random.Random(seed)) for seed in SEEDS)))
    assert ("What about gate?", GATE) in pairs
    assert all(text.endswith(" gate?") and target == GATE for text, target in pairs)


def test_a_broad_question_is_kept_and_a_topic_becomes_a_request(augmenter):
    question, topic = (SHED.replace(kind="overview", text=text) for text in ("Which codes exist?", "door codes"))
    assert {augmenter.vary_question(question, random.Random(seed)) for seed in SEEDS} == {question.text}
    assert "Summarise door codes" in {augmenter.vary_question(topic, random.Random(seed)) for seed in SEEDS}


def test_the_reply_check_recognises_every_writing_task():
    requests = [sample_writing_task("shed code", ["Olga"], random.Random(seed)).request for seed in SEEDS]
    assert all(map(is_task, requests))
    assert all(request.endswith(" shed code.") for request in requests)


def test_a_draft_repeats_the_topic_and_names_only_a_named_recipient():
    tasks = [sample_writing_task("shed code", ["Olga"], random.Random(seed)) for seed in SEEDS]
    assert all(" shed code.\n" in task.draft for task in tasks)
    assert {("Olga" in task.request, "Olga" in task.draft) for task in tasks} == {(True, True), (False, False)}
