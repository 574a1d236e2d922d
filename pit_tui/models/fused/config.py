"""Which configs the fused decoder implements, and what it reads from them."""

from dataclasses import dataclass

import torch
from torch import Tensor
lazy from transformers import PreTrainedConfig
lazy from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

_MODEL_TYPES = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "gemma3_text"}
_ROPE_TYPES = {"default", "linear", "llama3"}
_UNSUPPORTED_OPTIONS = ("final_logit_softcapping", "attn_logit_softcapping", "use_bidirectional_attention")


@dataclass(frozen=True)
class LayerAttentionConfig:
    sliding_window: int | None
    rope_key: str | None
    """The key of its `rope_parameters`, or None for a layer without rotary embeddings."""


def is_supported_config(config: PreTrainedConfig) -> bool:
    if config.model_type not in _MODEL_TYPES or any(getattr(config, name, None) for name in _UNSUPPORTED_OPTIONS):
        return False
    has_activation = (
        config.hidden_activation == "gelu_pytorch_tanh" if is_gemma(config) else config.hidden_act == "silu"
    )
    ropes = [_get_rope_parameters(config, layer.rope_key) for layer in get_layer_configs(config) if layer.rope_key]
    return has_activation and all(
        rope["rope_type"] in _ROPE_TYPES and rope.get("partial_rotary_factor", 1) == 1 for rope in ropes
    )


def is_gemma(config: PreTrainedConfig) -> bool:
    return config.model_type == "gemma3_text"


def get_head_dim(config: PreTrainedConfig) -> int:
    return getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads


def get_layer_configs(config: PreTrainedConfig) -> list[LayerAttentionConfig]:
    layer_count, window = config.num_hidden_layers, getattr(config, "sliding_window", None)
    default_type = "sliding_attention" if window and config.model_type == "mistral" else "full_attention"
    layer_types = getattr(config, "layer_types", None) or [default_type] * layer_count
    uses_rope = getattr(config, "no_rope_layers", None) or [True] * layer_count  # in spite of its name
    return [
        LayerAttentionConfig(window if layer_type == "sliding_attention" else None, layer_type if has_rope else None)
        for layer_type, has_rope in zip(layer_types, uses_rope, strict=False)
    ]


def compute_inverse_frequencies(config: PreTrainedConfig, rope_key: str | None) -> Tensor:
    head_dim = get_head_dim(config)
    if rope_key is None:
        return torch.zeros(head_dim // 2)
    rope = _get_rope_parameters(config, rope_key)
    if rope["rope_type"] == "default":
        return rope["rope_theta"] ** (-torch.arange(0, head_dim, 2) / head_dim)
    return ROPE_INIT_FUNCTIONS[rope["rope_type"]](config, layer_type=rope_key if is_gemma(config) else None)[0]


def _get_rope_parameters(config: PreTrainedConfig, rope_key: str) -> dict:
    return config.rope_parameters.get(rope_key, config.rope_parameters)
