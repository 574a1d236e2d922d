"""Loading a chat model into the back end that suits it."""

import os
from pathlib import Path
from typing import Literal

from pit_tui.common.errors import PitError
from pit_tui.models.allocator import prepare_allocator
from pit_tui.models.causal_lm import CausalLM
from pit_tui.models.config import check_trainable, load_text_config
from pit_tui.models.fused.config import is_supported_config
from pit_tui.models.fused.decoder import FusedDecoder
from pit_tui.models.hardware import Hardware, detect_hardware
from pit_tui.models.precision import WeightFormat, choose_weight_format
from pit_tui.models.weights import StoredWeights
lazy from pit_tui.models.transformers_lm import TransformersLM

type Backend = Literal["fused", "transformers"]

_FUSED_DEVICES = {"cpu", "cuda"}
"""Where the fused decoder is the default. Add a device once it is 1.3 times as fast in benchmarks/training.py."""


def load_model(
    model_directory: Path,
    weight_format: WeightFormat | None = None,
    *,
    trainable: bool = False,
    hardware: Hardware | None = None,
    backend: Backend | None = None,
) -> CausalLM:
    """Load the frozen model. By default `weight_format` is the fastest that fits, and `backend` is `PIT_BACKEND`."""
    prepare_allocator()
    hardware, config = hardware or detect_hardware(), load_text_config(model_directory)
    weights = StoredWeights(model_directory)
    if weight_format is None:
        weight_format = choose_weight_format("auto", weights.parameter_count, hardware, trainable=trainable)
    if weight_format == "int8" and not hardware.supports_int8:  # a run that is resumed on another device
        weight_format = "full"
    requested = backend or os.environ.get("PIT_BACKEND") or "auto"
    if requested not in ("auto", "fused", "transformers"):
        raise PitError(f"PIT_BACKEND is '{requested}'.", "Set it to one of: auto, fused, transformers.")
    prefers_fused = requested == "fused" or (requested == "auto" and hardware.device in _FUSED_DEVICES)
    if prefers_fused and is_supported_config(config):
        return FusedDecoder(config, weights, hardware, weight_format, trainable=trainable)
    check_trainable(model_directory)
    return TransformersLM(model_directory, config, hardware, weight_format, trainable=trainable)
