"""Granite 3 and 4: dense, hybrid with Mamba-2 layers, and mixture-of-experts."""

from collections.abc import Iterator, Mapping

import gguf
from torch import Tensor
from transformers import PreTrainedConfig

from pit_tui.export.families.base import Converter


class GraniteConverter(Converter):
    architecture = gguf.MODEL_ARCH.GRANITE
    interleaves_rope = True

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        writer.add_attention_scale(self.config.attention_multiplier)
        writer.add_embedding_scale(self.config.embedding_multiplier)
        writer.add_residual_scale(self.config.residual_multiplier)
        writer.add_logit_scale(self.config.logits_scaling)


class GraniteHybridConverter(GraniteConverter):
    """One `model_type` in transformers, which is three architectures in llama.cpp."""

    def __init__(self, config: PreTrainedConfig) -> None:
        super().__init__(config)
        self._has_mamba = not all(self.list_attention_kv_heads())
        self._has_experts = bool(self.config.num_local_experts)
        if self._has_mamba:
            self.architecture = gguf.MODEL_ARCH.GRANITE_HYBRID
        elif self._has_experts:
            self.architecture = gguf.MODEL_ARCH.GRANITE_MOE

    @property
    def kv_head_count(self) -> int | list[int]:
        return self.list_attention_kv_heads() if self._has_mamba else super().kv_head_count

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        if self._has_mamba and (self.config.mamba_expand != 2 or self.config.mamba_proj_bias):
            yield "mamba_expand or mamba_proj_bias"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        config = self.config
        writer.add_rope_scaling_finetuned(config.position_embedding_type == "rope")  # llama.cpp's switch for RoPE
        if self._has_experts:
            writer.add_expert_count(config.num_local_experts)
            writer.add_expert_used_count(config.num_experts_per_tok)
            writer.add_expert_shared_feed_forward_length(config.shared_intermediate_size)
        if self._has_mamba:
            writer.add_ssm_conv_kernel(config.mamba_d_conv)
            writer.add_ssm_state_size(config.mamba_d_state)
            writer.add_ssm_group_count(config.mamba_n_groups)
            writer.add_ssm_inner_size(config.mamba_expand * config.hidden_size)
            writer.add_ssm_time_step_rank(config.mamba_n_heads)

    def convert_tensor(self, name: str, tensor: Tensor) -> dict[str, Tensor]:
        match name.removesuffix(".weight").split(".")[2:]:
            case [layer, "shared_mlp" | "block_sparse_moe" as module, "input_linear" | "output_linear" as linear]:
                suffix = "_exps" if module == "block_sparse_moe" else "_shexp" if self._has_experts else ""
                kinds = ("gate", "up") if linear == "input_linear" else ("down",)
                parts = zip(kinds, tensor.chunk(len(kinds), dim=-2), strict=True)
                return {f"blk.{layer}.ffn_{kind}{suffix}.weight": part for kind, part in parts}
            case [_, "mamba", "conv1d"]:
                tensor = tensor.flatten(1)
            case [_, "mamba", "A_log"]:
                tensor = -tensor.float().exp()[:, None]
            case [_, "mamba", "D"]:
                tensor = tensor[:, None]
            case [_, "mamba", "norm"]:
                tensor = tensor.view(self.config.mamba_n_groups, -1)
        return super().convert_tensor(name.replace("dt_bias", "dt_proj.bias"), tensor)
