"""The parts of a decoder layer, each with a hand-written backward pass.

Under autograd they would take twice the passes over memory, and save twice the tensors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function
from torch.nn.functional import gelu, silu

from pit_tui.models.causal_lm import LoRATarget, LoRAWeights
from pit_tui.models.frozen import FrozenLinear


@dataclass
class LoRALinear:
    """Linear layers that read the same input, stacked so that one product serves them all."""

    base: FrozenLinear
    target: LoRATarget
    bias: Tensor | None = None
    weights: LoRAWeights | None = None
    gradient: LoRAWeights | None = None
    input_observer: Callable[[Tensor], None] | None = None

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor | None]:
        """Return the outputs, and the low-rank activations `inputs @ lora_a.T`."""
        if self.input_observer:
            self.input_observer(inputs)
        outputs = self.base.forward(inputs)
        if self.bias is not None:
            outputs += self.bias
        if not self.weights:
            return outputs, None
        low_rank, lora_b = inputs @ self.weights.lora_a.T, self.weights.lora_b
        for output, part, weight in zip(self._split(outputs), low_rank.chunk(len(lora_b), 1), lora_b, strict=True):
            output.addmm_(part, weight)
        return outputs, low_rank

    def backward(self, grad_output: Tensor, inputs: Tensor, low_rank: Tensor) -> Tensor:
        """Accumulate the adapter's gradient, and return that of the inputs."""
        assert self.weights and self.gradient
        grad_parts, grad_low_rank = self._split(grad_output), torch.empty_like(low_rank)
        low_rank_parts = (tensor.chunk(len(grad_parts), 1) for tensor in (low_rank, grad_low_rank))
        for grad_part, lora_b, grad_lora_b, part, grad_low_rank_part in zip(
            grad_parts, self.weights.lora_b, self.gradient.lora_b, *low_rank_parts, strict=True
        ):
            grad_lora_b.addmm_(part.T, grad_part)
            torch.mm(grad_part, lora_b.T, out=grad_low_rank_part)
        self.gradient.lora_a.addmm_(grad_low_rank.T, inputs)
        return self.base.backward_input(grad_output).addmm_(grad_low_rank, self.weights.lora_a)

    def _split(self, outputs: Tensor) -> tuple[Tensor, ...]:
        return outputs.split(list(self.target.out_features.values()), 1)


class RMSNorm:
    def __init__(self, weight: Tensor, eps: float) -> None:
        self.weight, self._eps = weight, torch.full((1,), eps, device=weight.device)

    def normalize(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Return the normalised inputs before `weight` is applied, and their reciprocal RMS."""
        norms = torch.linalg.vector_norm(inputs, dim=-1, keepdim=True)  # it sums in float32
        inverse_rms = self._eps.addcmul(norms, norms, value=1 / inputs.shape[-1]).rsqrt_().to(inputs.dtype)
        return inputs * inverse_rms, inverse_rms

    def backward(self, grad_output: Tensor, normalized: Tensor, inverse_rms: Tensor) -> Tensor:
        gradient = grad_output * self.weight
        projection = (gradient * normalized).sum(-1, keepdim=True)
        return gradient.addcmul_(normalized, projection, value=-1 / normalized.shape[-1]).mul_(inverse_rms)


class ApplyRMSNorm(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, norm: RMSNorm) -> Tensor:
        normalized, inverse_rms = norm.normalize(inputs)
        ctx.norm = norm
        ctx.save_for_backward(normalized, inverse_rms)
        return normalized * norm.weight

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None]:
        return ctx.norm.backward(grad_output, *ctx.saved_tensors), None


class ApplyLinear(Function):
    """A `LoRALinear`, after an `RMSNorm` if one is given."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, linear: LoRALinear, norm: RMSNorm | None) -> Tensor:
        inputs, inverse_rms = norm.normalize(inputs) if norm else (inputs, None)
        outputs, low_rank = linear.forward(inputs * norm.weight if norm else inputs)
        ctx.layers = linear, norm
        ctx.save_for_backward(inputs, inverse_rms, low_rank)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        (linear, norm), (inputs, inverse_rms, low_rank) = ctx.layers, ctx.saved_tensors
        gradient = linear.backward(grad_output.contiguous(), inputs * norm.weight if norm else inputs, low_rank)
        return norm.backward(gradient, inputs, inverse_rms) if norm else gradient, None, None


class ApplyGatedLinear(Function):
    """A `LoRALinear` of `activation(gate) * up`, where gate and up are the two halves of the input."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, linear: LoRALinear, use_gelu: bool) -> Tensor:
        gate, up = inputs.chunk(2, 1)
        outputs, low_rank = linear.forward(_apply_activation(gate, use_gelu).mul_(up))
        ctx.settings = linear, use_gelu
        ctx.save_for_backward(inputs, low_rank)
        return outputs

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        (linear, use_gelu), (inputs, low_rank) = ctx.settings, ctx.saved_tensors
        grad_inputs = torch.empty_like(inputs)
        (gate, up), (grad_gate, grad_up) = inputs.chunk(2, 1), grad_inputs.chunk(2, 1)
        activated = _apply_activation(gate, use_gelu)
        gradient = linear.backward(grad_output.contiguous(), activated * up, low_rank)
        torch.mul(gradient, activated, out=grad_up)
        if use_gelu:
            grad_gate.copy_(torch.ops.aten.gelu_backward(gradient.mul_(up), gate.contiguous(), approximate="tanh"))
        else:
            torch.ops.aten.silu_backward(gradient.mul_(up), gate, grad_input=grad_gate)
        return grad_inputs, None, None


class ApplyRoPE(Function):
    """Rotary position embeddings. `sin` has its first half negated."""

    @staticmethod
    def forward(ctx: Any, heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        ctx.angles = cos, sin
        return heads.roll(heads.shape[-1] // 2, -1).mul_(sin).addcmul_(heads, cos)

    @staticmethod
    def backward(ctx: Any, grad_output: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = ctx.angles
        rolled = grad_output.roll(grad_output.shape[-1] // 2, -1)
        return (grad_output * cos).addcmul_(rolled, sin, value=-1), None, None


def _apply_activation(gate: Tensor, use_gelu: bool) -> Tensor:
    return gelu(gate.contiguous(), approximate="tanh") if use_gelu else silu(gate)
