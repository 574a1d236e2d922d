from collections import Counter

import pytest
import torch
from backends import OTHER_FAMILIES, PREFIX, make_weights
from tiny import load_both

from pit_tui.models import generation
from pit_tui.models.generation import generate_completions

PROMPTS = [[*PREFIX, *suffix] for suffix in ([50], [50, 51, 52, 53, 54], [60, 61], [50, 51], [70] * 20, [60, 61])]


def generate_alone(reference, prompt):
    output = reference.generate(torch.tensor([prompt]), max_new_tokens=8, eos_token_id=999, pad_token_id=999)
    return output[0, len(prompt) :].tolist()


def assert_matches_reference(model, reference, monkeypatch):
    monkeypatch.setitem(generation._MAX_ROWS, model.device.type, 3)  # so that rows are refilled
    monkeypatch.setitem(generation._PREFILL_TOKENS, model.device.type, 16)
    expected = [generate_alone(reference, prompt) for prompt in PROMPTS]
    eos_token_id = expected[0][2]  # so that rows finish at different times
    expected = [tokens[: tokens.index(eos_token_id) + 1] if eos_token_id in tokens else tokens for tokens in expected]
    expected[2] = expected[2][:2]
    options = {"eos_token_id": eos_token_id, "max_new_tokens": 8}
    completions = dict(
        generate_completions(model, PROMPTS, **options, should_stop=lambda index, ids: index == 2 and len(ids) == 2)
    )
    assert [completions[index].token_ids for index in range(len(PROMPTS))] == expected


@pytest.mark.parametrize("backend", ["fused", "transformers"])
def test_batched_completions_equal_those_of_transformers_one_by_one(family, tmp_path, monkeypatch, backend):
    model, _, reference = load_both(family, tmp_path, backend=backend)
    assert_matches_reference(model, reference, monkeypatch)


@pytest.mark.parametrize("model_type", OTHER_FAMILIES)
def test_other_families_generate_as_in_transformers(tmp_path, monkeypatch, model_type):
    model, _, reference = load_both(make_weights(tmp_path / "model", model_type), tmp_path)
    assert_matches_reference(model, reference, monkeypatch)


def test_prompts_with_no_common_prefix(models, tmp_path):
    (model, _, reference), prompts = load_both(models["qwen3"], tmp_path), [[5], [6, 7, 8]]
    completions = dict(generate_completions(model, prompts, eos_token_id=-1, max_new_tokens=8))
    assert [completions[index].token_ids for index in (0, 1)] == [generate_alone(reference, ids) for ids in prompts]
    assert not completions[0].topk_ids


def test_samples_follow_the_recorded_distribution_above_min_p_and_repeat_with_the_seed(models, tmp_path):
    model, _, reference = load_both(models["smollm"], tmp_path)

    def sample(seed):
        options = {"eos_token_id": -1, "max_new_tokens": 1, "temperature": 1, "min_p": 0.4, "top_k": 32}
        return [completion for _, completion in generate_completions(model, [PREFIX] * 600, **options, seed=seed)]

    completions = sample(0)
    scores, token_ids = reference(torch.tensor([PREFIX])).logits[0, -1].detach().topk(32)
    probabilities = scores.softmax(0)
    assert completions[0].topk_ids == [token_ids.tolist()]
    assert completions[0].topk_probs[0] == pytest.approx(probabilities.tolist(), rel=1e-3)
    allowed = probabilities >= 0.4 * probabilities[0]
    counts = Counter(completion.token_ids[0] for completion in completions)
    assert set(counts) == set(token_ids[allowed].tolist())
    expected_fraction = float(probabilities[0] / probabilities[allowed].sum())
    assert counts[int(token_ids[0])] / 600 == pytest.approx(expected_fraction, abs=0.06)
    assert sample(0) == completions != sample(1)
