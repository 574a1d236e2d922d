"""Replaying a micro-batch's forward and backward pass as one CUDA graph, in place of thousands of kernel launches."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from pit_tui.models.attention import DenseTreeAttention
from pit_tui.models.causal_lm import build_input_tensors
from pit_tui.models.fused.decoder import FusedDecoder
from pit_tui.models.packing import TokenBatch
from pit_tui.training.examples import Example
from pit_tui.training.loss import Labels, build_labels, compute_label_metrics

_TOKEN_MULTIPLE = 64
_LABEL_MULTIPLE = 192
_MAX_GRAPHS = 48


@dataclass(frozen=True)
class _CapturedBatch:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    metrics: Tensor


class CudaGraphRunner:
    """Pads batches to a few shapes, and captures a graph for each. The graphs share one memory pool."""

    def __init__(self, model: FusedDecoder) -> None:
        self._model = model
        self._pool, self._stream = torch.cuda.graph_pool_handle(), torch.cuda.Stream()
        self.captured: dict[tuple, _CapturedBatch] = {}
        self._is_warm = False

    def run_batch(self, batch: TokenBatch, examples: Sequence[Example], gradient_checkpointing: bool = False) -> Tensor:
        """As `loss.run_batch`."""
        token_ids, position_ids = build_input_tensors(batch, _TOKEN_MULTIPLE)
        assert position_ids is not None
        inputs = [self._model.embed_tokens(token_ids), position_ids, *build_labels(batch, examples, _LABEL_MULTIPLE)]
        key = gradient_checkpointing, *(tensor.shape for tensor in inputs)
        if key not in self.captured:
            device_inputs = [tensor.to(self._model.device) for tensor in inputs]
            if not self._is_warm:  # libraries create their handles and workspaces on a stream's first use
                self._is_warm = True
                self._stream.wait_stream(torch.cuda.current_stream())
                with torch.cuda.stream(self._stream):
                    metrics = self._compute_metrics(device_inputs, gradient_checkpointing)
                torch.cuda.synchronize()
                return metrics
            if len(self.captured) == _MAX_GRAPHS:
                del self.captured[next(iter(self.captured))]
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, self._stream):
                metrics = self._compute_metrics(device_inputs, gradient_checkpointing)
            self.captured[key] = _CapturedBatch(graph, device_inputs, metrics)
        captured = self.captured[key]
        for static_input, tensor in zip(captured.inputs, inputs, strict=True):
            static_input.copy_(tensor)
        captured.graph.replay()
        return captured.metrics.clone()  # the next replay of any graph may overwrite it

    def _compute_metrics(self, inputs: Sequence[Tensor], gradient_checkpointing: bool) -> Tensor:
        embeddings, position_ids, labels = inputs[0], inputs[1], Labels(*inputs[2:])
        attention = DenseTreeAttention(position_ids)
        states = self._model.run_layers(embeddings, attention, labels.output_indices, gradient_checkpointing)
        return compute_label_metrics(self._model.lm_head, states, labels)
