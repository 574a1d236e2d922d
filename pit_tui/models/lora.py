"""The LoRA adapter: all that training changes."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_atomically
from pit_tui.models.causal_lm import CausalLM, LoRATarget, LoRAWeights


def get_peft_names(module_name: str) -> tuple[str, str]:
    """Return the names under which peft stores a module's lora_A and lora_B."""
    return f"base_model.model.{module_name}.lora_A.weight", f"base_model.model.{module_name}.lora_B.weight"


def split_chunks(flat: Tensor) -> tuple[Tensor, ...]:
    """Split for work that needs a temporary copy: to fit the cache on a CPU, and for few kernels on a GPU."""
    return flat.split(2**23 if flat.is_cuda else 2**20)


def count_layer_targets(targets: Sequence[LoRATarget]) -> int:
    """Return the period with which the targets' shapes repeat: those of one layer, if all layers are alike."""
    shapes = [(target.in_features, *target.out_features.values()) for target in targets]
    return next(count for count in range(1, len(shapes) + 1) if shapes == shapes[:count] * (len(shapes) // count))


class LoRAAdapter:
    """An update for each of the model's `lora_targets`. All lie in one flat tensor, so the optimizer needs few calls.

    The model computes with `working_weights`, a copy in its own dtype in which lora_A and lora_B are each multiplied by
    `scale`, the square root of alpha / rank. `gradient` is with respect to that copy.
    """

    def __init__(self, model: CausalLM, rank: int, alpha: float, seed: int = 0) -> None:
        self.rank, self.scale, targets = rank, (alpha / rank) ** 0.5, model.lora_targets
        sizes = [sum(self._get_sizes(target)) for target in targets]
        self.weights = torch.zeros(sum(sizes), device=model.device)
        self.working_weights = torch.zeros_like(self.weights, dtype=model.hardware.dtype)
        self.gradient = torch.zeros_like(self.working_weights)
        weights, working_weights, gradients = (
            [self._build_views(*pair) for pair in zip(flat.split(sizes), targets, strict=True)]
            for flat in (self.weights, self.working_weights, self.gradient)
        )
        self.state_dict: dict[str, Tensor] = {}
        """Views of `weights`, with peft's names and shapes."""
        rng = torch.Generator().manual_seed(seed)
        for target, views in zip(targets, weights, strict=True):
            bound = target.in_features**-0.5  # as in peft
            views.lora_a.copy_(torch.empty(views.lora_a.shape).uniform_(-bound, bound, generator=rng))
            for name, lora_a, lora_b in zip(target.out_features, views.lora_a.split(rank), views.lora_b, strict=True):
                self.state_dict |= zip(get_peft_names(name), (lora_a, lora_b.T), strict=True)
        self._layer_targets = targets[: count_layer_targets(targets)]
        model.attach_adapter(working_weights, gradients)
        self.update_working_weights()

    def get_lora_a_stacks(self, flat: Tensor) -> list[Tensor]:
        """Return views of `weights` or `gradient`: for each target of a layer, (layers, rows, in_features)."""
        sizes = [self._get_sizes(target) for target in self._layer_targets]
        segments = flat.view(-1, sum(map(sum, sizes))).split(list(map(sum, sizes)), 1)
        return [
            segment[:, :lora_a_size].unflatten(1, (-1, target.in_features))
            for segment, (lora_a_size, *_), target in zip(segments, sizes, self._layer_targets, strict=True)
        ]

    def update_working_weights(self) -> None:
        for weights, working in zip(split_chunks(self.weights), split_chunks(self.working_weights), strict=True):
            torch.mul(weights, self.scale, out=working)

    def save(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            save_file({name: view.cpu().clone().contiguous() for name, view in self.state_dict.items()}, temporary_path)

    def load(self, path: Path) -> None:
        try:
            tensors = load_file(path)
            for name, view in self.state_dict.items():
                view.copy_(tensors[name])
        except SafetensorError, KeyError:
            raise PitError(f"The adapter {path} is damaged.", "Delete its run's directory, and train again.") from None
        self.update_working_weights()

    def _get_sizes(self, target: LoRATarget) -> list[int]:
        widths = len(target.out_features) * target.in_features, *target.out_features.values()
        return [self.rank * width for width in widths]

    def _build_views(self, segment: Tensor, target: LoRATarget) -> LoRAWeights:
        lora_a, *lora_b = segment.split(self._get_sizes(target))
        return LoRAWeights(lora_a.view(-1, target.in_features), [part.view(self.rank, -1) for part in lora_b])
