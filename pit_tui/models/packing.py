"""Grouping token sequences into batches: packed with shared prefixes, or padded.

A packed batch is a trie, listed depth first. Each token attends only to its ancestors and has its depth as its
position, so every sequence gets the logits that it would get alone, and a common prefix is computed once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

BLOCK_SIZE = 32
"""Packed batches are computed in blocks of this many tokens."""


@dataclass
class TokenBatch:
    token_ids: list[int] = field(default_factory=list)
    position_ids: list[int] = field(default_factory=list)
    """Empty for a padded batch, whose `token_ids` hold one right-padded row for each sequence."""
    paths: dict[int, list[int]] = field(default_factory=dict)
    """From the index of each sequence to the indices of its tokens in `token_ids`."""


def pack_sequences(sequences: Sequence[list[int]], max_tokens: int) -> list[TokenBatch]:
    """Fill batches of up to `max_tokens`. A longer sequence gets a batch of its own."""
    batches: list[TokenBatch] = []
    previous: list[int] = []
    path: list[int] = []
    # In sorted order, a sequence shares more with its predecessor than with any earlier one.
    for index in sorted(range(len(sequences)), key=sequences.__getitem__):
        sequence = sequences[index]
        shared_count = count_common_prefix(previous, sequence)
        if not batches or len(batches[-1].token_ids) + len(sequence) - shared_count > max_tokens:
            batches.append(TokenBatch())
            shared_count = 0
        batch = batches[-1]
        start = len(batch.token_ids)
        path = [*path[:shared_count], *range(start, start + len(sequence) - shared_count)]
        batch.token_ids += sequence[shared_count:]
        batch.position_ids += range(shared_count, len(sequence))
        batch.paths[index] = path
        previous = sequence
    return batches


def pack_evenly(sequences: Sequence[list[int]], max_tokens: int) -> list[TokenBatch]:
    """Return as many batches as `pack_sequences`, but of similar length, since a short last one is inefficient."""
    batches = pack_sequences(sequences, max_tokens)
    if len(batches) <= 1:
        return batches
    mean_length = sum(len(batch.token_ids) for batch in batches) // len(batches)
    even_batches = pack_sequences(sequences, min(max_tokens, mean_length + BLOCK_SIZE))
    return even_batches if len(even_batches) == len(batches) else batches


def pad_sequences(sequences: Sequence[list[int]], max_tokens: int) -> list[TokenBatch]:
    """Fill right-padded batches of up to `max_tokens`, with sequences of similar length together."""
    batches: list[TokenBatch] = []
    width = 0
    for index in sorted(range(len(sequences)), key=lambda index: -len(sequences[index])):
        sequence = sequences[index]
        if not batches or len(batches[-1].token_ids) + width > max_tokens:
            batches.append(TokenBatch())
            width = len(sequence)
        start = len(batches[-1].token_ids)
        batches[-1].token_ids += [*sequence, *[0] * (width - len(sequence))]
        batches[-1].paths[index] = list(range(start, start + len(sequence)))
    return batches


def count_common_prefix(first: Sequence[int], second: Sequence[int]) -> int:
    mismatches = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))
