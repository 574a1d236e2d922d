"""Attention over a packed batch. Both back ends call these in place of transformers' own attention functions."""

from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import embedding_bag, scaled_dot_product_attention

from pit_tui.models.packing import BLOCK_SIZE


class Attention(Protocol):
    @property
    def position_ids(self) -> Tensor: ...

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        """`heads` is (tokens, heads, head_dim): scaled queries, then `num_kv_heads` keys and as many values.

        Return (tokens, query heads * head_dim).
        """


def build_attention_bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    """Return an additive bias: -inf where `mask` is True, 0 elsewhere."""
    return torch.zeros_like(mask, dtype=dtype).masked_fill_(mask, -torch.inf)


def build_tree_mask(position_ids: Tensor) -> Tensor:
    """Return (queries, keys): True where the key is neither the query nor one of its ancestors.

    In depth-first order, a token's subtree ends at the next token that is no deeper than it.
    """
    indices = torch.arange(len(position_ids), device=position_ids.device)
    is_outside = (position_ids[:, None] <= position_ids) & (indices[:, None] > indices)
    subtree_ends = torch.where(is_outside, indices[:, None], len(indices)).amin(0)
    return (indices[:, None] < indices) | (indices[:, None] >= subtree_ends)


def compute_attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor) -> Tensor:
    """Queries are already scaled. On a CPU in bfloat16, plain products are several times faster than torch's SDPA."""
    if query.is_cuda:
        with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):  # cuDNN builds a plan for each shape
            return scaled_dot_product_attention(query, key, value, bias, scale=1.0)
    return (query @ key.mT).add_(bias).softmax(-1) @ value


def split_heads(heads: Tensor, num_kv_heads: int) -> tuple[Tensor, ...]:
    """Return the queries, keys and values of `heads`."""
    return heads.split([heads.shape[1] - 2 * num_kv_heads, num_kv_heads, num_kv_heads], 1)


def build_tree_attention(position_ids: Tensor) -> Attention:
    return DenseTreeAttention(position_ids) if position_ids.is_cuda else BlockTreeAttention(position_ids)


class DenseTreeAttention:
    """One masked attention over the whole batch: few kernels, and shapes that depend only on the token count."""

    def __init__(self, position_ids: Tensor, prefix_length: int = 0) -> None:
        """The keys may begin with `prefix_length` tokens that precede every sequence."""
        self.position_ids = position_ids + prefix_length
        self._key_positions = torch.cat([torch.arange(prefix_length, device=position_ids.device), self.position_ids])
        self._mask = torch.nn.functional.pad(build_tree_mask(position_ids), (prefix_length, 0))
        self._biases: dict[tuple[int | None, int], Tensor] = {}

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        query, key, value = split_heads(heads, num_kv_heads)
        return self.attend(query, key.transpose(0, 1), value.transpose(0, 1), sliding_window)

    def attend(self, query: Tensor, key: Tensor, value: Tensor, sliding_window: int | None) -> Tensor:
        """`query` is (tokens, heads, head_dim); `key` and `value` are (num_kv_heads, keys, head_dim)."""
        token_count, num_heads, head_dim = query.shape
        group_size = num_heads // len(key)
        if (sliding_window, group_size) not in self._biases:
            mask = self._mask
            if sliding_window:
                mask = mask | (self.position_ids[:, None] - self._key_positions >= sliding_window)
            bias = build_attention_bias(mask, query.dtype)[:, None].expand(-1, group_size, -1)
            self._biases[sliding_window, group_size] = bias.flatten(0, 1)
        # The queries that share a key head are folded into the token dimension, so that keys are not repeated.
        query = query.unflatten(1, (len(key), -1)).transpose(0, 1).reshape(1, len(key), -1, head_dim)
        outputs = compute_attention(query, key[None], value[None], self._biases[sliding_window, group_size])
        return outputs[0].unflatten(1, (token_count, -1)).transpose(0, 1).flatten(1)


class BlockTreeAttention:
    """A block of consecutive tokens attends only to itself and to the ancestors of its first token, so the cost is
    linear in the token count. That count must be a multiple of `BLOCK_SIZE`.
    """

    def __init__(self, position_ids: Tensor) -> None:
        self.position_ids = position_ids
        mask = build_tree_mask(position_ids).view(-1, BLOCK_SIZE, len(position_ids))
        is_needed = ~mask.all(1)
        key_count = -(-int(is_needed.sum(1).max()) // BLOCK_SIZE) * BLOCK_SIZE
        self._key_indices = is_needed.byte().argsort(dim=1, descending=True, stable=True)[:, :key_count]
        """(blocks, keys)"""
        self._mask = mask.gather(2, self._key_indices[:, None].expand(-1, BLOCK_SIZE, -1))
        self._biases: dict[tuple[int | None, int], Tensor] = {}
        self._layouts: dict[tuple[int, int], tuple[list[Tensor], Tensor, Tensor]] = {}

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        (token_count, head_count, head_dim), block_count = heads.shape, len(self._key_indices)
        group_size = head_count // num_kv_heads - 2
        if (sliding_window, group_size) not in self._biases:
            mask = self._mask
            if sliding_window:
                distances = self.position_ids.view(-1, BLOCK_SIZE, 1) - self.position_ids[self._key_indices][:, None]
                mask = mask | (distances >= sliding_window)
            bias = build_attention_bias(mask, heads.dtype).repeat_interleave(group_size, 1)
            self._biases[sliding_window, group_size] = bias
        if (head_count, num_kv_heads) not in self._layouts:
            self._layouts[head_count, num_kv_heads] = self._build_layout(head_count, num_kv_heads)
        parts = _GatherRows.apply(heads.reshape(-1, head_dim), *self._layouts[head_count, num_kv_heads])
        query, key, value = (part.view(num_kv_heads, block_count, -1, head_dim) for part in parts)
        outputs = compute_attention(query, key, value, self._biases[sliding_window, group_size])
        return outputs.view(num_kv_heads, token_count, -1).transpose(0, 1).flatten(1)

    def _build_layout(self, head_count: int, num_kv_heads: int) -> tuple[list[Tensor], Tensor, Tensor]:
        """Return `_GatherRows`' arguments for queries, keys and values, each by key head and then by block."""
        rows = torch.arange(len(self.position_ids) * head_count, device=self.position_ids.device).view(-1, head_count)
        query, key, value = split_heads(rows, num_kv_heads)
        grouped_query = query.unflatten(1, (num_kv_heads, -1)).transpose(0, 1)
        indices = [
            part.flatten() for part in (grouped_query, key.T[:, self._key_indices], value.T[:, self._key_indices])
        ]
        sources, copy_indices = torch.cat(indices).sort(stable=True)
        return indices, copy_indices, torch.searchsorted(sources, rows.flatten())


class _GatherRows(torch.autograd.Function):
    """Select rows, some of them repeatedly. Summing their gradients as bags is far faster than scattering them."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, indices: list[Tensor], copy_indices: Tensor, offsets: Tensor) -> tuple:
        ctx.bags = copy_indices, offsets
        return tuple(rows.index_select(0, index) for index in indices)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor, None, None, None]:
        copy_indices, offsets = ctx.bags
        return embedding_bag(copy_indices, torch.cat(grad_outputs), offsets, mode="sum"), None, None, None
