"""What the GGUF conversion of every family has in common."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar

import gguf
import torch
from torch import Tensor
from transformers import PreTrainedConfig
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from pit_tui.common.errors import PitError

MIN_CONTEXT_TOKENS = 4096
_MAX_ROPE_DIVISOR = 1e30


class Converter:
    """Maps a transformers text model to llama.cpp's metadata, tensor names and tensor layouts."""

    architecture: gguf.MODEL_ARCH
    activation: ClassVar[str] = "silu"
    rope_types: ClassVar[tuple[str, ...]] = ("default",)
    interleaves_rope: ClassVar[bool] = False
    """Whether llama.cpp rotates adjacent pairs of a head's dimensions. transformers pairs its two halves."""
    has_sliding_window: ClassVar[bool] = False
    """Whether llama.cpp applies the config's `sliding_window` in this architecture."""

    def __init__(self, config: PreTrainedConfig) -> None:
        self.config: Any = config

    @property
    def head_dim(self) -> int:
        return getattr(self.config, "head_dim", None) or self.config.hidden_size // self.config.num_attention_heads

    @property
    def rope(self) -> dict[str, Any]:
        """The RoPE parameters of the full-attention layers."""
        parameters = self.config.rope_parameters
        return parameters.get("full_attention", parameters)

    @property
    def rope_dim(self) -> int:
        return int(self.head_dim * self.rope.get("partial_rotary_factor", 1))

    @property
    def kv_head_count(self) -> int | list[int]:
        return self.config.num_key_value_heads

    @property
    def norm_epsilon(self) -> float:
        return self.config.rms_norm_eps

    @property
    def context_length(self) -> int:
        """The trained context, or a sliding window that llama.cpp ignores: within the window the two agree."""
        window = None if self.has_sliding_window else getattr(self.config, "sliding_window", None)
        return min(filter(None, (window, self.config.max_position_embeddings)))

    def find_unsupported_settings(self) -> Iterator[str]:
        """Yield each config value that llama.cpp would silently replace with its architecture's own."""
        activation = getattr(self.config, "hidden_activation", None) or getattr(self.config, "hidden_act", "silu")
        if activation != self.activation:
            yield f"activation function, {activation}"
        if self.rope["rope_type"] not in self.rope_types:
            yield f"RoPE type, {self.rope['rope_type']}"
        if self.context_length < min(MIN_CONTEXT_TOKENS, self.config.max_position_embeddings):
            yield f"attention window of {self.context_length} tokens"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """Write the hyperparameters. `shapes` has the shape of each tensor, by GGUF name."""
        config = self.config
        widths = [
            shapes.get(f"blk.{index}.ffn_down.weight", (config.intermediate_size,))[-1]
            for index in range(config.num_hidden_layers)
        ]
        writer.add_block_count(config.num_hidden_layers)
        writer.add_context_length(self.context_length)
        writer.add_embedding_length(config.hidden_size)
        writer.add_feed_forward_length(widths if len(set(widths)) > 1 else widths[0])
        writer.add_head_count(config.num_attention_heads)
        writer.add_head_count_kv(self.kv_head_count)
        writer.add_key_length(self.head_dim)
        writer.add_value_length(self.head_dim)
        writer.add_layer_norm_rms_eps(self.norm_epsilon)
        writer.add_rope_dimension_count(self.rope_dim)
        writer.add_rope_freq_base(self.rope["rope_theta"])
        writer.add_vocab_size(config.vocab_size)

    def build_extra_tensors(self) -> dict[str, Tensor]:
        """Return the tensors that the checkpoint lacks, by GGUF name."""
        return {}

    def convert_tensor(self, name: str, tensor: Tensor) -> dict[str, Tensor]:
        """Return the GGUF tensors, by name, that replace the checkpoint's tensor `name`.

        A linear layer's weight may only have its rows split or reordered, since LoRA's B matrix takes this path too.
        """
        if self.interleaves_rope and name.split(".")[-2] in ("q_proj", "k_proj"):
            tensor = tensor.unflatten(0, (-1, 2, self.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        return {self.get_tensor_name(name): tensor}

    def reorder_columns(self, name: str, tensor: Tensor) -> Tensor:
        """Return a weight, or LoRA's A matrix, with its input features in llama.cpp's order."""
        return tensor

    def get_tensor_name(self, name: str) -> str:
        if not (gguf_name := self._name_map.get_name(name, try_suffixes=(".weight", ".bias"))):
            raise PitError(f"The tensor {name} has no GGUF equivalent.", "Export with `--format merged` instead.")
        return gguf_name

    def compute_rope_divisors(self, config: PreTrainedConfig, layer_type: str | None = None) -> Tensor:
        """Return the divisor of each RoPE frequency, which is how llama.cpp takes a per-frequency scaling."""
        frequencies, _ = ROPE_INIT_FUNCTIONS[self.rope["rope_type"]](config, layer_type=layer_type)
        unscaled = self.rope["rope_theta"] ** (-torch.arange(len(frequencies)) / len(frequencies))
        return (unscaled / frequencies).clamp(max=_MAX_ROPE_DIVISOR)

    def list_attention_kv_heads(self) -> list[int]:
        """Return each layer's KV head count. By 0, llama.cpp recognises a hybrid model's recurrent layers."""
        head_count = self.config.num_key_value_heads
        return [head_count if kind in ("full_attention", "attention") else 0 for kind in self.config.layer_types]

    def find_full_attention_interval(self) -> int | None:
        """Return n if exactly every nth layer has full attention."""
        is_full = [kind == "full_attention" for kind in self.config.layer_types]
        interval = [*is_full, True].index(True) + 1
        return interval if is_full == [(index + 1) % interval == 0 for index in range(len(is_full))] else None

    @cached_property
    def _name_map(self) -> gguf.TensorNameMap:
        return gguf.get_tensor_name_map(self.architecture, self.config.num_hidden_layers)
