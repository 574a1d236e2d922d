"""Each of the paper's recipes, against the description of its scheme."""

import math
import random
from collections import Counter
from itertools import groupby

import pytest
import torch
from quoting import build_entry, build_passage, collect_train_batches
from tiny import load_both

from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.pipeline.recipes import expand_recipes, load_recipe
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.corpus import Corpus
from pit_tui.schemas.question import Question
from pit_tui.training.curriculum import Curriculum
from pit_tui.training.example_builder import ExampleBuilder
from pit_tui.training.examples import Example
from pit_tui.training.trainer import Trainer


def build_corpus(name, document_count):
    passages = [build_passage("Olga has the key.", f"{name} {index}") for index in range(document_count)]
    # Two questions with one answer are still two examples.
    questions = [
        Question(text=f"Who {n} of {one.title}?", answer="Olga", passage=one.id) for one in passages for n in "abc"
    ]
    return Corpus(list(map(build_entry, passages)), questions)


TESTED, SPLIT = build_corpus("Tested", 16), build_corpus("Other", 24)
TEST, DOCS, QA = TESTED.passages, SPLIT.passages, list(SPLIT.questions)
PIT = [(QA + DOCS, 3), (TEST, 10)]
SCHEMES = {
    "continued-pretraining": [(TEST, 10)],
    "weighted-docs": [(TEST, 10)],
    "standard-it": [(DOCS + TEST, 10), (QA, 1)],
    "standard-it-no-forgetting": [(DOCS + TEST, 10), (QA + TEST, 1)],
    "it-without-train-docs": [(TEST, 10), (QA, 1)],
    "mix-all": [(QA + DOCS + TEST, 10)],
    "pit-qa-only": [(QA, 3), (TEST, 10)],
    "pit-sequential": [(QA, 3), (DOCS, 3), (TEST, 10)],
    "pit": PIT,
    "pit++": [(QA, 3), *PIT],
    "pit-grouped-before": PIT,
    "pit-grouped-after": PIT,
    "pit-interleaved-before": PIT,
    "pit-interleaved-after": PIT,
}
each_scheme = pytest.mark.parametrize("name", SCHEMES)


def list_phases(name, split=SPLIT):
    """Return each phase's batches, for a model that gets everything right, which must change nothing."""
    curriculum = Curriculum(load_recipe(f"paper/{name}"), TESTED, 50, split=split)
    batches = collect_train_batches(curriculum, lambda _: True)
    return [list(phase) for _, phase in groupby(batches, lambda batch: batch.phase)]


def list_items(steps):
    return [item for step in steps for item in step.items]


def test_every_scheme_is_a_file_that_keeps_the_protocol():
    assert sorted(expand_recipes(["paper"])) == sorted(f"paper/{name}" for name in SCHEMES)
    assert all(load_recipe(name).is_blind for name in expand_recipes(["paper"]))
    assert not load_recipe("default").is_blind


@each_scheme
def test_each_epoch_shows_its_data_once_and_nothing_else(name):
    for steps, (data, epochs) in zip(list_phases(name), SCHEMES[name], strict=True):
        items = list_items(steps)
        assert not any(step.replay_indices or step.unanswerable_count for step in steps)
        assert Counter(items) == Counter(data * epochs)
        if "grouped" not in name:
            assert all(set(items[index : index + len(data)]) == set(data) for index in range(0, len(items), len(data)))
        assert items[: len(data)] != data


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("pit-grouped-before", "QQQQQQQQQDDD"),
        ("pit-grouped-after", "DDDQQQQQQQQQ"),
        ("pit-interleaved-before", "QQQDQQQDQQQD"),
        ("pit-interleaved-after", "DQQQDQQQDQQQ"),
    ],
)
def test_the_orderings_place_questions_about_their_document_with_others_between(name, pattern):
    items, spans = list_items(list_phases(name)[0]), []
    for document in DOCS:
        own = [index for index, one in enumerate(items) if document.id in (getattr(one, "passage", None) or one.id)]
        assert "".join("D" if items[index] == document else "Q" for index in own) == pattern
        spans.append(own[3 * (1 + 2 * ("grouped" in name))] - own[0])
    assert sum(spans) / len(spans) > 24
    if "grouped" in name:
        assert {len(list(repeats)) for _, repeats in groupby(items)} == {3}


@each_scheme
def test_each_phase_starts_at_its_full_rate_and_decays_by_cosine_to_a_tenth(name):
    for steps, phase in zip(list_phases(name), load_recipe(f"paper/{name}").phases, strict=True):
        shares = [0.1 + 0.45 * (1 + math.cos(math.pi * index / len(steps))) for index in range(len(steps))]
        assert [step.learning_rate / phase.learning_rate for step in steps] == pytest.approx(shares)


def test_a_step_has_256_examples_where_there_are_enough():
    assert {len(step.items) for step in list_phases("pit", build_corpus("Many", 1024))[0]} == {256}


@each_scheme
def test_loss_falls_on_a_documents_tokens_and_on_an_answers_alone(name, models):
    tokenizer, recipe = ChatTokenizer(models["smollm"]), load_recipe(f"paper/{name}")
    builder = ExampleBuilder(recipe, tokenizer, TESTED.questions, QuestionAugmenter(recipe.augmentation, [], {}))
    for step in (steps[0] for steps in list_phases(name)):
        for item, example in zip(step.items, builder.build_batch(step, random.Random(0)), strict=True):
            weights = [share * len(example.target) for share in example.compute_loss_weights()]
            if isinstance(item, Question):
                assert example == builder.build_example(item)
                assert item.text in tokenizer.decode(example.prompt)
                assert example.target == tokenizer.encode_reply("Olga")
            else:
                assert example.prompt == [tokenizer.backend.token_to_id(tokenizer.chat_format.bos)]
                assert tokenizer.backend.decode(example.target, skip_special_tokens=False) == item.titled_text
            if name == "weighted-docs":
                full = [token for token, weight in zip(example.target, weights, strict=True) if weight > 0.75]
                assert tokenizer.decode(full).replace(" ", "") == "Olga"
                assert (min(weights), max(weights)) == pytest.approx((0.5, 1))
            else:
                assert weights == pytest.approx([1] * len(weights))


def test_steps_equal_those_of_the_papers_optimiser_on_the_mean_of_each_examples_mean(models, tmp_path):
    model, adapter, reference = load_both(models["smollm"], tmp_path)
    examples = [Example([0], list(range(20, 90))), Example([5, 6, 7, 8], [9, 1])]
    weights = {name.replace(".default", ""): one for name, one in reference.named_parameters() if one.requires_grad}
    trainer, optimizer = (
        Trainer(model, adapter),
        torch.optim.AdamW(weights.values(), betas=(0.9, 0.95), weight_decay=0.1),
    )
    for rate in (1e-2, 5e-3, 1e-3):
        for one in examples:
            labels = torch.tensor([[-100] * len(one.prompt) + one.target])
            (reference(torch.tensor([one.prompt + one.target]), labels=labels).loss / len(examples)).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        optimizer.zero_grad()
        trainer.step(examples, rate)
    errors = torch.cat(
        [(adapter.state_dict[name].cpu() - one.detach()).abs().flatten() for name, one in weights.items()]
    )
    assert errors.mean() < 1e-6  # without weight decay it would be 5e-5
