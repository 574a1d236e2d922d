"""Attenuating the adapter along the principal directions of each layer's inputs (the recipe's `replay.shield`).

Most of a layer's input lies along a few directions, whatever the text. An update that reads those changes every reply,
and one that reads the others changes only the replies about its own subject.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from pit_tui.models.causal_lm import CausalLM, build_attention, build_input_tensors
from pit_tui.models.lora import LoRAAdapter, count_layer_targets
from pit_tui.models.packing import pack_sequences, pad_sequences

_OVERSAMPLING = 16
_MAX_ATTENUATION = 100


class InputPreconditioner:
    """Scales each of the top `direction_count` singular directions down to the singular value of the last."""

    @torch.no_grad()
    def __init__(self, model: CausalLM, sequences: Sequence[list[int]], direction_count: int) -> None:
        build_batches = pack_sequences if model.supports_packing else pad_sequences
        [batch] = build_batches(sequences, len(sequences) * max(map(len, sequences)))
        token_ids, position_ids = build_input_tensors(batch)
        token_indices = torch.tensor(sorted({index for path in batch.paths.values() for index in path}))
        counts = [
            min(direction_count, len(token_indices) // 4, target.in_features // 4) for target in model.lora_targets
        ]
        period = count_layer_targets(model.lora_targets)
        layer_count, dtype, device = len(counts) // period, model.hardware.dtype, model.device
        self.directions = [
            torch.zeros(layer_count, target.in_features, count, dtype=dtype, device=device)
            for target, count in zip(model.lora_targets[:period], counts, strict=False)
        ]
        """For each target of a layer: (layers, in_features, directions)."""
        self.attenuations = [
            torch.zeros(layer_count, 1, count, dtype=dtype, device=device) for count in counts[:period]
        ]
        """The fraction of each direction that is removed."""

        def decompose_inputs(index: int, inputs: Tensor) -> None:
            if not (count := counts[index]):
                return
            if len(inputs) == token_ids.numel():
                inputs = inputs[token_indices]
            # A few tokens are a thousand times larger than the rest. MPS lacks the QR decomposition.
            inputs = torch.nn.functional.normalize(inputs.to("cpu" if inputs.is_mps else inputs.device, torch.float32))
            _, values, directions = torch.svd_lowrank(inputs, count + _OVERSAMPLING, niter=1)
            values = values[:count].clamp(min=values[0] / _MAX_ATTENUATION)
            layer_index, kind = divmod(index, period)
            self.directions[kind][layer_index] = directions[:, :count]
            self.attenuations[kind][layer_index] = 1 - values[-1] / values

        with model.observe_inputs(decompose_inputs), torch.random.fork_rng():
            torch.manual_seed(0)  # a resumed run must find the same directions
            model.compute_hidden_states(token_ids, build_attention(position_ids, model.device))

    def apply(self, lora_a_stacks: Sequence[Tensor]) -> None:
        """Precondition the result of `LoRAAdapter.get_lora_a_stacks` in place."""
        for lora_a, directions, attenuations in zip(lora_a_stacks, self.directions, self.attenuations, strict=True):
            lora_a -= (lora_a.to(directions.dtype) @ directions).mul_(attenuations) @ directions.mT

    def project_weights(self, adapter: LoRAAdapter) -> None:
        """Precondition a newly initialised adapter."""
        self.apply(adapter.get_lora_a_stacks(adapter.weights))
        adapter.update_working_weights()
