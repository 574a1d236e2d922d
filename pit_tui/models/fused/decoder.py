"""The fused back end: a decoder over packed tokens, with no batch dimension."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint
lazy from transformers import PreTrainedConfig

from pit_tui.models.attention import Attention
from pit_tui.models.causal_lm import InputObserver, LoRATarget, LoRAWeights
from pit_tui.models.frozen import DenseLinear, FrozenLinear, Int8Linear, NF4Linear
from pit_tui.models.fused.config import compute_inverse_frequencies, get_head_dim, get_layer_configs, is_gemma
from pit_tui.models.fused.layers import ApplyGatedLinear, ApplyLinear, ApplyRMSNorm, ApplyRoPE, LoRALinear, RMSNorm
from pit_tui.models.hardware import Hardware
from pit_tui.models.precision import WeightFormat
from pit_tui.models.weights import StoredWeights

type RotaryTables = dict[str | None, tuple[Tensor, Tensor]]

_STACKED_PROJECTIONS = (("self_attn", "q", "k", "v"), ("self_attn", "o"), ("mlp", "gate", "up"), ("mlp", "down"))
_MAX_DEQUANTIZED_FRACTION = 0.5
"""NF4 weights are dequantised once, instead of for every product, if they then fill at most this much free memory."""


class FusedDecoder:
    """A `CausalLM` for the configs that `is_supported_config` accepts."""

    supports_packing = True

    def __init__(
        self,
        config: PreTrainedConfig,
        weights: StoredWeights,
        hardware: Hardware,
        weight_format: WeightFormat,
        *,
        trainable: bool,
    ) -> None:
        self.config, self.hardware, self.weight_format = config, hardware, weight_format
        self.device, self._dtype, self._trainable = torch.device(hardware.device), hardware.dtype, trainable
        self._is_gemma, self._head_dim = is_gemma(config), get_head_dim(config)
        self._layer_configs = get_layer_configs(config)
        dense_bytes = weights.parameter_count * self._dtype.itemsize
        self._keeps_nf4 = dense_bytes > hardware.available_bytes * _MAX_DEQUANTIZED_FRACTION
        self.layers = [
            [
                self._load_linear(weights, [f"model.layers.{index}.{block}.{name}_proj" for name in names])
                for block, *names in _STACKED_PROJECTIONS
            ]
            for index in range(config.num_hidden_layers)
        ]
        self.linears = [linear for layer in self.layers for linear in layer]
        self.lora_targets = [linear.target for linear in self.linears]
        self._head_counts = [config.num_attention_heads, config.num_key_value_heads, config.num_key_value_heads]
        self._norms = self._load_norms(weights)
        self._load_embeddings(weights)

        # One rotation serves all heads: it also scales the queries, and rotates the values by zero.
        query_scale = getattr(config, "query_pre_attn_scalar", self._head_dim) ** -0.5
        by_head = self._repeat_by_head(*torch.tensor([[query_scale, 1], [1, 1], [1, 0]], device=self.device))
        self._head_scales, is_rotated = by_head.split(1, 1)
        self._inverse_frequencies = {
            rope_key: is_rotated * compute_inverse_frequencies(config, rope_key).to(is_rotated)
            for rope_key in {layer.rope_key for layer in self._layer_configs}
        }
        feature_count = sum(target.in_features + sum(target.out_features.values()) for target in self.lora_targets)
        self.activation_bytes_per_token = feature_count * self._dtype.itemsize
        self.kv_elements_per_token = 2 * config.num_key_value_heads * self._head_dim * len(self.layers)

    def attach_adapter(self, weights: Sequence[LoRAWeights], gradients: Sequence[LoRAWeights]) -> None:
        for linear, linear_weights, gradient in zip(self.linears, weights, gradients, strict=True):
            linear.weights, linear.gradient = linear_weights, gradient

    @contextmanager
    def observe_inputs(self, observer: InputObserver) -> Iterator[None]:
        for index, linear in enumerate(self.linears):
            linear.input_observer = partial(observer, index)
        try:
            yield
        finally:
            for linear in self.linears:
                linear.input_observer = None

    def compute_hidden_states(
        self,
        token_ids: Tensor,
        attention: Attention | None,
        output_indices: Tensor | None = None,
        gradient_checkpointing: bool = False,
    ) -> Tensor:
        assert attention
        return self.run_layers(self.embed_tokens(token_ids), attention, output_indices, gradient_checkpointing)

    def embed_tokens(self, token_ids: Tensor) -> Tensor:
        states = self._embeddings[token_ids.to(self._embeddings.device)].to(self.device, self._dtype)
        return states * torch.tensor(states.shape[1] ** 0.5, dtype=self._dtype) if self._is_gemma else states

    def run_layers(
        self, states: Tensor, attention: Attention, output_indices: Tensor | None, gradient_checkpointing: bool
    ) -> Tensor:
        """Compute the final hidden states from the embeddings, with no transfer between host and device."""
        states = states.detach().requires_grad_(torch.is_grad_enabled())
        tables: RotaryTables = {}
        for rope_key, frequencies in self._inverse_frequencies.items():
            angles = attention.position_ids[:, None, None] * frequencies
            cos, sin = ((table * self._head_scales).to(self._dtype) for table in (angles.cos(), angles.sin()))
            tables[rope_key] = torch.cat([cos, cos], -1), torch.cat([-sin, sin], -1)
        for index in range(len(self.layers)):
            arguments = index, states, attention, tables, output_indices if index == len(self.layers) - 1 else None
            if gradient_checkpointing:
                states = checkpoint(self._run_layer, *arguments, use_reentrant=False, preserve_rng_state=False)
            else:
                states = self._run_layer(*arguments)
        return self._apply_norm("model.norm", states)

    def _run_layer(
        self, index: int, states: Tensor, attention: Attention, tables: RotaryTables, output_indices: Tensor | None
    ) -> Tensor:
        name, layer_config = f"model.layers.{index}", self._layer_configs[index]
        qkv_proj, o_proj, gate_up_proj, down_proj = self.layers[index]
        heads = ApplyLinear.apply(states, qkv_proj, self._norms[f"{name}.input_layernorm"])
        heads = heads.unflatten(1, (-1, self._head_dim))
        if qk_norm := self._norms.get(f"{name}.self_attn.qk_norm"):
            queries_and_keys, values = heads.split(len(qk_norm.weight), 1)
            heads = torch.cat([ApplyRMSNorm.apply(queries_and_keys, qk_norm), values], 1)
        heads = ApplyRoPE.apply(heads, *tables[layer_config.rope_key])
        attended = attention(index, layer_config.sliding_window, heads, self._head_counts[1])
        if output_indices is not None:
            states, attended = states.index_select(0, output_indices), attended.index_select(0, output_indices)
        update, norm = ApplyLinear.apply(attended, o_proj, None), self._norms[f"{name}.post_attention_layernorm"]
        if self._is_gemma:
            update, norm = ApplyRMSNorm.apply(update, norm), self._norms[f"{name}.pre_feedforward_layernorm"]
        states = states + update
        update = ApplyGatedLinear.apply(ApplyLinear.apply(states, gate_up_proj, norm), down_proj, self._is_gemma)
        return states + self._apply_norm(f"{name}.post_feedforward_layernorm", update)

    def _apply_norm(self, name: str, states: Tensor) -> Tensor:
        """Apply the norm `name`, if this family has it."""
        return ApplyRMSNorm.apply(states, self._norms[name]) if name in self._norms else states

    def _read(self, weights: StoredWeights, name: str) -> Tensor:
        return weights.read_tensor(name).to(self.device, self._dtype)

    def _repeat_by_head(self, *rows: Tensor) -> Tensor:
        """Stack a row for each query head, key head and value head, as far as `rows` go."""
        return torch.cat([row.expand(count, -1) for row, count in zip(rows, self._head_counts, strict=False)])

    def _load_norms(self, weights: StoredWeights) -> dict[str, RMSNorm]:
        """A layer's q_norm and k_norm become one qk_norm, with a row of weights for each head."""
        norm_weights = {
            name.removesuffix(".weight"): self._read(weights, name) + (1 if self._is_gemma else 0)
            for name in weights.shapes
            if name.endswith("norm.weight")
        }
        for block in [name.removesuffix(".q_norm") for name in norm_weights if name.endswith(".q_norm")]:
            rows = norm_weights.pop(f"{block}.q_norm"), norm_weights.pop(f"{block}.k_norm")
            norm_weights[f"{block}.qk_norm"] = self._repeat_by_head(*rows)
        return {name: RMSNorm(weight, self.config.rms_norm_eps) for name, weight in norm_weights.items()}

    def _load_linear(self, weights: StoredWeights, names: list[str]) -> LoRALinear:
        base: FrozenLinear
        forward_only = not self._trainable
        if self.weight_format == "int8":
            stacked = torch.cat([weights.read_tensor(f"{name}.weight") for name in names])
            base = Int8Linear(stacked, forward_only=forward_only)
        elif self.weight_format == "nf4":
            nf4 = NF4Linear([self._read(weights, f"{name}.weight") for name in names])
            base = nf4 if self._keeps_nf4 else DenseLinear(nf4.dequantize(), forward_only=forward_only)
        else:
            stacked = torch.cat([self._read(weights, f"{name}.weight") for name in names])
            base = DenseLinear(stacked, forward_only=forward_only)
        has_bias = f"{names[0]}.bias" in weights.shapes
        bias = torch.cat([self._read(weights, f"{name}.bias") for name in names]) if has_bias else None
        out_features = {name: weights.shapes[f"{name}.weight"][0] for name in names}
        return LoRALinear(base, LoRATarget(weights.shapes[f"{names[0]}.weight"][1], out_features), bias)

    def _load_embeddings(self, weights: StoredWeights) -> None:
        """A table that is only looked up stays memory-mapped, so it takes neither GPU memory nor a copy."""
        is_tied = self.config.tie_word_embeddings
        self._embeddings = weights.read_tensor("model.embed_tokens.weight")
        head = weights.read_tensor("model.embed_tokens.weight" if is_tied else "lm_head.weight")
        self.lm_head: FrozenLinear
        if self.weight_format == "int8" and not self._trainable:
            self.lm_head = Int8Linear(head, forward_only=True)
        else:
            self.lm_head = DenseLinear(head.to(self.device, self._dtype, copy=True))
