"""LFM2 and LFM2.5: short convolutions, with attention in some layers."""

from collections.abc import Iterator, Mapping

import gguf
from torch import Tensor

from pit_tui.export.families.base import Converter


class LFM2Converter(Converter):
    architecture = gguf.MODEL_ARCH.LFM2

    @property
    def kv_head_count(self) -> list[int]:
        return self.list_attention_kv_heads()

    @property
    def norm_epsilon(self) -> float:
        return self.config.norm_eps

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        if self.config.conv_bias:
            yield "conv_bias"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        writer.add_shortconv_l_cache(self.config.conv_L_cache)

    def convert_tensor(self, name: str, tensor: Tensor) -> dict[str, Tensor]:
        return super().convert_tensor(name, tensor.flatten(1) if name.endswith("conv.conv.weight") else tensor)
