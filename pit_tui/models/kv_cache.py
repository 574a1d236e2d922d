"""Keys and values for batched generation: one copy of the prompts' common prefix, and a row for each sequence."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pit_tui.models.attention import DenseTreeAttention, build_attention_bias, split_heads


class KVCache:
    """Active sequences fill the first rows. Each layer's storage is allocated on its first use."""

    def __init__(self, max_rows: int, capacity: int, dtype: torch.dtype, device: torch.device) -> None:
        self.max_rows, self.capacity, self.dtype, self.device = max_rows, capacity, dtype, device
        self.prefix_length = 0
        self.prefix: dict[int, Tensor] = {}
        """By layer: (2, num_kv_heads, prefix_length, head_dim)."""
        self.layers: dict[int, Tensor] = {}
        """By layer: (2, max_rows, num_kv_heads, capacity, head_dim)."""
        self.lengths: list[int] = []
        """For each active row, its token count after the prefix."""

    def write(self, layer_index: int, rows: Tensor, slots: Tensor, keys_and_values: Tensor) -> Tensor:
        """Store (tokens, 2, num_kv_heads, head_dim) at those rows and slots, and return the layer's storage."""
        if layer_index not in self.layers:
            shape = 2, self.max_rows, keys_and_values.shape[2], self.capacity, keys_and_values.shape[3]
            self.layers[layer_index] = torch.zeros(shape, dtype=self.dtype, device=self.device)
        self.layers[layer_index][:, rows, :, slots] = keys_and_values.to(self.dtype)
        return self.layers[layer_index]

    def keep_rows(self, rows: Sequence[int]) -> list[int]:
        """Drop all other rows by moving the last ones into the gaps. Return each new row's former index."""
        gaps = sorted(set(range(len(rows))) - set(rows))
        moved = [row for row in rows if row >= len(rows)]
        if gaps:
            targets, sources = (torch.tensor(indices, device=self.device) for indices in (gaps, moved))
            for layer in self.layers.values():
                layer[:, targets] = layer[:, sources]
        replacements = dict(zip(gaps, moved, strict=True))
        order = [replacements.get(row, row) for row in range(len(rows))]
        self.lengths = [self.lengths[row] for row in order]
        return order


class PrefixAttention(DenseTreeAttention):
    """Attends over `token_count` further tokens of the common prefix, and appends them to it."""

    def __init__(self, cache: KVCache, token_count: int) -> None:
        super().__init__(torch.arange(token_count, device=cache.device), cache.prefix_length)
        self._cache = cache
        cache.prefix_length += token_count

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        query, keys_and_values = _split_query(heads, num_kv_heads)
        key, value = self._cache.prefix[layer_index] = _prepend_prefix(self._cache, layer_index, keys_and_values)
        return self.attend(query, key, value, sliding_window)


class PrefillAttention(DenseTreeAttention):
    """Attends over a packed batch that follows the common prefix, and adds a row for each of its `paths`."""

    def __init__(self, cache: KVCache, position_ids: Tensor, paths: Sequence[list[int]]) -> None:
        super().__init__(position_ids, cache.prefix_length)
        self._cache = cache
        entries = [
            (row, slot, token_index)
            for row, path in enumerate(paths, len(cache.lengths))
            for slot, token_index in enumerate(path)
        ]
        self._rows, self._slots, self._token_indices = torch.tensor(entries, device=cache.device).T
        cache.lengths += map(len, paths)

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        query, keys_and_values = _split_query(heads, num_kv_heads)
        self._cache.write(layer_index, self._rows, self._slots, keys_and_values[self._token_indices])
        key, value = _prepend_prefix(self._cache, layer_index, keys_and_values)
        return self.attend(query, key, value, sliding_window)


class DecodeAttention:
    """Attends from one new token of each active row, and appends it to that row."""

    def __init__(self, cache: KVCache) -> None:
        self._cache, self._slots = cache, torch.tensor(cache.lengths, device=cache.device)
        self._rows = torch.arange(len(cache.lengths), device=cache.device)
        self.position_ids = self._slots + cache.prefix_length
        cache.lengths = [length + 1 for length in cache.lengths]
        self._slot_count = max(cache.lengths)
        self._biases: dict[int | None, Tensor] = {}

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        query, keys_and_values = _split_query(heads, num_kv_heads)
        storage = self._cache.write(layer_index, self._rows, self._slots, keys_and_values)
        key, value = storage[:, : len(query), :, : self._slot_count].to(query.dtype)
        query, prefix_length = query.unflatten(1, (num_kv_heads, -1)), self._cache.prefix_length
        if sliding_window not in self._biases:
            key_positions = torch.arange(prefix_length + self._slot_count, device=query.device)
            distances = self.position_ids[:, None] - key_positions
            mask = (distances < 0) | (distances >= (sliding_window or len(key_positions)))
            self._biases[sliding_window] = build_attention_bias(mask, query.dtype)[:, None, None]
        scores = query @ key.mT
        if not prefix_length:
            return (scores.add_(self._biases[sliding_window]).softmax(-1) @ value).flatten(1)
        prefix_key, prefix_value = self._cache.prefix[layer_index]
        scores = torch.cat([_multiply_shared(query, prefix_key.mT), scores], -1)
        probabilities = scores.add_(self._biases[sliding_window]).softmax(-1)
        outputs = probabilities[..., prefix_length:] @ value
        return outputs.add_(_multiply_shared(probabilities[..., :prefix_length], prefix_value)).flatten(1)


def _split_query(heads: Tensor, num_kv_heads: int) -> tuple[Tensor, Tensor]:
    """Return the queries, and (tokens, 2, num_kv_heads, head_dim)."""
    query = split_heads(heads, num_kv_heads)[0]
    return query, heads[:, query.shape[1] :].unflatten(1, (2, num_kv_heads))


def _prepend_prefix(cache: KVCache, layer_index: int, keys_and_values: Tensor) -> Tensor:
    prefix = [cache.prefix[layer_index]] if layer_index in cache.prefix else []
    return torch.cat([*prefix, keys_and_values.movedim(0, 2)], 2)


def _multiply_shared(rows: Tensor, shared: Tensor) -> Tensor:
    """Multiply (rows, num_kv_heads, group, n) by (num_kv_heads, n, m) without copying `shared` for each row."""
    return (rows.transpose(0, 1).flatten(1, 2) @ shared).unflatten(1, (len(rows), -1)).transpose(0, 1)
