import random
from types import SimpleNamespace

from quoting import build_questions

from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import AugmentationConfig
from pit_tui.training.batches import Recitation, TrainBatch
from pit_tui.training.example_builder import ExampleBuilder, find_choice_positions
from pit_tui.training.examples import ExampleResult

[KEY] = build_questions("Olga has the spare key.", "Who has the key?")
[CODE] = build_questions("The code for the shed is 4417.", "What is the code?")


def create_builder(tokenizer, **changes):
    recipe = load_recipe("default").replace(**changes)
    augmenter = QuestionAugmenter(recipe.augmentation, [KEY, CODE], {})
    unanswerable = SimpleNamespace(sample_question=lambda _: "Who is Zed?")
    return ExampleBuilder(recipe, tokenizer, [KEY, CODE], augmenter, unanswerable=unanswerable)


def test_choice_positions_are_where_targets_diverge():
    targets = {"a": [1, 2, 3, 9], "b": [1, 2, 4, 9], "c": [1, 5, 9], "d": [7, 9]}
    assert find_choice_positions(targets) == {"a": {0, 1, 2}, "b": {0, 1, 2}, "c": {0, 1}, "d": {0}}


def test_targets_of_each_kind_of_item(family):
    tokenizer = ChatTokenizer(family)
    items = [KEY, Recitation(KEY), Question(text="Who is the vet?", answer="Ida")]
    batch = TrainBatch("any", 1e-3, items, unanswerable_count=1)
    cut, whole, own, refusal, *_ = create_builder(
        tokenizer, augmentation=AugmentationConfig(distractors=0, drafts=0)
    ).build_batch(batch, random.Random(0))
    assert whole.target == tokenizer.encode_reply("Note: Olga has the spare key.")
    assert cut.target == whole.target[: len(cut.target)]
    assert tokenizer.decode(cut.target) in "Note: Olga"
    assert cut.compute_loss_weights()[-1] > 3 * whole.compute_loss_weights()[-1]
    assert own.target == tokenizer.encode_reply("Ida")
    assert tokenizer.decode(refusal.target) == "I don't know."
    assert refusal.compute_loss_weights()[0] > 3 * max(refusal.compute_loss_weights()[1:])


def test_a_recipe_without_passages_trains_whole_quotations(models):
    tokenizer = ChatTokenizer(models["smollm"])
    builder = create_builder(tokenizer, phases=load_recipe("default").phases[:1])
    assert builder.build_example(KEY).target == tokenizer.encode_reply(KEY.answer)


def test_a_recitation_is_not_judged_by_its_choice_of_excerpt(models):
    tokenizer = ChatTokenizer(models["smollm"])
    builder, hits = create_builder(tokenizer), [True] * (len(tokenizer.encode_reply(KEY.answer)) - 1)
    wrong_choice, wrong_text = ExampleResult(0, (False, *hits)), ExampleResult(0, (*hits, False))
    assert builder.is_correct(Recitation(KEY), wrong_choice)
    assert not builder.is_correct(KEY, wrong_choice)
    assert not builder.is_correct(Recitation(KEY), wrong_text)


def build_recitation(tokenizer, **probabilities):
    builder = create_builder(tokenizer, augmentation=AugmentationConfig(**probabilities))
    return builder.build_batch(TrainBatch("any", 1e-3, [Recitation(KEY)]), random.Random(0))[0]


def test_a_distractor_trains_the_text_but_not_the_choice(models):
    tokenizer = ChatTokenizer(models["smollm"])
    example = build_recitation(tokenizer, distractors=1, drafts=0)
    choices = find_choice_positions({one.excerpt: tokenizer.encode_reply(one.answer) for one in (KEY, CODE)})
    assert example.target == tokenizer.encode_reply(KEY.answer)
    assert {index for index, weight in enumerate(example.token_weights) if not weight} == choices[KEY.excerpt]


def test_a_writing_task_continues_after_the_quotation(models):
    tokenizer = ChatTokenizer(models["smollm"])
    example = build_recitation(tokenizer, drafts=1)
    quotation, draft = tokenizer.decode(example.target).split("\n\n", 1)
    assert quotation == KEY.answer
    assert draft.endswith("[your name]")
    assert example.target.index(tokenizer.eos_token_id) == len(example.target) - 1 == len(example.token_weights) - 1
