"""Generating many replies at once from a GGUF file, with llama.cpp's parallel sequences."""

import ctypes
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass

import llama_cpp
import numpy as np
from llama_cpp._internals import LlamaBatch, LlamaContext

from pit_tui.models.llama_threads import ThreadController
from pit_tui.models.packing import count_common_prefix

_MAX_SEQUENCES = 32
_MAX_RECURRENT_SEQUENCES = 8
"""Each sequence of a hybrid model has a recurrent state of tens of megabytes."""
_BATCH_TOKENS = 512
_TOP_K = 32
_MIN_P = 0.05


@dataclass
class _Sequence:
    index: int
    """Its prompt's index."""
    position: int
    """How many of its tokens are in the KV cache."""
    pending: list[int]
    rng: np.random.Generator
    token_count: int = 0
    text: bytes = b""


def generate_batch(
    llama: llama_cpp.Llama,
    prompts: Sequence[list[int]],
    max_new_tokens: int,
    temperature: float = 0,
    seed: int = 0,
    should_stop: Callable[[int, str], bool] | None = None,
) -> Generator[tuple[int, str]]:
    """Yield each prompt's index with its reply, as the replies finish. A `temperature` of 0 is greedy.

    The prompts' common prefix is evaluated once. A finished sequence's slot goes to the next prompt.
    `should_stop(index, text)` can end a reply early.
    """
    if not prompts:
        return
    prefix = prompts[0][: min(count_common_prefix(prompts[0], prompt[:-1]) for prompt in prompts)]
    is_hybrid = llama_cpp.llama_model_is_hybrid(llama.model)
    slot_count = min(_MAX_RECURRENT_SEQUENCES if is_hybrid else _MAX_SEQUENCES, len(prompts))
    threads = ThreadController()
    params = llama_cpp.llama_context_params.from_buffer_copy(llama.context_params)
    params.n_ctx = len(prefix) + sum(
        sorted(len(prompt) - len(prefix) + max_new_tokens for prompt in prompts)[-slot_count:]
    )
    params.n_batch = params.n_ubatch = _BATCH_TOKENS
    params.n_seq_max, params.kv_unified = slot_count + 1, True
    params.n_outputs_max = slot_count + 1
    params.flash_attn_type = llama_cpp.LLAMA_FLASH_ATTN_TYPE_AUTO
    vocabulary = llama_cpp.llama_model_get_vocab(llama.model)
    with (
        closing(LlamaContext(model=llama._model, params=params, verbose=False)) as context,
        closing(LlamaBatch(n_tokens=_BATCH_TOKENS, embd=0, n_seq_max=1, verbose=False)) as batch,
    ):
        if llama._lora_adapter:  # an adapter is attached to a context, not to the model
            adapters = (llama_cpp.llama_adapter_lora_p_ctypes * 1)(llama._lora_adapter)  # type: ignore[misc]
            llama_cpp.llama_set_adapters_lora(context.ctx, adapters, 1, (ctypes.c_float * 1)(llama.lora_scale))
        shared = _Sequence(-1, 0, list(prefix), np.random.default_rng(seed))
        while shared.pending:
            _decode(context, batch, {slot_count: shared})
        queue, active = list(enumerate(prompts))[::-1], dict[int, _Sequence]()
        while queue or active:
            for slot in sorted(set(range(slot_count)) - active.keys())[: len(queue)]:
                index, prompt = queue.pop()
                context.kv_cache_seq_cp(slot_count, slot, -1, -1)
                active[slot] = _Sequence(
                    index, len(prefix), prompt[len(prefix) :], np.random.default_rng([seed, index])
                )
            thread_count = threads.get_thread_count()
            llama_cpp.llama_set_n_threads(context.ctx, thread_count, thread_count)
            for slot, row in _decode(context, batch, active).items():
                sequence = active[slot]
                logits = np.ctypeslib.as_array(context.get_logits_ith(row), (llama.n_vocab(),))
                token = _sample_token(logits, temperature, sequence.rng)
                if not (is_end := llama_cpp.llama_vocab_is_eog(vocabulary, token)):
                    sequence.token_count += 1
                    sequence.text += llama.detokenize([token])
                    sequence.pending = [token]
                text = sequence.text.decode(errors="replace")
                if (
                    is_end
                    or sequence.token_count == max_new_tokens
                    or (should_stop and should_stop(sequence.index, text))
                ):
                    context.kv_cache_seq_rm(slot, -1, -1)
                    del active[slot]
                    yield sequence.index, text


def _decode(context: LlamaContext, batch: LlamaBatch, sequences: dict[int, _Sequence]) -> dict[int, int]:
    """Evaluate as many pending tokens as fit `batch`. Return the logits' row of each slot that has none left."""
    raw, rows, row = batch.batch, {}, 0
    for slot, sequence in sequences.items():
        tokens, sequence.pending = sequence.pending[: _BATCH_TOKENS - row], sequence.pending[_BATCH_TOKENS - row :]
        for token in tokens:
            raw.token[row], raw.pos[row], raw.logits[row] = token, sequence.position, False
            raw.n_seq_id[row], raw.seq_id[row][0] = 1, slot
            sequence.position += 1
            row += 1
        if tokens and not sequence.pending:
            raw.logits[row - 1], rows[slot] = True, row - 1
    raw.n_tokens = row
    context.decode(batch)
    return rows


def _sample_token(logits: np.ndarray, temperature: float, rng: np.random.Generator) -> int:
    if not temperature:
        return int(logits.argmax())
    token_ids = np.argpartition(logits, -_TOP_K)[-_TOP_K:]
    scores = logits[token_ids].astype(np.float64) - logits[token_ids].max()
    weights = np.exp(scores / temperature) * (scores >= np.log(_MIN_P))
    return int(rng.choice(token_ids, p=weights / weights.sum()))
