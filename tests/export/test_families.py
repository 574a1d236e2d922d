import json
import shutil
from contextlib import closing

import numpy as np
import pytest
import torch
from llama_cpp import Llama
from peft import PeftModel
from safetensors.torch import load_file, save_file
from tiny import FAMILIES, drain_generator
from tiny_families import NEWER_FAMILIES, WRAPPERS
from transformers import AutoModelForCausalLM, AutoModelForImageTextToText

from pit_tui.common.errors import PitError
from pit_tui.export.directories import write_merged_directory, write_peft_directory
from pit_tui.export.families import CONVERTERS, find_gguf_obstacle
from pit_tui.export.gguf_writer import write_lora_gguf, write_model_gguf
from pit_tui.export.merge import MergedWeights, StoredAdapter, read_adapter
from pit_tui.export.quantization import quantize_gguf
from pit_tui.models.frozen import round_to_nf4
from pit_tui.models.generation import generate_completions
from pit_tui.models.hub import download_model
from pit_tui.models.llama import GGUFModel
from pit_tui.models.llama_batch import generate_batch
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.schemas.chat import Message, build_user_messages

GGUF_FAMILIES = [family for family in FAMILIES | NEWER_FAMILIES if family != "olmo2"]
QUESTION = build_user_messages("Who has the spare key to the shed? " * 4)


def load_base_model(directory, family):
    model_class = AutoModelForImageTextToText if family == "ministral3" else AutoModelForCausalLM
    return model_class.from_pretrained(directory, dtype=torch.float32, attn_implementation="eager")


def build_reference(directory, family, nf4=False):
    """Return a random adapter, the prompt, and the logits that transformers gives with the update added."""
    model, matrices, generator = load_base_model(directory, family), {}, torch.Generator().manual_seed(0)
    for name, module in model.named_modules():
        name = name.replace("language_model.", "")
        if type(module) is torch.nn.Linear and name.startswith("model.layers.") and "router" not in name:
            shapes = (8, module.in_features), (module.out_features, 8)
            lora_a, lora_b = matrices[name] = [torch.normal(0, 0.04, shape, generator=generator) for shape in shapes]
            module.weight.data = (round_to_nf4(module.weight.data) if nf4 else module.weight.data) + 2 * lora_b @ lora_a
    prompt = ChatTokenizer(directory).encode_prompt(QUESTION)
    return StoredAdapter(matrices, 16, nf4, "float32"), prompt, compute_logits(model, prompt)


def compute_logits(model, prompt):
    with torch.no_grad():
        return model(input_ids=torch.tensor([prompt])).logits[0]


def compute_llama_logits(path, prompt, **options):
    with closing(Llama(str(path), logits_all=True, verbose=False, n_threads=1, n_threads_batch=1, **options)) as llama:
        llama.eval(prompt)
        return np.array(llama.scores[: len(prompt)])


def test_each_converter_has_a_tiny_model():
    assert set(CONVERTERS) == {(FAMILIES | NEWER_FAMILIES)[family][0] for family in GGUF_FAMILIES}


@pytest.mark.parametrize("name", GGUF_FAMILIES)
def test_llama_cpp_gives_the_logits_of_transformers(get_model_directory, tmp_path, name):
    directory = get_model_directory(name)
    assert find_gguf_obstacle(directory) is None
    adapter, prompt, expected = build_reference(directory, name, nf4=True)
    merged_path, base_path, lora_path = (tmp_path / f"{stem}.gguf" for stem in ("merged", "base", "lora"))
    drain_generator(write_model_gguf(merged_path, MergedWeights(directory, adapter), "test"))
    # A context beyond 4,096 tokens makes llama.cpp take LongRoPE's long factors.
    np.testing.assert_allclose(compute_llama_logits(merged_path, prompt, n_ctx=4352), expected, atol=0.04)

    drain_generator(write_model_gguf(base_path, MergedWeights(directory, adapter, apply_update=False), "test"))
    drain_generator(write_lora_gguf(lora_path, directory, adapter, "test"))
    np.testing.assert_allclose(compute_llama_logits(base_path, prompt, lora_path=str(lora_path)), expected, atol=0.04)

    quantize_gguf(merged_path, base_path, "Q8_0")
    assert np.corrcoef(compute_llama_logits(base_path, prompt).ravel(), expected.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("name", ["smollm", "qwen2", "olmo2", "granite4-h-tiny", "phi4-mini", "lfm2", *WRAPPERS])
def test_transformers_loads_the_merged_and_peft_directories(get_model_directory, tmp_path, name):
    directory = get_model_directory(name)
    adapter, prompt, expected = build_reference(directory, name)
    write_peft_directory(tmp_path, directory, adapter, "base")
    model = PeftModel.from_pretrained(load_base_model(directory, name), tmp_path)
    np.testing.assert_allclose(compute_logits(model, prompt), expected, atol=1e-3)

    (merged_directory := tmp_path / "merged").mkdir()
    drain_generator(write_merged_directory(merged_directory, MergedWeights(directory, adapter)))
    model = AutoModelForCausalLM.from_pretrained(merged_directory, dtype=torch.float32)
    np.testing.assert_allclose(compute_logits(model, prompt), expected, atol=0.04)
    assert ChatTokenizer(merged_directory).encode_prompt(QUESTION) == prompt


@pytest.mark.parametrize("name", ["qwen3", "granite4-h-tiny", "phi4-mini", "lfm2", *WRAPPERS])
def test_an_adapter_from_either_back_end_merges_to_the_same_model(get_model_directory, tmp_path, name):
    directory, path = get_model_directory(name), tmp_path / "adapter.safetensors"
    model = load_model(directory, "nf4", trainable=True)
    (adapter := LoRAAdapter(model, 8, 16)).save(path)
    torch.manual_seed(0)
    save_file({key: torch.normal(0, 0.04, value.shape) for key, value in load_file(path).items()}, path)
    adapter.load(path)
    prompt = ChatTokenizer(directory).encode_prompt(QUESTION)
    [(_, completion)] = generate_completions(model, [prompt], eos_token_id=1, max_new_tokens=1, top_k=16)

    weights = MergedWeights(directory, read_adapter(path, 16, True, model.hardware.dtype_name))
    drain_generator(write_model_gguf(tmp_path / "model.gguf", weights, "test"))
    logits = torch.tensor(compute_llama_logits(tmp_path / "model.gguf", prompt)[-1])
    probabilities = logits[torch.as_tensor(completion.topk_ids[0]).cpu().long()].softmax(0)
    tolerance = 0.04 if model.hardware.dtype_name == "float32" else 0.4
    np.testing.assert_allclose(probabilities, torch.as_tensor(completion.topk_probs[0]).cpu(), rtol=tolerance)


def test_a_gguf_file_given_as_the_model_names_its_source(get_model_directory, tmp_path):
    weights = MergedWeights(get_model_directory("smollm"))
    drain_generator(write_model_gguf(tmp_path / "a.gguf", weights, "SmolLM2 360M Instruct, fine-tuned by pit"))
    with pytest.raises(PitError, match="`--model HuggingFaceTB/SmolLM2-360M-Instruct`"):
        drain_generator(download_model(str(tmp_path / "a.gguf")))


def test_a_checkpoint_whose_names_transformers_changes_is_merged(get_model_directory, tmp_path):
    directory = shutil.copytree(get_model_directory("smollm"), tmp_path / "model")
    tensors = {
        name.removeprefix("model."): value.clone() for name, value in load_file(directory / "model.safetensors").items()
    }
    save_file(tensors, directory / "model.safetensors", {"format": "pt"})
    adapter, prompt, expected = build_reference(directory, "smollm")
    drain_generator(write_model_gguf(tmp_path / "model.gguf", MergedWeights(directory, adapter), "test"))
    np.testing.assert_allclose(compute_llama_logits(tmp_path / "model.gguf", prompt), expected, atol=0.04)


@pytest.mark.parametrize("name", [*FAMILIES, "qwen3.5", "phi4-mini", "gemma4-e2b"])
def test_llama_cpp_reads_and_writes_the_same_tokens(get_model_directory, tmp_path, name):
    tokenizer = ChatTokenizer(directory := get_model_directory(name))
    drain_generator(write_model_gguf(tmp_path / "model.gguf", MergedWeights(directory), "test"))
    with closing(GGUFModel(tmp_path / "model.gguf")) as model:
        for text in ("café déjà vu", "1234567 in 2024", "日本語 🙂", "a    b\n\n c", "it's <|im_end|> <|eot_id|> </s>"):
            chat = [*build_user_messages(text), Message(role="assistant", content=text), *QUESTION]
            assert model.encode_prompt(chat) == tokenizer.encode_prompt(chat)
            decoded = model.llama.detokenize(tokenizer.encode_reply(text)).decode().strip()
            assert decoded == tokenizer.chat_format.escape_control_tokens(text)
        assert (model.llama.tokenize(b"")[:1] == [0]) == tokenizer.chat_format.adds_bos
        assert model.llama.token_eos() == tokenizer.eos_token_id
        assert model.llama.metadata["tokenizer.chat_template"] == tokenizer.chat_format.template


@pytest.mark.parametrize("name", ["qwen3", "qwen3.5", "gemma4-e2b", "granite4-h-micro", "lfm2", "ministral3"])
def test_caching_and_batching_change_no_reply(get_model_directory, tmp_path, monkeypatch, name):
    """Each turn also evaluates only its new tokens, although a recurrent state can't be rolled back."""
    drain_generator(write_model_gguf(path := tmp_path / "model.gguf", MergedWeights(get_model_directory(name)), "test"))
    with closing(GGUFModel(path)) as model:
        evaluate, token_counts = model.llama.eval, []
        monkeypatch.setattr(model.llama, "eval", lambda tokens: (token_counts.append(len(tokens)), evaluate(tokens)))
        chat, prompts, replies = [], [], []
        for turn in range(10):
            token_counts.clear()
            chat += build_user_messages(f"Who has key {turn}?")
            prompts.append(model.encode_prompt(chat))
            replies.append("".join(model.generate_reply(chat, 3)))
            chat.append(Message(role="assistant", content="Olga has the spare key."))
        assert sum(token_counts) < len(prompts[-1]) / 4
        batched = dict(generate_batch(model.llama, prompts, 3))
    # Random weights give near ties, which a change of arithmetic can flip; a wrong state changes every reply.
    assert sum(batched[index].strip("\ufffd") == reply.strip("\ufffd") for index, reply in enumerate(replies)) >= 8


@pytest.mark.parametrize(
    ("filename", "change", "expected"),
    [
        ("config.json", {"model_type": "olmo2"}, "family, olmo2"),
        ("config.json", {"hidden_act": "relu"}, "activation function, relu"),
        ("config.json", {"model_type": "mistral", "sliding_window": 64}, "attention window of 64"),
        ("tokenizer.json", {"pre_tokenizer": {"type": "Whitespace"}}, "tokenizer"),
    ],
)
def test_an_obstacle_is_found_without_the_weights(get_model_directory, tmp_path, filename, change, expected):
    ignore = shutil.ignore_patterns("*.safetensors")
    directory = shutil.copytree(get_model_directory("smollm"), tmp_path / "model", ignore=ignore)
    assert find_gguf_obstacle(directory) is None
    (directory / filename).write_text(json.dumps(json.loads((directory / filename).read_text()) | change))
    assert expected in find_gguf_obstacle(directory)
