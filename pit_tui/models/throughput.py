"""How long a forward pass takes on this computer, from the measured rate of products with frozen weights."""

import math
import time
from functools import cache

import torch

from pit_tui.models.frozen import DenseLinear, Int8Linear
from pit_tui.models.hardware import detect_hardware
from pit_tui.models.precision import DTYPE_BYTES, WeightFormat

_MAX_SHAPES = {"cpu": (320, 960), "mps": (1024, 2048), "cuda": (1024, 2560)}
"""The tokens and the largest hidden size of the measured product."""
_REPETITIONS = 5
_GPU_EFFICIENCY = {"mps": 0.3, "cuda": 0.25}
"""The fraction of the rate of bare products that a whole model reaches. The value for MPS is not measured."""
_CPU_ACTIVATION_SECONDS = 75e-9
"""One thread's time outside the frozen products, for each token, byte of the dtype and square root of a parameter."""


def estimate_forward_seconds(parameter_count: int, weight_format: WeightFormat) -> float:
    """Return the time of one token's forward pass.

    On a CPU, element-wise work does not speed up with the matrix instructions, so it is a separate term. It follows the
    size of the activations, which grows about as the square root of `parameter_count`.
    """
    hardware = detect_hardware()
    token_count, max_hidden_size = _MAX_SHAPES[hardware.device]
    hidden_size = 64 * max(1, round(math.sqrt(parameter_count) / 20 / 64))  # typical of small decoders
    flops = _measure_flops(weight_format, token_count, min(hidden_size, max_hidden_size))
    product_seconds = 2 * parameter_count / flops
    if hardware.device != "cpu":
        return product_seconds / _GPU_EFFICIENCY[hardware.device]
    activation_size = math.sqrt(parameter_count) * DTYPE_BYTES[hardware.dtype_name]
    return product_seconds + _CPU_ACTIVATION_SECONDS * activation_size / torch.get_num_threads()


@cache
def _measure_flops(weight_format: WeightFormat, token_count: int, hidden_size: int) -> float:
    """Return the best rate of a few products, in FLOP/s. It takes a fraction of a second."""
    hardware = detect_hardware()
    inputs, weight = (
        torch.ones(rows, hidden_size, device=hardware.device, dtype=hardware.dtype)
        for rows in (token_count, 3 * hidden_size)
    )
    linear = Int8Linear(weight.float(), forward_only=True) if weight_format == "int8" else DenseLinear(weight)
    durations = []
    for _ in range(_REPETITIONS):
        started_at = time.perf_counter()
        linear.forward(inputs)[0, 0].item()  # reading a value waits for the device
        durations.append(time.perf_counter() - started_at)
    return 2 * token_count * weight.numel() / min(durations)
