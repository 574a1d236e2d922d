"""What training and generation need from a back end."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
lazy from transformers import PreTrainedConfig

from pit_tui.models.attention import Attention, build_tree_attention
from pit_tui.models.frozen import FrozenLinear
from pit_tui.models.hardware import Hardware
from pit_tui.models.packing import BLOCK_SIZE, TokenBatch, pack_evenly, pad_sequences
from pit_tui.models.precision import WeightFormat


@dataclass(frozen=True)
class LoRATarget:
    """Linear layers that read the same input, such as q_proj, k_proj and v_proj."""

    in_features: int
    out_features: dict[str, int]
    """By module name."""


@dataclass(frozen=True)
class LoRAWeights:
    """The low-rank update of a `LoRATarget`, or its gradient."""

    lora_a: Tensor
    """(modules * rank, in_features)"""
    lora_b: list[Tensor]
    """For each module, (rank, out_features): the transpose of peft's layout."""


type InputObserver = Callable[[int, Tensor], None]
"""Called with the index of a `LoRATarget` and its input, of shape (tokens, in_features)."""


class CausalLM(Protocol):
    config: PreTrainedConfig
    hardware: Hardware
    device: torch.device
    weight_format: WeightFormat
    lora_targets: list[LoRATarget]
    lm_head: FrozenLinear
    """From hidden states to logits. `backward_input` refers to the latest `forward`."""
    supports_packing: bool
    """Whether tokens interact only through an `Attention`. Convolutions and recurrent layers need padded batches."""
    activation_bytes_per_token: int
    """About how much a backward pass keeps without gradient checkpointing."""
    kv_elements_per_token: int

    def attach_adapter(self, weights: Sequence[LoRAWeights], gradients: Sequence[LoRAWeights]) -> None:
        """Add `lora_a` and `lora_b`, unscaled, to each target. Backward passes accumulate into `gradients`."""

    def observe_inputs(self, observer: InputObserver) -> AbstractContextManager[None]: ...

    def compute_hidden_states(
        self,
        token_ids: Tensor,
        attention: Attention | None,
        output_indices: Tensor | None = None,
        gradient_checkpointing: bool = False,
    ) -> Tensor:
        """Return the input of `lm_head` at `output_indices` of the flattened tokens, or at all of them.

        `token_ids` is (tokens,) with `attention`, or (rows, tokens) and right-padded without.
        """


def build_batches(model: CausalLM, sequences: Sequence[list[int]], max_tokens: int) -> list[TokenBatch]:
    return (pack_evenly if model.supports_packing else pad_sequences)(sequences, max_tokens)


def build_input_tensors(batch: TokenBatch, multiple: int = BLOCK_SIZE) -> tuple[Tensor, Tensor | None]:
    """Return token ids and position ids on the CPU. A packed batch is filled to a `multiple` with isolated tokens."""
    if not batch.position_ids:
        return torch.tensor(batch.token_ids).view(len(batch.paths), -1), None
    padding = [0] * (-len(batch.token_ids) % multiple)
    return torch.tensor(batch.token_ids + padding), torch.tensor(batch.position_ids + padding)


def build_attention(position_ids: Tensor | None, device: torch.device) -> Attention | None:
    return None if position_ids is None else build_tree_attention(position_ids.to(device))
