"""The text models of Gemma 3 and Gemma 4."""

from collections.abc import Iterator, Mapping

import gguf
from torch import Tensor
from transformers import PreTrainedConfig

from pit_tui.export.families.base import Converter

_GEMMA3_27B_LAYER_COUNT = 62


class _GemmaConverter(Converter):
    activation = "gelu_pytorch_tanh"
    has_sliding_window = True

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        if self.config.rope_parameters["sliding_attention"]["rope_type"] != "default":
            yield "RoPE scaling in sliding-window layers"
        if self.config.use_bidirectional_attention in (True, "all"):
            yield "bidirectional attention"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        writer.add_sliding_window(self.config.sliding_window)
        writer.add_rope_freq_base_swa(self.config.rope_parameters["sliding_attention"]["rope_theta"])
        writer.add_final_logit_softcapping(self.config.final_logit_softcapping or 0)


class Gemma3Converter(_GemmaConverter):
    architecture = gguf.MODEL_ARCH.GEMMA3
    rope_types = ("default", "linear")

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        config = self.config
        is_27b = config.num_hidden_layers == _GEMMA3_27B_LAYER_COUNT
        if config.query_pre_attn_scalar != (
            config.hidden_size // config.num_attention_heads if is_27b else self.head_dim
        ):
            yield "query_pre_attn_scalar"
        if config.attn_logit_softcapping:
            yield "attn_logit_softcapping"
        if not self.find_full_attention_interval():
            yield "layer_types"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        writer.add_sliding_window_pattern(self.find_full_attention_interval() or 0)
        if self.rope["rope_type"] == "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(self.rope["factor"])

    def convert_tensor(self, name: str, tensor: Tensor) -> dict[str, Tensor]:
        return super().convert_tensor(name, tensor.float() + 1 if name.endswith("norm.weight") else tensor)


class Gemma4Converter(_GemmaConverter):
    """Its full-attention and sliding-window layers differ in head size, and its last layers may share a KV cache."""

    architecture = gguf.MODEL_ARCH.GEMMA4
    rope_types = ("proportional",)

    @property
    def head_dim(self) -> int:
        return self._get_layer_config("full_attention").head_dim

    @property
    def rope_dim(self) -> int:
        return self.head_dim  # `rope_freqs` disables the dimensions that are not rotated

    @property
    def kv_head_count(self) -> int | list[int]:
        head_counts = [self._get_layer_config(kind).num_key_value_heads for kind in self.config.layer_types]
        return head_counts if len(set(head_counts)) > 1 else head_counts[0]

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        if getattr(self.config, "enable_moe_block", False):
            yield "mixture-of-experts layers"
        shared_count = self.config.num_kv_shared_layers
        source_types = self.config.layer_types[-shared_count - 2 : -shared_count]
        if shared_count and source_types != ["sliding_attention", "full_attention"]:
            yield "num_kv_shared_layers"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        sliding_head_dim = self._get_layer_config("sliding_attention").head_dim
        writer.add_sliding_window_pattern([kind == "sliding_attention" for kind in self.config.layer_types])
        writer.add_key_length_swa(sliding_head_dim)
        writer.add_value_length_swa(sliding_head_dim)
        writer.add_rope_dimension_count_swa(sliding_head_dim)
        writer.add_shared_kv_layers(self.config.num_kv_shared_layers)
        writer.add_embedding_length_per_layer_input(getattr(self.config, "hidden_size_per_layer_input", None) or 0)

    def build_extra_tensors(self) -> dict[str, Tensor]:
        layer_config = self._get_layer_config("full_attention")
        return {"rope_freqs.weight": self.compute_rope_divisors(layer_config, "full_attention")}

    def get_tensor_name(self, name: str) -> str:
        return super().get_tensor_name(f"{name}.weight" if name.endswith("layer_scalar") else name)

    def _get_layer_config(self, layer_type: str) -> PreTrainedConfig:
        return self.config.per_layer_config[self.config.layer_types.index(layer_type)]
