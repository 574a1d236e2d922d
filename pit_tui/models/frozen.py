"""Frozen weight matrices, each held in the format in which the hardware multiplies by it fastest."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import torch
from torch import Tensor, nn
lazy from bitsandbytes import functional as bnb

from pit_tui.models import onednn
from pit_tui.models.hardware import detect_hardware

_HADAMARD_SIZE = 16
_MAX_INT8_WEIGHT = 64
"""Without VNNI, oneDNN adds two products in 16 bits. With inputs of up to 255, larger weights could overflow."""
_QUANTIZE_CHUNK_SIZE = 2**19
"""Elements that are quantised at a time while loading, so that the temporaries stay in the cache."""
_NF4_BLOCK_SIZE, _NF4_NESTED_BLOCK_SIZE = 64, 256


class FrozenLinear(Protocol):
    def forward(self, inputs: Tensor) -> Tensor:
        """Return `inputs @ weight.T`."""

    def backward_input(self, grad_output: Tensor) -> Tensor:
        """Return `grad_output @ weight`."""


class DenseLinear:
    """Unquantised weights. With `forward_only`, an x86 CPU holds them in oneDNN's layout."""

    def __init__(self, weight: Tensor, *, forward_only: bool = False) -> None:
        use_packed = forward_only and weight.is_cpu and onednn.supports_onednn()
        self.weight = onednn.pack_weight(weight) if use_packed else weight

    def forward(self, inputs: Tensor) -> Tensor:
        return _multiply(inputs, self.weight)

    def backward_input(self, grad_output: Tensor) -> Tensor:
        return _multiply(grad_output, self.weight.T)


class Int8Linear:
    """int8 products, which an x86 CPU without bfloat16 computes twice as fast as float32 ones.

    Each token and each output has its own scale. A few input channels are outliers that would take all the range, so
    inputs and weights are both rotated by a block Hadamard matrix, which spreads outliers and cancels in the product.
    """

    def __init__(self, weight: Tensor, *, forward_only: bool = False) -> None:
        self._weight = self._pack(weight)
        self._transposed_weight = None if forward_only else self._pack(weight.T)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._multiply(inputs, self._weight)

    def backward_input(self, grad_output: Tensor) -> Tensor:
        assert self._transposed_weight
        return self._multiply(grad_output, self._transposed_weight)

    @staticmethod
    def _pack(weight: Tensor) -> tuple[Tensor, ...]:
        quantized, scales = torch.empty(weight.shape, dtype=torch.int8), torch.empty(len(weight))
        row_count = max(1, _QUANTIZE_CHUNK_SIZE // weight.shape[1])
        for start in range(0, len(weight), row_count):
            rows = slice(start, start + row_count)
            rotated, row_scales = _rotate_rows(weight[rows], _MAX_INT8_WEIGHT)
            quantized[rows], scales[rows] = rotated.div_(row_scales).round_(), row_scales[:, 0]
        return onednn.pack_int8_weight(quantized, scales)

    @staticmethod
    def _multiply(inputs: Tensor, weight: tuple[Tensor, ...]) -> Tensor:
        rotated, scales = _rotate_rows(inputs, 127)
        quantized = rotated.div_(scales).add_(onednn.UINT8_ZERO_POINT + 0.5).to(torch.uint8)
        outputs = onednn.multiply_int8(quantized, weight)
        return outputs.mul_(scales).to(inputs.dtype)


class NF4Linear:
    """Stacked weights in double-quantised NF4, dequantised for every product.

    Each part is quantised alone, as it is when merged. Parts that end on a block boundary are dequantised together.
    """

    def __init__(self, parts: Sequence[Tensor]) -> None:
        is_aligned = all(part.numel() % (_NF4_BLOCK_SIZE * _NF4_NESTED_BLOCK_SIZE) == 0 for part in parts)
        self._stacks = [_NF4Stack(parts)] if is_aligned else [_NF4Stack([part]) for part in parts]

    def dequantize(self) -> Tensor:
        weights = [stack.dequantize() for stack in self._stacks]
        return torch.cat(weights) if len(weights) > 1 else weights[0]

    def forward(self, inputs: Tensor) -> Tensor:
        return _multiply(inputs, self.dequantize())

    def backward_input(self, grad_output: Tensor) -> Tensor:
        return _multiply(grad_output, self.dequantize().T)


class _NF4Stack:
    def __init__(self, parts: Sequence[Tensor]) -> None:
        quantized = [bnb.quantize_4bit(part, quant_type="nf4", compress_statistics=True) for part in parts]
        states = [state for _, state in quantized]
        self._shape, self._dtype = (sum(map(len, parts)), parts[0].shape[1]), parts[0].dtype
        self._packed = torch.cat([packed for packed, _ in quantized])
        self._absmax = torch.cat([state.absmax for state in states])
        self._nested_absmax = torch.cat([state.state2.absmax for state in states])
        self._nested_code = states[0].state2.code
        offsets = [state.offset.expand(len(state.state2.absmax) if len(parts) > 1 else 1) for state in states]
        self._offsets = torch.cat(offsets)[:, None]

    def dequantize(self) -> Tensor:
        operators = torch.ops.bitsandbytes
        absmax = operators.dequantize_blockwise.default(
            self._absmax, self._nested_absmax, self._nested_code, _NF4_NESTED_BLOCK_SIZE, torch.float32
        )
        absmax.view(len(self._offsets), -1).add_(self._offsets)
        return operators.dequantize_4bit.default(self._packed, absmax, _NF4_BLOCK_SIZE, "nf4", self._shape, self._dtype)


def round_to_nf4(weight: Tensor) -> Tensor:
    """Return, on the CPU, the values that `weight` has as NF4. Each device rounds in its own way."""
    return NF4Linear([weight.to(detect_hardware().device)]).dequantize().cpu()


class Int8LinearModule(nn.Linear):
    """An `Int8Linear` that replaces an `nn.Linear` in a transformers model, and that peft can wrap."""

    def __init__(self, linear: nn.Linear, *, forward_only: bool) -> None:
        super().__init__(linear.in_features, linear.out_features, bias=False, device="meta")
        self.frozen = Int8Linear(linear.weight.detach(), forward_only=forward_only)
        # transformers and peft read the weight's dtype and device. NaN exposes any code that reads its values.
        placeholder = linear.weight.new_full((), torch.nan).expand(linear.weight.shape)
        self.weight, self.bias = nn.Parameter(placeholder, requires_grad=False), linear.bias

    def forward(self, input: Tensor) -> Tensor:
        outputs = _FrozenLinearFunction.apply(input.reshape(-1, self.in_features), self.frozen)
        outputs = outputs.view(*input.shape[:-1], self.out_features)
        return outputs if self.bias is None else outputs + self.bias


class _FrozenLinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, linear: FrozenLinear) -> Tensor:
        ctx.linear = linear
        return linear.forward(inputs)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None]:
        return ctx.linear.backward_input(grad_output), None


def _rotate_rows(rows: Tensor, max_value: int) -> tuple[Tensor, Tensor]:
    """Return the rotated rows in float32, and for each the scale that maps `max_value` to its largest magnitude."""
    size = math.gcd(rows.shape[1], _HADAMARD_SIZE)
    rotated = (rows.reshape(-1, size).float() @ build_hadamard_matrix(size)).view(rows.shape)
    magnitudes = torch.maximum(rotated.amax(1, keepdim=True), rotated.amin(1, keepdim=True).neg_())
    return rotated, magnitudes.div_(max_value).clamp_(min=torch.finfo(torch.float32).tiny)


@cache
def build_hadamard_matrix(size: int) -> Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(build_hadamard_matrix(size // 2), torch.tensor([[1, 1], [1, -1]]) / 2**0.5)


def _multiply(inputs: Tensor, weight: Tensor) -> Tensor:
    if weight.is_mkldnn or (weight.is_cpu and weight.dtype == torch.float32 and onednn.supports_onednn()):
        return onednn.multiply_float(inputs, weight)
    return inputs @ weight.T
