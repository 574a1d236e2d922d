"""Llama, Mistral, Ministral 3 and SmolLM3."""

from collections.abc import Iterator, Mapping

import gguf
from torch import Tensor

from pit_tui.export.families.base import Converter


class LlamaConverter(Converter):
    architecture = gguf.MODEL_ARCH.LLAMA
    rope_types = ("default", "llama3")
    interleaves_rope = True

    def build_extra_tensors(self) -> dict[str, Tensor]:
        is_scaled = self.rope["rope_type"] == "llama3"
        return {"rope_freqs.weight": self.compute_rope_divisors(self.config)} if is_scaled else {}


class SmolLM3Converter(Converter):
    architecture = gguf.MODEL_ARCH.SMOLLM3
    interleaves_rope = True

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        # Despite its name, `no_rope_layers` is true for a layer with RoPE. llama.cpp omits it in every fourth layer.
        if any(bool(has_rope) != bool((index + 1) % 4) for index, has_rope in enumerate(self.config.no_rope_layers)):
            yield "no_rope_layers"


class Ministral3Converter(Converter):
    architecture = gguf.MODEL_ARCH.MISTRAL3
    rope_types = ("yarn",)
    interleaves_rope = True

    def find_unsupported_settings(self) -> Iterator[str]:
        yield from super().find_unsupported_settings()
        if self.rope.get("mscale") != 1 or not self.rope.get("mscale_all_dim") or self.rope.get("attention_factor"):
            yield "YaRN attention factor"

    def add_metadata(self, writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]]) -> None:
        super().add_metadata(writer, shapes)
        writer.add_rope_scaling_type(gguf.RopeScalingType.YARN)
        writer.add_rope_scaling_factor(self.rope["factor"])
        writer.add_rope_scaling_orig_ctx_len(self.rope["original_max_position_embeddings"])
        writer.add_rope_scaling_yarn_beta_fast(self.rope.get("beta_fast", 32))
        writer.add_rope_scaling_yarn_beta_slow(self.rope.get("beta_slow", 1))
        writer.add_rope_scaling_yarn_log_mul(self.rope["mscale_all_dim"])
        writer.add_attn_temperature_scale(self.rope["llama_4_scaling_beta"])
        # Ollama's own engine reads the same values under these keys.
        for key in ("mscale", "mscale_all_dim"):
            writer.add_float32(f"{writer.arch}.rope.scaling.{key}", self.rope[key])
        writer.add_float32(f"{writer.arch}.rope.scaling_beta", self.rope["llama_4_scaling_beta"])
