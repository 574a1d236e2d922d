"""Matrix products by oneDNN on x86. All of pit's calls to private torch operators are here, behind one probe."""

from functools import cache

import torch
from torch import Tensor

_TYPICAL_ROW_COUNT = 256
UINT8_ZERO_POINT = 128


def pack_weight(weight: Tensor) -> Tensor:
    """Return `weight` in oneDNN's blocked layout, which it would otherwise build for every product."""
    return torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _TYPICAL_ROW_COUNT)


def multiply_float(inputs: Tensor, weight: Tensor) -> Tensor:
    """Return `inputs @ weight.T`. For float32 torch would use MKL, which is half as fast on some CPUs."""
    return torch.ops.mkldnn._linear_pointwise(inputs, weight, None, "none", [], "")


def pack_int8_weight(weight: Tensor, scales: Tensor) -> tuple[Tensor, ...]:
    """Pack an int8 `weight` that has one of `scales` for each output."""
    packed = torch.ops.onednn.qlinear_prepack(weight, [_TYPICAL_ROW_COUNT, weight.shape[1]])
    return packed, scales, torch.zeros(len(weight), dtype=torch.long)


def multiply_int8(inputs: Tensor, packed_weight: tuple[Tensor, ...]) -> Tensor:
    """Return `(inputs - UINT8_ZERO_POINT) @ weight.T` in float32. Signed inputs would be a third slower."""
    return torch.ops.onednn.qlinear_pointwise(
        inputs, 1, UINT8_ZERO_POINT, *packed_weight, None, 1, 0, torch.float32, "none", [], ""
    )


@cache
def supports_onednn() -> bool:
    """Return whether the CPU is x86 and this version of torch has the operators, with the expected results."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    inputs, weight = torch.arange(-32.0, 32).view(2, 32), torch.arange(-48.0, 48).view(3, 32)
    expected = inputs @ weight.T
    try:
        packed_int8 = pack_int8_weight(weight.to(torch.int8), torch.ones(3))
        results = (
            multiply_float(inputs, pack_weight(weight)),
            multiply_float(inputs, weight),
            multiply_int8((inputs + UINT8_ZERO_POINT).to(torch.uint8), packed_int8),
        )
        return all(torch.allclose(result, expected) for result in results)
    except AttributeError, RuntimeError, TypeError:
        return False
