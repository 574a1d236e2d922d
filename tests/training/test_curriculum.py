from collections import Counter
from itertools import groupby

import pytest
from quoting import build_library, collect_train_batches

from pit_tui.pipeline.recipes import load_recipe
from pit_tui.schemas.question import Question
from pit_tui.training.batches import Recitation
from pit_tui.training.curriculum import Curriculum

LIBRARY = build_library(40)
LEARNED = {question.target_key for question in LIBRARY.questions[16:]}


def get_question(item):
    return item.question if isinstance(item, Recitation) else item


def list_batches(name="default", is_correct=lambda item: False, library=LIBRARY, least_steps=0, **options):
    recipe = load_recipe(name).replace(least_steps=least_steps)
    return collect_train_batches(Curriculum(recipe, library, 50, **options), is_correct)


def count_phase_steps(batches):
    return Counter(batch.phase for batch in batches)


@pytest.mark.parametrize("name", ["quick", "default"])
def test_bundled_recipes_keep_the_order_of_pit_plus_plus(name):
    batches = list_batches(name)
    first, second, *rest = (
        [item for batch in phase for item in batch.items] for _, phase in groupby(batches, lambda batch: batch.phase)
    )
    assert all(isinstance(item, Question) for item in first)
    for passage in LIBRARY.passages:
        kinds = [type(item) for item in second if get_question(item).passage == passage.id]
        assert (kinds[0], kinds[-1]) == (Question, Recitation)
    assert all({type(item) for item in items} == {Question, Recitation} for items in rest)
    trained = {get_question(item) for batch in batches for item in batch.items}
    assert trained == {question for question in LIBRARY.questions if question.split == "train"}
    assert all(batch.replay_indices for batch in batches)
    assert batches[-1].learning_rate < max(batch.learning_rate for batch in batches) / 5


def test_weights_fade_as_much_in_a_long_run_as_in_a_short_one_and_not_in_an_update():
    def sum_fade(**options):
        return sum(batch.learning_rate * (batch.weight_decay - 0.1) for batch in list_batches(**options))

    assert sum_fade(library=build_library(160)) == pytest.approx(sum_fade(), rel=0.15)
    assert sum_fade() > 0.2
    assert sum_fade(learned=LEARNED) == 0


def test_only_a_wider_model_or_a_larger_library_gets_other_learning_rates():
    recipe = load_recipe("default")
    assert recipe.scale_to(64, 300) == recipe
    assert recipe.scale_to(16 * recipe.width, 300).phases[0].learning_rate == recipe.phases[0].learning_rate / 8
    large = recipe.scale_to(64, 16 * recipe.words)
    assert large.phases[0].learning_rate == recipe.phases[0].learning_rate / 2
    assert large.replay.requests == 6 * recipe.replay.requests


@pytest.mark.parametrize("kind", [Question, Recitation])
def test_confused_and_inexact_excerpts_are_drilled(kind):
    batches = list_batches(
        is_correct=lambda item: not (isinstance(item, kind) and get_question(item).label == "Note 3")
    )
    counts = Counter(get_question(item).label for batch in batches for item in batch.items if isinstance(item, kind))
    assert counts["Note 3"] > 1.7 * counts["Note 4"]


def test_drilling_ends_at_a_validation_plateau_but_not_while_training_questions_are_missed():
    recipe = load_recipe("default")
    recipe = recipe.replace(validations=50, phases=[recipe.phases[2].replace(epochs=40)])

    def count_steps(is_correct):
        return len(collect_train_batches(Curriculum(recipe, LIBRARY, 50), is_correct))

    fitted = count_steps(lambda item: get_question(item).split == "train" or get_question(item).label < "Note 3")
    unfitted = count_steps(lambda item: get_question(item).split == "check" and get_question(item).label < "Note 3")
    assert fitted < unfitted / 4


def test_the_last_phase_runs_only_while_quotations_are_inexact():
    name = load_recipe("default").phases[-1].name
    assert name in count_phase_steps(list_batches())
    assert name not in count_phase_steps(list_batches(is_correct=lambda _: True))


def test_coverage_is_the_share_of_exact_quotations():
    curriculum = Curriculum(load_recipe("quick"), LIBRARY, 50)
    collect_train_batches(curriculum, lambda item: not get_question(item).label.endswith(("1", "2")))
    assert curriculum.coverage == pytest.approx(0.8)


def test_a_run_keeps_to_its_step_limit_even_if_everything_is_missed():
    assert len(list_batches(max_steps=70)) <= 75 < len(list_batches())


def test_a_tiny_library_still_gets_the_minimum_of_steps():
    assert len(list_batches(library=build_library(1), least_steps=100)) >= 100


def test_drift_is_the_accuracy_that_an_update_loses_on_earlier_excerpts():
    curriculum = Curriculum(load_recipe("quick"), LIBRARY, 50, LEARNED)
    collect_train_batches(curriculum, lambda item: not curriculum.step_count or get_question(item).label != "Note 9")
    assert curriculum.drift == pytest.approx(100 / len(LEARNED))


def test_an_update_spends_its_steps_on_what_is_new_and_revises_the_rest():
    update, whole = list_batches(is_correct=lambda _: True, learned=LEARNED), list_batches(is_correct=lambda _: True)
    assert len(update) < 0.35 * len(whole)
    assert len({get_question(item).excerpt for batch in update for item in batch.items}) > 35
