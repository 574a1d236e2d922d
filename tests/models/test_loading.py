import json
import shutil

import pytest
import torch
from backends import EXAMPLES, make_weights
from safetensors.torch import load_file, save_file
from tiny_families import WRAPPERS, create_newer_model
from transformers import AutoModelForImageTextToText, T5Config, T5ForConditionalGeneration

from pit_tui.common.errors import PitError
from pit_tui.models.hardware import Hardware
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.models.seq2seq import Seq2SeqLM, is_seq2seq_model
from pit_tui.models.weights import StoredWeights
from pit_tui.training.trainer import Trainer

CPU = Hardware("cpu", "test", 10**10, "float32")


@pytest.mark.parametrize("name", WRAPPERS)
def test_a_multimodal_checkpoint_trains_as_its_text_model(tmp_path, name):
    model = load_model(create_newer_model(tmp_path, name), "full", trainable=True, hardware=CPU)
    names = {f"{name}.weight" for target in model.lora_targets for name in target.out_features}
    assert names <= StoredWeights(tmp_path).shapes.keys()
    assert all(name.startswith("model.layers.") for name in names)
    reference, example = AutoModelForImageTextToText.from_pretrained(tmp_path, dtype=torch.float32), EXAMPLES[0]
    logits = reference(input_ids=torch.tensor([example.input_ids])).logits[0, -len(example.target) :]
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(example.target)).item()
    trainer = Trainer(model, LoRAAdapter(model, 4, 8))
    assert trainer.step(EXAMPLES, 1e-3)[0].loss == pytest.approx(expected, rel=1e-4)
    assert trainer.evaluate([example])[0].loss < expected


@pytest.mark.parametrize("model_type", ["lfm2", "qwen3_5_text", "granitemoehybrid", "gemma4_text"])
def test_other_families_train_in_int8(tmp_path, model_type):
    make_weights(tmp_path, model_type)
    losses = []
    for weight_format in "full", "int8":
        model = load_model(tmp_path, weight_format, trainable=True, hardware=CPU)
        trainer = Trainer(model, LoRAAdapter(model, 4, 8))
        losses.append([sum(result.loss for result in trainer.step(EXAMPLES, 1e-2)) for _ in range(2)])
    assert losses[1] == pytest.approx(losses[0], rel=0.03)
    assert losses[1][1] < losses[1][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model_type": "unheard_of"}, "transformers can't load"),
        ({"quantization_config": {"quant_method": "awq"}}, "already quantised"),
        ({"model_type": "vit"}, "not a causal language model"),
    ],
)
def test_an_unusable_config_is_refused_with_the_cause(models, tmp_path, changes, message):
    path = shutil.copytree(models["smollm"], tmp_path / "model") / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(PitError, match=message):
        load_model(path.parent)


@pytest.mark.parametrize("backend", ["fused", "transformers"])
def test_a_missing_tensor_is_an_error_and_is_not_initialised_at_random(models, tmp_path, backend):
    path, name = shutil.copytree(models["smollm"], tmp_path / "model") / "model.safetensors", "layers.1.mlp.up_proj"
    save_file({key: tensor.clone() for key, tensor in load_file(path).items() if name not in key}, path)
    with pytest.raises(PitError, match=name):
        load_model(path.parent, backend=backend)


def test_seq2seq_texts_equal_those_of_transformers_one_by_one(models, tmp_path, monkeypatch):
    monkeypatch.setattr(Hardware, "supports_int8", False)
    monkeypatch.setattr("pit_tui.models.seq2seq.detect_hardware", lambda: CPU)
    torch.manual_seed(0)
    shape = {"d_model": 64, "d_kv": 16, "d_ff": 128, "num_layers": 2, "num_heads": 4, "vocab_size": 300}
    config = T5Config(**shape, feed_forward_proj="gated-gelu", initializer_factor=3.0, decoder_start_token_id=0)
    (reference := T5ForConditionalGeneration(config).eval()).save_pretrained(tmp_path)
    for path in models["smollm"].glob("tokenizer*"):
        shutil.copy(path, tmp_path)
    assert is_seq2seq_model(tmp_path) and not is_seq2seq_model(models["smollm"])
    model, prompts = Seq2SeqLM(tmp_path), ["z q", "x" * 40, "qqq zz j", "v k " * 9]

    def generate_alone(prompt, eos_token_id):
        input_ids = torch.tensor([model.tokenizer.encode(prompt)])
        return reference.generate(input_ids, max_new_tokens=8, eos_token_id=eos_token_id)[0, 1:].tolist()

    model.module.config.eos_token_id = eos_token_id = generate_alone(prompts[0], 999)[2]  # so that a row ends early
    expected = [model.tokenizer.decode(generate_alone(text, eos_token_id), True) for text in prompts]
    assert len(set(expected)) > 1
    assert model.generate_texts(prompts, max_new_tokens=8, sample_count=2) == [[text] * 2 for text in expected]
