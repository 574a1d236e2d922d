"""The choice of the format in which the frozen weights are held."""

from typing import Literal

lazy from pit_tui.models.hardware import Hardware

type WeightFormat = Literal["full", "int8", "nf4"]
""""full" is the hardware's compute dtype."""

DTYPE_BYTES = {"bfloat16": 2, "float32": 4}
_MAX_MEMORY_FRACTION = 0.6


def choose_weight_format(
    setting: Literal["auto", "nf4", "full"], parameter_count: int, hardware: Hardware, *, trainable: bool = True
) -> WeightFormat:
    """Resolve the `--weights` setting.

    CUDA always uses NF4 (QLoRA). Elsewhere NF4 is slower, so only a lack of memory selects it. int8 is the fastest
    format on x86 without bfloat16. For inference it is also used with bfloat16, since it halves the memory.
    """
    if setting != "auto":
        return setting
    if hardware.device == "cuda":
        return "nf4"
    weight_format: WeightFormat = "full"
    bytes_per_parameter = DTYPE_BYTES[hardware.dtype_name]
    if hardware.supports_int8 and (hardware.dtype_name == "float32" or not trainable):
        weight_format, bytes_per_parameter = "int8", 2 if trainable else 1  # the backward pass has its own copy
    fits = parameter_count * bytes_per_parameter <= _MAX_MEMORY_FRACTION * hardware.total_bytes
    return weight_format if fits else "nf4"


def get_weight_format(nf4: bool, int8: bool = False) -> WeightFormat:
    """Return the format that a run's stored flags stand for."""
    if nf4:
        return "nf4"
    return "int8" if int8 else "full"
