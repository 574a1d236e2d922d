"""The loss of a batch, with logits only at labelled positions, and only a chunk of them at a time."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from pit_tui.models.causal_lm import CausalLM, build_attention, build_batches, build_input_tensors
from pit_tui.models.frozen import FrozenLinear
from pit_tui.models.packing import BLOCK_SIZE, TokenBatch
from pit_tui.training.examples import Example, ExampleResult

_LOGIT_CHUNK_ROWS = 192
_MAX_LOG_PERPLEXITY = 30


class Labels(NamedTuple):
    output_indices: Tensor
    """(labels,): the index of the token that predicts each."""
    token_ids: Tensor
    """(labels, alternatives)"""
    probabilities: Tensor
    weights: Tensor
    """(labels, 1): coefficients in the step's loss."""

    def to(self, device: torch.device) -> Labels:
        return Labels(*(tensor.to(device) for tensor in self))


type BatchRunner = Callable[[TokenBatch, Sequence[Example]], Tensor]
"""Returns `compute_label_metrics`' result for a batch of the examples."""


@torch.no_grad()
def evaluate_examples(model: CausalLM, examples: Sequence[Example], max_tokens: int = 512) -> list[ExampleResult]:
    batches = build_batches(model, [example.input_ids for example in examples], max_tokens)
    return collect_results(batches, examples, lambda batch, examples: run_batch(model, batch, examples))


def compute_perplexity(examples: Sequence[Example], results: Sequence[ExampleResult]) -> float:
    total_loss = sum(result.loss * len(example.target) for example, result in zip(examples, results, strict=True))
    return math.exp(min(total_loss / sum(len(example.target) for example in examples), _MAX_LOG_PERPLEXITY))


def collect_results(
    batches: Sequence[TokenBatch], examples: Sequence[Example], run: BatchRunner
) -> list[ExampleResult]:
    """Run every batch before the first result is read, so that a GPU is never left waiting."""
    results = {}
    for batch, metrics in [(batch, run(batch, examples)) for batch in batches]:
        (losses, hits), start = metrics.tolist(), 0
        for index in batch.paths:
            end = start + len(examples[index].target)
            results[index] = ExampleResult(sum(losses[start:end]) / (end - start), tuple(map(bool, hits[start:end])))
            start = end
    return [results[index] for index in range(len(examples))]


def run_batch(
    model: CausalLM, batch: TokenBatch, examples: Sequence[Example], gradient_checkpointing: bool = False
) -> Tensor:
    """A `BatchRunner`. Unless gradients are off, it adds the batch's part of the gradient of the mean loss."""
    token_ids, position_ids = build_input_tensors(batch)
    labels, attention = build_labels(batch, examples).to(model.device), build_attention(position_ids, model.device)
    states = model.compute_hidden_states(token_ids, attention, labels.output_indices, gradient_checkpointing)
    return compute_label_metrics(model.lm_head, states, labels)


def build_labels(batch: TokenBatch, examples: Sequence[Example], multiple: int = BLOCK_SIZE) -> Labels:
    """Return the labels, padded to a `multiple`: each new shape of product costs a CPU time and memory to set up."""
    output_indices: list[int] = []
    weights: list[float] = []
    labels: list[tuple[Sequence[int], Sequence[float]]] = []
    for index, path in batch.paths.items():
        example = examples[index]
        output_indices += path[len(example.prompt) - 1 :]
        weights += [weight / len(examples) for weight in example.compute_loss_weights()]
        labels += example.get_labels()
    padding_count = -len(labels) % multiple
    labels += [([0], [1.0])] * padding_count
    width = max(len(token_ids) for example in examples for token_ids in example.topk_ids or [[0]])
    return Labels(
        torch.tensor(output_indices + [0] * padding_count),
        torch.tensor([[*token_ids, *[0] * (width - len(token_ids))] for token_ids, _ in labels]),
        torch.tensor([[*probabilities, *[0.0] * (width - len(probabilities))] for _, probabilities in labels]),
        torch.tensor(weights + [0.0] * padding_count)[:, None],
    )


def compute_label_metrics(lm_head: FrozenLinear, states: Tensor, labels: Labels) -> Tensor:
    """Return (2, labels): each label's loss, and 1 where it is the top token. Backpropagate if `states` needs it."""
    losses, hits, grad_states = [], [], []
    chunks = (tensor.split(_LOGIT_CHUNK_ROWS) for tensor in (states.detach(), *labels[1:]))
    for chunk, token_ids, probabilities, weights in zip(*chunks, strict=True):
        log_probs = lm_head.forward(chunk)
        torch.log_softmax(log_probs, -1, out=log_probs)  # in bfloat16 they are still finer than the logits
        label_log_probs = log_probs.gather(1, token_ids).float()
        losses.append((torch.xlogy(probabilities, probabilities) - probabilities * label_log_probs).sum(1))
        hits.append(label_log_probs[:, 0] >= log_probs.amax(1))
        if states.requires_grad:
            total = probabilities.sum(1, keepdim=True)
            # On a CPU, `scatter_add_` would copy all logits to float32 and back.
            row_offsets = torch.arange(0, log_probs.numel(), log_probs.shape[1], device=states.device)[:, None]
            negated_labels = (-probabilities / total).to(log_probs.dtype)
            log_probs.exp_().view(-1).index_add_(0, (token_ids + row_offsets).flatten(), negated_labels.flatten())
            grad_states.append(lm_head.backward_input(log_probs) * (weights * total))
    if states.requires_grad:
        states.backward(torch.cat(grad_states).to(states.dtype))
    return torch.stack([torch.cat(losses), torch.cat(hits)])
