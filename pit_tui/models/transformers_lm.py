"""The transformers + peft back end, for any causal language model that transformers loads."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.checkpoint import checkpoint
from transformers import AttentionInterface, GenerationConfig, LogitsProcessorList, PreTrainedConfig
from transformers.modeling_layers import GradientCheckpointingLayer
lazy from peft import LoraConfig, inject_adapter_in_model

from pit_tui.models.attention import Attention, DenseTreeAttention
from pit_tui.models.causal_lm import InputObserver, LoRAWeights
from pit_tui.models.frozen import FrozenLinear
from pit_tui.models.hardware import Hardware
from pit_tui.models.precision import WeightFormat
from pit_tui.models.sampling import Completion, Sampler
from pit_tui.models.transformers_loading import load_frozen_module

_ATTENTION_NAME = "pit_packed"
_UNSUPPORTED_ATTENTION_OPTIONS = ("softcap", "s_aux", "position_bias")
_ACTIVATION_FACTOR = 3
"""Autograd saves about this many times the inputs and outputs of the linear layers."""


class TransformersLM:
    """A `CausalLM`. It packs batches if a check at load time shows that packing doesn't change the outputs."""

    def __init__(
        self,
        model_directory: Path,
        config: PreTrainedConfig,
        hardware: Hardware,
        weight_format: WeightFormat,
        *,
        trainable: bool,
    ) -> None:
        self.config, self.hardware, self.weight_format = config, hardware, weight_format
        self.device = torch.device(hardware.device)
        self.module, self.lora_targets = load_frozen_module(model_directory, config, hardware, weight_format, trainable)
        self._gradient_checkpointing = False
        for layer in self.module.modules():
            if isinstance(layer, GradientCheckpointingLayer):
                layer.forward = partial(self._run_layer, layer.forward)
        self.lm_head: FrozenLinear = _PostprocessedHead(self.module)
        feature_count = sum(target.in_features + sum(target.out_features.values()) for target in self.lora_targets)
        self.activation_bytes_per_token = _ACTIVATION_FACTOR * feature_count * hardware.dtype.itemsize
        self.kv_elements_per_token = 2 * config.hidden_size * config.num_hidden_layers  # until it is measured
        self.supports_packing = self._enable_packing()

    def attach_adapter(self, weights: Sequence[LoRAWeights], gradients: Sequence[LoRAWeights]) -> None:
        rank, names = len(weights[0].lora_b[0]), [name for target in self.lora_targets for name in target.out_features]
        if not hasattr(self.module, "peft_config"):
            pattern = "|".join(map(re.escape, names))
            inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=pattern), self.module)
        views = (
            [pair for views in part for pair in zip(views.lora_a.split(rank), views.lora_b, strict=True)]
            for part in (weights, gradients)
        )
        for name, (lora_a, lora_b), (grad_lora_a, grad_lora_b) in zip(names, *views, strict=True):
            layer = self.module.get_submodule(name)
            for linear, weight, gradient in (
                (layer.lora_A["default"], lora_a, grad_lora_a),
                (layer.lora_B["default"], lora_b.T, grad_lora_b.T),
            ):
                # `.data` has its own version counter. The views share one, so autograd would reject their updates.
                linear.weight = nn.Parameter(weight.data)
                linear.weight.grad = gradient.data

    @contextmanager
    def observe_inputs(self, observer: InputObserver) -> Iterator[None]:
        def forward_input(index: int, _: nn.Module, arguments: tuple[Tensor, ...]) -> None:
            observer(index, arguments[0].flatten(0, -2))

        with ExitStack() as hooks:
            for index, target in enumerate(self.lora_targets):
                module = self.module.get_submodule(next(iter(target.out_features)))
                hooks.enter_context(module.register_forward_pre_hook(partial(forward_input, index)))
            yield

    def compute_hidden_states(
        self,
        token_ids: Tensor,
        attention: Attention | None,
        output_indices: Tensor | None = None,
        gradient_checkpointing: bool = False,
    ) -> Tensor:
        captured: list[Tensor] = []

        def capture_input(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            captured.append(arguments[0].flatten(0, 1))
            raise _HeadReached

        options = {"position_ids": attention.position_ids[None], "pit_attention": attention} if attention else {}
        self._gradient_checkpointing = gradient_checkpointing
        with self.module.get_output_embeddings().register_forward_pre_hook(capture_input), suppress(_HeadReached):
            self.module(input_ids=torch.atleast_2d(token_ids).to(self.device), use_cache=False, **options)
        states = captured.pop()
        return states if output_indices is None else states.index_select(0, output_indices)

    def generate_padded(self, prompts: Sequence[list[int]], completions: list[Completion], sampler: Sampler) -> None:
        """Fill `completions`, using transformers' own cache, which also holds recurrent and convolution states."""
        eos_token_id = sampler.eos_token_id

        def force_sampled_tokens(_: Tensor, logits: Tensor) -> Tensor:
            sampler.extend_completions(completions, logits)
            token_ids = [[eos_token_id] if item.is_finished else item.token_ids[-1:] for item in completions]
            return torch.full_like(logits, -torch.inf).scatter_(1, torch.tensor(token_ids, device=self.device), 0.0)

        padded = pad_sequence(list(map(torch.tensor, prompts)), True, -1, "left").to(self.device)
        # This replaces the model's own sampling settings, such as a repetition penalty.
        self.module.generation_config = GenerationConfig(
            max_new_tokens=sampler.max_new_tokens, eos_token_id=eos_token_id, pad_token_id=eos_token_id
        )
        processors = LogitsProcessorList([force_sampled_tokens])
        self.module.generate(padded.clamp(min=0), attention_mask=(padded >= 0).long(), logits_processor=processors)

    def _run_layer(self, forward: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self._gradient_checkpointing and torch.is_grad_enabled():
            return checkpoint(partial(forward, **options), *arguments, use_reentrant=False)
        return forward(*arguments, **options)

    @torch.no_grad()
    def _enable_packing(self) -> bool:
        """Switch to packed attention if the last of three packed sequences gets the states that it gets alone."""
        sequence, original_name = torch.arange(20, 28), self.module.config._attn_implementation
        expected = self.compute_hidden_states(sequence, None).float()
        probe = _ProbeAttention(torch.tensor([*range(8), *range(2, 8), *range(4, 8)], device=self.device))
        path = torch.tensor([0, 1, 8, 9, 14, 15, 16, 17])
        try:
            self.module.set_attn_implementation(_ATTENTION_NAME)
            first, second = (
                self.compute_hidden_states(
                    torch.arange(start, start + 18).index_copy_(0, path, sequence), probe, path.to(self.device)
                ).float()
                for start in (40, 70)
            )
        except AttributeError, KeyError, NotImplementedError, RuntimeError, TypeError, ValueError:
            is_exact = False
        else:
            # Other tokens must have no influence at all. Against the unpacked states, rounding differs.
            tolerance = 1e-3 if self.hardware.dtype == torch.float32 and self.weight_format != "int8" else 0.1
            is_isolated = (first - second).norm() <= 1e-4 * expected.norm()
            is_close = (first - expected).norm() <= tolerance * expected.norm()
            is_exact = bool(is_isolated and is_close) and probe.has_seen_windows(self.config)
        if is_exact:
            self.kv_elements_per_token = sum(probe.kv_elements.values())
        else:
            self.module.set_attn_implementation(original_name)
        return is_exact


class _HeadReached(Exception):
    """Ends a forward pass before the logits are computed."""


class _PostprocessedHead:
    """The model's LM head with whatever its family does to the logits, such as scaling or soft-capping.

    It runs the model's own `forward`, with the decoder's output cached and the head's input replaced.
    """

    @torch.no_grad()
    def __init__(self, module: Any) -> None:
        self._module, self._decoder = module, module.get_decoder()
        self._token_ids = torch.zeros(1, 1, dtype=torch.long, device=module.device)
        self._decoder_output = self._decoder(input_ids=self._token_ids, use_cache=False)
        self._graph: tuple[Tensor, Tensor] | None = None

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.detach().requires_grad_(torch.is_grad_enabled())
        self._decoder.forward = lambda *_, **__: self._decoder_output
        try:
            with self._module.get_output_embeddings().register_forward_pre_hook(lambda *_: inputs[None]):
                logits = self._module(input_ids=self._token_ids, use_cache=False).logits[0]
        finally:
            del self._decoder.forward
        self._graph = (logits, inputs) if logits.requires_grad else None
        return logits.detach().clone() if logits.requires_grad else logits

    def backward_input(self, grad_output: Tensor) -> Tensor:
        assert self._graph
        (logits, inputs), self._graph = self._graph, None
        return torch.autograd.grad(logits, inputs, grad_output)[0]


class _ProbeAttention(DenseTreeAttention):
    """Records what the layers ask of attention."""

    def __init__(self, position_ids: Tensor) -> None:
        super().__init__(position_ids)
        self.kv_elements: dict[int, int] = {}
        self._windows: set[int | None] = set()

    def __call__(self, layer_index: int, sliding_window: int | None, heads: Tensor, num_kv_heads: int) -> Tensor:
        self.kv_elements[layer_index] = 2 * num_kv_heads * heads.shape[2]
        self._windows.add(sliding_window)
        return super().__call__(layer_index, sliding_window, heads, num_kv_heads)

    def has_seen_windows(self, config: PreTrainedConfig) -> bool:
        """The probe is too short to reveal a local pattern that a family applies only through its mask."""
        window = getattr(config, "sliding_window", None)
        layer_types = getattr(config, "layer_types", None) or ["sliding_attention" if window else "full_attention"]
        is_known = set(layer_types) <= {"full_attention", "sliding_attention", "attention"}
        return is_known and ("sliding_attention" not in layer_types or window in self._windows)


def _compute_packed_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Adapt an `Attention` to transformers' interface, whose tensors are (1, heads, tokens, head_dim)."""
    if attention_mask is not None or any(options.get(name) is not None for name in _UNSUPPORTED_ATTENTION_OPTIONS):
        raise NotImplementedError(f"Packed attention supports no mask and none of {_UNSUPPORTED_ATTENTION_OPTIONS}.")
    query = query * (options.get("scaling") or query.shape[-1] ** -0.5)
    heads = torch.cat([part[0].transpose(0, 1) for part in (query, key, value)], 1)
    outputs = options["pit_attention"](module.layer_idx, options.get("sliding_window"), heads, key.shape[1])
    return outputs.reshape(1, len(heads), -1, heads.shape[2]), None


AttentionInterface.register(_ATTENTION_NAME, _compute_packed_attention)
