"""Continuous batching: the prompts' common prefix is cached once, and a waiting prompt takes a finished one's row."""

from collections.abc import Iterator, Sequence
from itertools import batched

import torch
from torch import Tensor

from pit_tui.models.allocator import release_memory
from pit_tui.models.causal_lm import CausalLM
from pit_tui.models.kv_cache import DecodeAttention, KVCache, PrefillAttention, PrefixAttention
from pit_tui.models.packing import count_common_prefix, pack_sequences
from pit_tui.models.sampling import Completion, Sampler, StopCondition
lazy from pit_tui.models.transformers_lm import TransformersLM

_MAX_ROWS = {"cpu": 128, "mps": 128, "cuda": 256}
_MAX_CACHE_BYTES = {"cpu": 2**30, "mps": 2**31, "cuda": 2**32}
_PREFILL_TOKENS = {"cpu": 256, "mps": 512, "cuda": 1024}
_MIN_REFILL_FRACTION = 1 / 8
"""A prefill is a pass over all weights, so it waits until this fraction of the rows is free."""


def generate_completions(
    model: CausalLM,
    prompts: Sequence[list[int]],
    *,
    eos_token_id: int,
    max_new_tokens: int,
    temperature: float = 0.0,
    min_p: float = 0.05,
    top_k: int = 0,
    seed: int = 0,
    should_stop: StopCondition | None = None,
) -> Iterator[tuple[int, Completion]]:
    """Yield each prompt's index with its completion, as they finish. See `Sampler` for the options."""
    if not prompts:
        return
    release_memory()
    rng = torch.Generator().manual_seed(seed)
    sampler = Sampler(eos_token_id, max_new_tokens, temperature, min_p, top_k, rng, should_stop)
    if model.supports_packing:
        yield from _generate_continuously(model, prompts, sampler)
        return
    assert isinstance(model, TransformersLM)
    row_count = _count_rows(model, max(map(len, prompts)) + max_new_tokens, model.hardware.dtype)
    for indices in batched(sorted(range(len(prompts)), key=lambda index: len(prompts[index])), row_count):  # noqa: B911
        completions = [Completion(prompt_index=index) for index in indices]
        model.generate_padded([prompts[index] for index in indices], completions, sampler)
        yield from zip(indices, completions, strict=True)


@torch.no_grad()
def _generate_continuously(
    model: CausalLM, prompts: Sequence[list[int]], sampler: Sampler
) -> Iterator[tuple[int, Completion]]:
    prefix_length = min(count_common_prefix(min(prompts), max(prompts)), min(map(len, prompts)) - 1)
    suffixes = [prompt[prefix_length:] for prompt in prompts]
    capacity = max(map(len, suffixes)) + sampler.max_new_tokens
    cache_dtype = torch.bfloat16 if model.weight_format == "int8" else model.hardware.dtype
    cache = KVCache(min(len(prompts), _count_rows(model, capacity, cache_dtype)), capacity, cache_dtype, model.device)
    for chunk in batched(prompts[0][:prefix_length], _PREFILL_TOKENS[model.device.type]):  # noqa: B911
        model.compute_hidden_states(torch.tensor(chunk), PrefixAttention(cache, len(chunk)))

    waiting = sorted(range(len(prompts)), key=suffixes.__getitem__)  # neighbours share the most
    active: list[Completion] = []
    while waiting or active:
        hidden_states = []
        if active:
            token_ids = torch.tensor([completion.token_ids[-1] for completion in active])
            hidden_states.append(model.compute_hidden_states(token_ids, DecodeAttention(cache)))
        free_count = cache.max_rows - len(active)
        if free_count >= cache.max_rows * _MIN_REFILL_FRACTION:
            admitted, waiting = waiting[:free_count], waiting[free_count:]
            for indices, states in _prefill_rows(model, cache, [suffixes[index] for index in admitted]):
                active += [Completion(prompt_index=admitted[index]) for index in indices]
                hidden_states.append(states)
        logits = model.lm_head.forward(torch.cat(hidden_states))
        sampler.extend_completions(active, logits)
        yield from ((completion.prompt_index, completion) for completion in active if completion.is_finished)
        unfinished = [row for row, completion in enumerate(active) if not completion.is_finished]
        active = [active[row] for row in cache.keep_rows(unfinished)]


def _prefill_rows(model: CausalLM, cache: KVCache, suffixes: Sequence[list[int]]) -> Iterator[tuple[list[int], Tensor]]:
    """Add a cache row for each suffix. Yield the indices of the new rows' suffixes, with their last hidden states."""
    for batch in pack_sequences(suffixes, _PREFILL_TOKENS[model.device.type]):
        paths = list(batch.paths.values())
        attention = PrefillAttention(cache, torch.tensor(batch.position_ids, device=model.device), paths)
        last_indices = torch.tensor([path[-1] for path in paths], device=model.device)
        yield list(batch.paths), model.compute_hidden_states(torch.tensor(batch.token_ids), attention, last_indices)


def _count_rows(model: CausalLM, token_count: int, dtype: torch.dtype) -> int:
    """Return how many sequences of `token_count` tokens to generate at once."""
    budget = min(model.hardware.available_bytes // 2, _MAX_CACHE_BYTES[model.device.type])
    row_bytes = model.kv_elements_per_token * dtype.itemsize * token_count
    return max(1, min(_MAX_ROWS[model.device.type], budget // row_bytes))
