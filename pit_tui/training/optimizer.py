"""The paper's AdamW, over chunks of the adapter, so that the whole gradient is never held in float32."""

import math

import torch
from torch.optim.adamw import adamw

from pit_tui.common.errors import PitError
from pit_tui.models.lora import LoRAAdapter, split_chunks
from pit_tui.training.preconditioner import InputPreconditioner

BETAS = 0.9, 0.95
MAX_GRAD_NORM = 1.0


class AdamW:
    """A preconditioner is applied to the gradient and then to the update, which is Adam on preconditioned inputs."""

    def __init__(self, adapter: LoRAAdapter, preconditioner: InputPreconditioner | None = None) -> None:
        self.adapter, self.preconditioner = adapter, preconditioner
        self.state = {name: torch.zeros_like(adapter.weights) for name in ("exp_avg", "exp_avg_sq")}
        self.state["step"] = adapter.weights.new_zeros(())

    def check_finite(self, name: str, value: float, learning_rate: float) -> None:
        if not math.isfinite(value):
            raise PitError(
                f"Training diverged: {name} is {value} at step {int(self.state['step']) + 1}.",
                f"Lower the recipe's phases.learning_rate (now {learning_rate:g}).",
            )

    def step(self, learning_rate: float, weight_decay: float) -> None:
        """Apply the adapter's gradient, clipped to `MAX_GRAD_NORM`. The gradient is overwritten."""
        adapter, state = self.adapter, self.state
        self._precondition_gradient()
        gradients = split_chunks(adapter.gradient)
        squares = torch.stack([chunk.dot(chunk) for chunk in map(torch.Tensor.float, gradients)])
        grad_norm = (squares.sum().sqrt() * adapter.scale).item()
        self.check_finite("the gradient norm", grad_norm, learning_rate)
        gradient_scale = adapter.scale / max(1, grad_norm / MAX_GRAD_NORM)
        chunks = map(split_chunks, (adapter.weights, state["exp_avg"], state["exp_avg_sq"]))
        for gradient, weights, exp_avg, exp_avg_sq in zip(gradients, *chunks, strict=True):
            weights *= 1 - learning_rate * weight_decay
            adamw(
                [update := torch.zeros_like(weights) if self.preconditioner else weights],
                [gradient.float().mul_(gradient_scale)],
                [exp_avg],
                [exp_avg_sq],
                [],
                [state["step"].clone()],  # every call increments it
                fused=True,
                amsgrad=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                lr=learning_rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
            if self.preconditioner:
                gradient.copy_(update)
        if self.preconditioner:
            self._precondition_gradient()
            for weights, update in zip(split_chunks(adapter.weights), gradients, strict=True):
                weights += update
        state["step"] += 1
        adapter.update_working_weights()

    def _precondition_gradient(self) -> None:
        if self.preconditioner:
            self.preconditioner.apply(self.adapter.get_lora_a_stacks(self.adapter.gradient))
