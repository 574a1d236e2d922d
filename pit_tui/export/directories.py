"""Exports for transformers: a peft adapter, and a merged model."""

import json
import math
import shutil
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig

from pit_tui.export.merge import MergedWeights, StoredAdapter
from pit_tui.models.config import load_text_config
from pit_tui.models.lora import get_peft_names
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.schemas.events import EventStream, Progress

_SHARD_ELEMENTS = 5 * 10**8
_FLOAT16_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "smollm3")
"""The others compute in float32 by default, as their activations may overflow float16."""


def write_peft_directory(output_directory: Path, model_directory: Path, adapter: StoredAdapter, base_name: str) -> None:
    """Write the adapter for the model that transformers' auto classes load from `model_directory`."""
    config = AutoConfig.from_pretrained(model_directory)
    model_class: Any = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    is_wrapped = config.get_text_config() is not config and (
        not model_class or model_class.config_class is type(config)
    )
    matrices = {
        module.replace("model.", "model.language_model.", 1) if is_wrapped else module: pair
        for module, pair in adapter.matrices.items()
    }
    tensors = {
        name: matrix
        for module, pair in matrices.items()
        for name, matrix in zip(get_peft_names(module), pair, strict=True)
    }
    save_file(tensors, output_directory / "adapter_model.safetensors", {"format": "pt"})
    adapter_config = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": base_name,
        "r": adapter.rank,
        "lora_alpha": adapter.alpha,
        "target_modules": list(matrices),
    }
    _write_json(output_directory / "adapter_config.json", adapter_config)
    _write_tokenizer(output_directory, model_directory, ChatTokenizer(model_directory))


def write_merged_directory(output_directory: Path, weights: MergedWeights) -> EventStream[None]:
    """Write the text model with float16 matrices, as in a GGUF file: bfloat16 would round away much of the update."""
    shards = _split_into_shards(weights.shapes)
    weight_map: dict[str, str] = {}
    for index, names in enumerate(shards, 1):
        filename = f"model-{index:05}-of-{len(shards):05}.safetensors"
        tensors = {name: _cast_tensor(weights.read_tensor(name)) for name in names}
        save_file(tensors, output_directory / filename, {"format": "pt"})
        del tensors
        weight_map |= dict.fromkeys(names, filename)
        yield Progress(task="Writing the model (files)", done=index, total=len(shards))
    _write_json(output_directory / "model.safetensors.index.json", {"metadata": {}, "weight_map": weight_map})

    model_directory = weights.model_directory
    config, tokenizer = load_text_config(model_directory), ChatTokenizer(model_directory)
    model_class: Any = MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
    config_changes = {
        "architectures": [model_class.__name__],
        "dtype": "float16" if config.model_type in _FLOAT16_FAMILIES else "float32",
    }
    _write_json(output_directory / "config.json", _omit_sources(json.loads(config.to_json_string())) | config_changes)
    _write_json(
        output_directory / "generation_config.json", {"do_sample": False, "eos_token_id": tokenizer.eos_token_id}
    )
    _write_tokenizer(output_directory, model_directory, tokenizer)


def _write_tokenizer(output_directory: Path, model_directory: Path, tokenizer: ChatTokenizer) -> None:
    """Write the tokenizer with the chat template that training used, which may differ from the base model's."""
    shutil.copyfile(model_directory / "tokenizer.json", output_directory / "tokenizer.json")
    for name in ("tokenizer_config.json", "special_tokens_map.json"):
        if (model_directory / name).exists():
            _write_json(output_directory / name, _omit_sources(json.loads((model_directory / name).read_bytes())))
    (output_directory / "chat_template.jinja").write_text(tokenizer.chat_format.template, "utf-8")


def _split_into_shards(shapes: dict[str, list[int]]) -> list[list[str]]:
    shards: list[list[str]] = []
    available_elements = 0
    for name, shape in shapes.items():
        if math.prod(shape) > available_elements:
            shards.append([])
            available_elements = _SHARD_ELEMENTS
        shards[-1].append(name)
        available_elements -= math.prod(shape)
    return shards


def _cast_tensor(tensor: torch.Tensor) -> torch.Tensor:
    is_matrix = tensor.is_floating_point() and tensor.ndim > 1
    return tensor.to(torch.float16 if is_matrix else tensor.dtype, copy=True).contiguous()


def _omit_sources(config: dict[str, Any]) -> dict[str, Any]:
    """Drop the keys that hold a local path, remote code or the original chat template."""
    omitted = ("name_or_path", "_file", "auto_map", "chat_template")
    return {key: value for key, value in config.items() if not key.endswith(omitted)}


def _write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", "utf-8")
