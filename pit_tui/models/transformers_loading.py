"""Loading a transformers text model with frozen weights, and choosing the modules that get an adapter."""

import copy
import re
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import AutoModelForCausalLM, BitsAndBytesConfig, PreTrainedConfig
from transformers.utils import logging

from pit_tui.common.errors import PitError
from pit_tui.models.causal_lm import LoRATarget
from pit_tui.models.frozen import Int8LinearModule
from pit_tui.models.hardware import Hardware
from pit_tui.models.precision import WeightFormat
from pit_tui.models.weights import TEXT_MODEL_KEY_MAPPING, StoredWeights

_LAYER_MODULE = re.compile(r"\.\d+\.")
_EXCLUDED_MODULE = re.compile(r"\brouter\b|\.gate$|\.experts\.|\.(mamba|mixer)\.(out|dt)_proj$")
"""Mixture-of-experts routers and experts, and Mamba projections whose weights its kernels read directly."""
_SHARED_INPUT = re.compile(r"\.(?:([qkv])|gate|up)_proj$")


def load_frozen_module(
    model_directory: Path, config: PreTrainedConfig, hardware: Hardware, weight_format: WeightFormat, trainable: bool
) -> tuple[Any, list[LoRATarget]]:
    """Return the model and its targets. Exactly the targets are quantised, which merging relies on."""
    silence_transformers()
    weights = StoredWeights(model_directory)
    with torch.device("meta"):
        skeleton = AutoModelForCausalLM.from_config(copy.deepcopy(config))
    linears = {name: module for name, module in skeleton.named_modules() if isinstance(module, nn.Linear)}
    target_names = [
        name
        for name in linears
        if _LAYER_MODULE.search(name) and not _EXCLUDED_MODULE.search(name) and f"{name}.weight" in weights.shapes
    ]
    if not target_names:
        raise PitError(f"The model in {model_directory} has no linear layers that LoRA can adapt.", "Choose another.")
    options: dict[str, Any] = {"key_mapping": TEXT_MODEL_KEY_MAPPING} if weights.is_multimodal else {}
    if weight_format == "nf4":
        options["quantization_config"] = BitsAndBytesConfig(
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=hardware.dtype,
            llm_int8_skip_modules=[f"{re.escape(name)}$" for name in linears.keys() - target_names] or ["lm_head"],
        )
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        model_directory,
        config=copy.deepcopy(config),
        dtype=hardware.dtype,
        device_map={"": hardware.device},
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
        **options,
    )
    module, loading_info = loaded
    if missing := sorted(loading_info["missing_keys"]):
        raise PitError(
            f"The weights in {model_directory} lack {len(missing)} tensors, such as {missing[0]}.",
            "Get the model's files again.",
        )
    module.requires_grad_(False)
    for name in target_names:
        linear = module.get_submodule(name)
        if weight_format == "int8":
            module.set_submodule(name, Int8LinearModule(linear, forward_only=not trainable))
        elif weight_format == "nf4":
            # On such a CPU, bitsandbytes would repack the weights for an operator that has no gradient.
            linear.support_avx512bf16_for_cpu = False
    return module, _group_targets({name: linears[name] for name in target_names})


def silence_transformers() -> None:
    """Turn off its progress bars and its reports of unused tensors: pit reports through events."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()


def _group_targets(linears: dict[str, nn.Linear]) -> list[LoRATarget]:
    """Group as the fused decoder stacks, so that an adapter's flat layout, and so a checkpoint, fits both back ends."""

    def get_group_key(name: str) -> tuple[str, int]:
        key = _SHARED_INPUT.sub(lambda match: ".qkv_proj" if match[1] else ".gate_up_proj", name)
        return key, linears[name].in_features

    return [
        LoRATarget(in_features, {name: linears[name].out_features for name in names})
        for (_, in_features), names in groupby(linears, get_group_key)
    ]
