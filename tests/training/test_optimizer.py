import pytest
import torch
from backends import make_weights
from tiny import load_both

from pit_tui.models.causal_lm import build_attention, build_batches, build_input_tensors
from pit_tui.training.optimizer import AdamW
from pit_tui.training.preconditioner import InputPreconditioner

SEQUENCES = [[10, 11, 12, *range(first, first + 20)] for first in range(20, 200, 20)]


@pytest.mark.parametrize("is_preconditioned", [False, True])
def test_steps_equal_torchs_adamw_on_preconditioned_inputs(models, tmp_path, is_preconditioned):
    model, adapter, _ = load_both(models["qwen3"], tmp_path)
    preconditioner = InputPreconditioner(model, SEQUENCES, 8) if is_preconditioned else None
    optimizer, parameter = AdamW(adapter, preconditioner), adapter.weights.clone().requires_grad_()
    reference = torch.optim.AdamW([parameter], lr=0.01, betas=(0.9, 0.95), weight_decay=2)

    def precondition_copy(flat):
        flat = flat.detach().clone()
        if preconditioner:
            preconditioner.apply(adapter.get_lora_a_stacks(flat))
        return flat

    if preconditioner:
        preconditioner.project_weights(adapter)
    for seed in range(3):
        adapter.gradient.normal_(generator=torch.Generator(model.device).manual_seed(seed))
        parameter.grad = precondition_copy(adapter.gradient) * adapter.scale
        torch.nn.utils.clip_grad_norm_(parameter, 1)
        reference.step()
        optimizer.step(0.01, weight_decay=2)
    torch.testing.assert_close(adapter.weights, precondition_copy(parameter), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("name", ["qwen3", "gemma3", "lfm2", "gemma4_text"])
def test_a_preconditioned_adapter_changes_ordinary_text_less(models, tmp_path, name):
    model, adapter, _ = load_both(models.get(name) or make_weights(tmp_path / "model", name), tmp_path)
    (token_ids, position_ids), weights = (
        build_input_tensors(*build_batches(model, SEQUENCES, 1000)),
        adapter.weights / 3,
    )

    @torch.no_grad()
    def compute_states(weights, preconditioner=None):
        adapter.weights.copy_(weights)
        adapter.update_working_weights()
        if preconditioner:
            preconditioner.project_weights(adapter)
        return model.compute_hidden_states(token_ids, build_attention(position_ids, model.device))

    base_states = compute_states(0 * weights)
    fitted, arbitrary = InputPreconditioner(model, SEQUENCES, 16), InputPreconditioner(model, SEQUENCES, 16)
    torch.testing.assert_close(fitted.directions, arbitrary.directions, atol=0, rtol=0)  # as on resuming
    arbitrary.directions = [directions.roll(1, 1) for directions in arbitrary.directions]
    changes = [(compute_states(weights, option) - base_states).norm() for option in (fitted, arbitrary, None)]
    assert changes[0] < min(changes[1:])


def test_both_backends_find_the_same_directions(models, tmp_path):
    fused, transformers = (
        InputPreconditioner(load_both(models["qwen3"], tmp_path, backend=backend)[0], SEQUENCES, 8)
        for backend in ("fused", "transformers")
    )
    torch.testing.assert_close(fused.attenuations, transformers.attenuations, atol=1e-3, rtol=0)
