"""Qwen2.5, Qwen3 and Qwen3.5."""

from collections.abc import Iterator, Mapping

import gguf
import torch
from torch import Tensor

from pit_tui.export.families.base import Converter


class Qwen2Converter(Converter):
    architecture = gguf.MODEL_ARCH.QWEN2


class Qwen3Converter(Converter):
    architecture = gguf.MODEL_ARCH.QWEN3


class Qwen35Converter(Converter):
    """Gated DeltaNet layers, with full attention at a fixed interval."""

    architecture = gguf.MODEL_ARCH.QWEN35

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        if not self.find_full_attention_interval():
            yield "layer_types"
        if self.config.linear_key_head_dim != self.config.linear_value_head_dim:
            yield "linear_value_head_dim"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        config = self.config
        writer.add_rope_dimension_sections([*self.rope.get("mrope_section", (11, 11, 10)), 0][:4])
        writer.add_full_attention_interval(self.find_full_attention_interval() or 0)
        writer.add_ssm_conv_kernel(config.linear_conv_kernel_dim)
        writer.add_ssm_state_size(config.linear_key_head_dim)
        writer.add_ssm_group_count(config.linear_num_key_heads)
        writer.add_ssm_time_step_rank(config.linear_num_value_heads)
        writer.add_ssm_inner_size(config.linear_num_value_heads * config.linear_value_head_dim)

    def convert_tensor(self, name: str, tensor: Tensor) -> dict[str, Tensor]:
        match name.removesuffix(".weight").partition(".linear_attn.")[2]:
            case "in_proj_qkv" | "conv1d":
                value_start = 2 * self.config.linear_num_key_heads * self.config.linear_key_head_dim
                tensor = torch.cat([tensor[:value_start], self._tile_value_heads(tensor[value_start:])]).flatten(1)
            case "in_proj_z" | "in_proj_a" | "in_proj_b":
                tensor = self._tile_value_heads(tensor)
            case "A_log":
                tensor = -self._tile_value_heads(tensor).float().exp()
            case "dt_bias":
                name, tensor = name.replace("dt_bias", "dt_proj.bias"), self._tile_value_heads(tensor)
            case "" if name.endswith("norm.weight"):
                tensor = tensor.float() + 1
        return super().convert_tensor(name, tensor)

    def reorder_columns(self, name: str, tensor: Tensor) -> Tensor:
        return self._tile_value_heads(tensor.T).T if ".linear_attn.out_proj." in name else tensor

    def _tile_value_heads(self, tensor: Tensor) -> Tensor:
        """Reorder rows by value head. transformers groups the heads by their key head; llama.cpp cycles the keys."""
        key_head_count, value_head_count = self.config.linear_num_key_heads, self.config.linear_num_value_heads
        grouped = tensor.unflatten(0, (key_head_count, value_head_count // key_head_count, -1))
        return grouped.transpose(0, 1).flatten(0, 2)
