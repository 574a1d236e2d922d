"""Phi-3.5-mini, Phi-4-mini and Phi-4."""

from collections.abc import Mapping

import gguf
from torch import Tensor
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from pit_tui.export.families.base import Converter


class Phi3Converter(Converter):
    """LongRoPE is exported with its short factors only, which are the ones that training used.

    transformers chooses the factors by a sequence's length, but llama.cpp by the client's context size. With the long
    ones, a client with a large context would run another model than the one that was trained.
    """

    architecture = gguf.MODEL_ARCH.PHI3
    rope_types = ("default", "longrope")

    @property
    def context_length(self) -> int:
        if self.rope["rope_type"] == "default":
            return super().context_length
        return min(super().context_length, self.rope["original_max_position_embeddings"])

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        writer.add_sliding_window(0)
        if self.rope["rope_type"] == "longrope":
            writer.add_rope_scaling_orig_ctx_len(self.rope["original_max_position_embeddings"])
            writer.add_rope_scaling_attn_factors(ROPE_INIT_FUNCTIONS["longrope"](self.config)[1])

    def build_extra_tensors(self) -> dict[str, Tensor]:
        if self.rope["rope_type"] == "default":
            return {}
        factors = self.compute_rope_divisors(self.config)
        return {"rope_factors_long.weight": factors, "rope_factors_short.weight": factors}
