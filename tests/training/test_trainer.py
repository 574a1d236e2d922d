import pytest
import torch
from backends import EXAMPLES, OTHER_FAMILIES, compute_reference_losses, make_weights
from tiny import load_both

from pit_tui.common.errors import PitError
from pit_tui.models.frozen import NF4Linear
from pit_tui.models.generation import generate_completions
from pit_tui.models.hardware import Hardware
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.training import loss
from pit_tui.training.checkpoints import load_checkpoint, save_checkpoint
from pit_tui.training.examples import Example
from pit_tui.training.trainer import Trainer

BACKENDS = ["fused", "transformers"]
SETTINGS = [(1000, False, False), (50, True, True)]  # max_batch_tokens, gradient_checkpointing, nf4


def assert_matches_reference(model, adapter, reference, max_batch_tokens, gradient_checkpointing):
    expected_losses, trainer = compute_reference_losses(reference), Trainer(model, adapter)
    trainer.max_batch_tokens, trainer.gradient_checkpointing = max_batch_tokens, gradient_checkpointing
    for results in trainer.evaluate(EXAMPLES), trainer.compute_gradient(EXAMPLES):  # evaluation must leave no trace
        assert [result.loss for result in results] == pytest.approx(expected_losses, rel=1e-4)
    adapter.weights.copy_(adapter.gradient * adapter.scale)  # so that its state_dict names the gradients
    expected = {
        name.replace(".default", ""): parameter.grad
        for name, parameter in reference.named_parameters()
        if parameter.requires_grad
    }
    torch.testing.assert_close(adapter.state_dict, expected, atol=5e-5, rtol=1e-3, check_device=False)


@pytest.mark.parametrize(
    ("backend", "max_batch_tokens", "gradient_checkpointing", "nf4"),
    [("fused", *SETTINGS[0]), ("fused", *SETTINGS[1]), ("transformers", *SETTINGS[1])],
)
def test_loss_and_gradients_equal_pefts_on_each_example_alone(
    family, tmp_path, backend, max_batch_tokens, gradient_checkpointing, nf4
):
    model, adapter, reference = load_both(family, tmp_path, nf4, backend=backend)
    assert type(model).__name__ == {"fused": "FusedDecoder", "transformers": "TransformersLM"}[backend]
    assert model.supports_packing
    assert_matches_reference(model, adapter, reference, max_batch_tokens, gradient_checkpointing)


@pytest.mark.parametrize("model_type", OTHER_FAMILIES)
@pytest.mark.parametrize(("max_batch_tokens", "gradient_checkpointing", "nf4"), SETTINGS)
def test_other_families_match_peft_and_are_packed_only_where_that_is_exact(
    tmp_path, model_type, max_batch_tokens, gradient_checkpointing, nf4
):
    model, adapter, reference = load_both(make_weights(tmp_path / "model", model_type), tmp_path, nf4)
    assert model.supports_packing == OTHER_FAMILIES[model_type][1]
    assert_matches_reference(model, adapter, reference, max_batch_tokens, gradient_checkpointing)


def test_a_checkpoint_resumes_in_the_other_backend(family, tmp_path):
    first, second = (Trainer(*load_both(family, tmp_path, backend=backend)[:2]) for backend in BACKENDS)
    assert list(first.adapter.state_dict) == list(second.adapter.state_dict)
    first.step(EXAMPLES, 1e-3)
    save_checkpoint(tmp_path / "checkpoint", first, [True, False])
    assert load_checkpoint(tmp_path / "checkpoint", second) == [True, False]
    for _ in range(2):
        expected, actual = ([result.loss for result in trainer.step(EXAMPLES, 1e-3)] for trainer in (first, second))
        assert actual == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_bfloat16_gives_nearly_the_same_loss_and_gradients(models, tmp_path, backend):
    model, adapter, _ = load_both(models["smollm"], tmp_path)
    hardware = Hardware(model.device.type, "test", 0, "bfloat16")
    half_model = load_model(models["smollm"], "full", trainable=True, hardware=hardware, backend=backend)
    assert half_model.supports_packing
    (half_adapter := LoRAAdapter(half_model, 8, 16)).load(tmp_path / "adapter")
    expected = [result.loss for result in Trainer(model, adapter).compute_gradient(EXAMPLES)]
    actual = [result.loss for result in Trainer(half_model, half_adapter).compute_gradient(EXAMPLES)]
    assert actual == pytest.approx(expected, rel=0.02)
    assert (half_adapter.gradient - adapter.gradient).norm() < 0.05 * adapter.gradient.norm()


def test_weights_kept_in_nf4_give_the_same_gradients_as_dequantised_ones(models, tmp_path, monkeypatch):
    gradients = []
    for available_bytes in (10**12, 0):
        monkeypatch.setattr(Hardware, "available_bytes", available_bytes)
        model, adapter, _ = load_both(models["qwen3"], tmp_path, nf4=True)
        assert isinstance(model.linears[0].base, NF4Linear) == (not available_bytes)
        Trainer(model, adapter).compute_gradient(EXAMPLES)
        gradients.append(adapter.gradient)
    torch.testing.assert_close(*gradients, atol=1e-5, rtol=1e-4)


def test_token_hits_mark_the_tokens_that_greedy_decoding_produces(models, tmp_path):
    model, _, _ = load_both(models["smollm"], tmp_path)
    [(_, completion)] = generate_completions(model, [[5, 6, 7]], eos_token_id=-1, max_new_tokens=3)
    *target, last = completion.token_ids
    exact, altered = loss.evaluate_examples(model, [Example([5, 6, 7], [*target, end]) for end in (last, last ^ 1)])
    assert (exact.token_hits, exact.is_exact) == ((True, True, True), True)
    assert (altered.token_hits, altered.is_exact) == ((True, True, False), False)


def test_a_non_finite_loss_stops_training_before_the_adapter_changes(models, tmp_path):
    model, adapter, _ = load_both(models["smollm"], tmp_path)
    model.lm_head.weight[0], expected = torch.nan, adapter.weights.clone()
    with pytest.raises(PitError, match="the loss is nan at step 1"):
        Trainer(model, adapter).step(EXAMPLES, 1e-3)
    assert adapter.weights.equal(expected)


@pytest.mark.parametrize(
    "error", [torch.OutOfMemoryError("CUDA out of memory"), RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")]
)
def test_a_step_that_runs_out_of_memory_is_retried_with_the_same_result(models, tmp_path, monkeypatch, error):
    model, adapter, _ = load_both(models["smollm"], tmp_path)
    trainer = Trainer(model, adapter)
    trainer.compute_gradient(EXAMPLES)
    expected = adapter.gradient.clone()

    def run_batch_with_little_memory(model, batch, examples, **options):
        metrics = loss.run_batch(model, batch, examples, **options)  # so that the gradient is partly accumulated
        if len(batch.token_ids) > 120:
            raise error
        return metrics

    monkeypatch.setattr("pit_tui.training.trainer.run_batch", run_batch_with_little_memory)
    trainer.compute_gradient(EXAMPLES)
    assert trainer.max_batch_tokens <= 128
    torch.testing.assert_close(adapter.gradient, expected, atol=1e-5, rtol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="CUDA graphs need an NVIDIA GPU")
@pytest.mark.parametrize("gradient_checkpointing", [False, True])
def test_cuda_graphs_give_the_same_losses_and_gradients(family, tmp_path, monkeypatch, gradient_checkpointing):
    monkeypatch.setattr(Hardware, "available_bytes", 0)  # so that the graphs include dequantisation
    eager, graphed = (Trainer(*load_both(family, tmp_path, nf4=True)[:2], cuda_graphs=flag) for flag in (False, True))
    graphed.gradient_checkpointing = gradient_checkpointing
    for examples in [EXAMPLES, EXAMPLES[:2], EXAMPLES[1:], EXAMPLES[:1], EXAMPLES, EXAMPLES[:2]]:
        expected, actual = ([r.loss for r in trainer.compute_gradient(examples)] for trainer in (eager, graphed))
        assert actual == pytest.approx(expected, rel=1e-4)
        torch.testing.assert_close(graphed.adapter.gradient, eager.adapter.gradient, atol=5e-5, rtol=1e-3)
    assert graphed.graph_runner.captured
