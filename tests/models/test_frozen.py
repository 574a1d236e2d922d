import pytest
import torch
from backends import EXAMPLES
from bitsandbytes.functional import dequantize_4bit, quantize_4bit
from tiny import load_both

from pit_tui.models import onednn
from pit_tui.models.frozen import Int8Linear, NF4Linear, build_hadamard_matrix, round_to_nf4
from pit_tui.models.generation import generate_completions
from pit_tui.models.hardware import Hardware, detect_hardware
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.training.trainer import Trainer

CPU = Hardware("cpu", "test", 10**10, "float32")
requires_int8 = pytest.mark.skipif(not CPU.supports_int8, reason="int8 products need an x86 CPU")


def compute_relative_error(actual, expected):
    return ((actual - expected).norm(dim=-1) / expected.norm(dim=-1)).max()


@pytest.mark.parametrize(("row_counts", "width"), [((256, 128, 128), 128), ((100, 50, 50), 100)])
def test_stacked_nf4_parts_have_the_values_that_bitsandbytes_gives_each_alone(row_counts, width):
    rng = torch.Generator().manual_seed(0)
    parts = [(torch.randn(count, width, generator=rng) * count).to(detect_hardware().device) for count in row_counts]
    expected = [dequantize_4bit(*quantize_4bit(part, quant_type="nf4", compress_statistics=True)) for part in parts]
    assert NF4Linear(parts).dequantize().equal(torch.cat(expected))
    assert round_to_nf4(parts[0]).equal(expected[0].cpu())


@requires_int8
@pytest.mark.parametrize(("out_features", "in_features"), [(640, 960), (24, 75)])
def test_int8_products_are_close_for_tokens_of_any_magnitude(out_features, in_features):
    torch.manual_seed(0)
    weight, magnitudes = torch.randn(out_features, in_features), torch.logspace(-12, 4, 17)[:, None]
    inputs, gradient = (torch.randn(17, width) * magnitudes for width in (in_features, out_features))
    linear, original = Int8Linear(weight), inputs.clone()
    assert compute_relative_error(linear.forward(inputs), original @ weight.T) < 0.04
    assert compute_relative_error(linear.backward_input(gradient), gradient @ weight) < 0.04
    assert inputs.equal(original)
    assert linear.forward(inputs[3:5]).equal(linear.forward(inputs)[3:5])
    assert not linear.forward(torch.zeros(1, in_features)).any()
    assert not linear.forward(torch.full((1, in_features), torch.inf)).isfinite().any()


@requires_int8
def test_an_outlier_channel_leaves_the_others_their_precision():
    torch.manual_seed(0)
    weight, inputs = torch.randn(64, 960), torch.randn(8, 960)
    weight[:, 5], inputs[:, 5] = 0, 60
    assert compute_relative_error(Int8Linear(weight).forward(inputs), inputs @ weight.T) < 0.08


@requires_int8
def test_the_largest_int8_values_do_not_overflow():
    rows = (torch.tensor([[1.0], [-1.0]]).expand(2, 16) @ build_hadamard_matrix(16)).repeat(1, 60)  # equal if rotated
    assert compute_relative_error(Int8Linear(rows).forward(rows), rows @ rows.T) < 1e-5


@requires_int8
@pytest.mark.parametrize("backend", ["fused", "transformers"])
@pytest.mark.parametrize("name", ["qwen2", "gemma3"])
def test_int8_loss_and_gradients_are_close_to_those_of_float32(models, tmp_path, name, backend):
    model, adapter, _ = load_both(models[name], tmp_path, device="cpu")
    int8_model = load_model(models[name], "int8", trainable=True, hardware=CPU, backend=backend)
    assert int8_model.supports_packing
    (int8_adapter := LoRAAdapter(int8_model, 8, 16)).load(tmp_path / "adapter")
    expected = [result.loss for result in Trainer(model, adapter).compute_gradient(EXAMPLES)]
    actual = [result.loss for result in Trainer(int8_model, int8_adapter).compute_gradient(EXAMPLES)]
    assert actual == pytest.approx(expected, rel=0.02)
    assert 0 < compute_relative_error(int8_adapter.gradient, adapter.gradient) < 0.12


@requires_int8
@pytest.mark.parametrize("dtype_name", ["float32", "bfloat16"])
def test_a_model_for_inference_is_int8_and_predicts_nearly_as_in_float32(models, dtype_name):
    int8_model = load_model(models["smollm"], hardware=Hardware("cpu", "test", 10**10, dtype_name))
    assert isinstance(int8_model.lm_head, Int8Linear)
    options = {"eos_token_id": -1, "max_new_tokens": 2, "top_k": 8}
    [(_, actual)], [(_, expected)] = (
        generate_completions(model, [EXAMPLES[0].prompt], **options)
        for model in (int8_model, load_model(models["smollm"], "full", hardware=CPU))
    )
    assert actual.token_ids == expected.token_ids
    assert actual.topk_probs[1] == pytest.approx(expected.topk_probs[1], abs=0.03)


def test_without_torchs_private_operators_training_uses_plain_products(models, tmp_path, monkeypatch, request):
    expected = Trainer(*load_both(models["smollm"], tmp_path, device="cpu")[:2]).compute_gradient(EXAMPLES)

    def raise_missing_operator(*_):
        raise AttributeError("'_OpNamespace' object has no attribute")

    for name in "pack_weight", "multiply_float", "pack_int8_weight", "multiply_int8":
        monkeypatch.setattr(onednn, name, raise_missing_operator)
    onednn.supports_onednn.cache_clear()
    request.addfinalizer(onednn.supports_onednn.cache_clear)
    model = load_model(models["smollm"], "int8", trainable=True, hardware=CPU)
    (adapter := LoRAAdapter(model, 8, 16)).load(tmp_path / "adapter")
    actual = Trainer(model, adapter).compute_gradient(EXAMPLES)
    assert [result.loss for result in actual] == pytest.approx([result.loss for result in expected], rel=1e-4)
