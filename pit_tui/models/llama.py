"""Chatting with a GGUF file through llama.cpp."""

import codecs
import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal

import llama_cpp
import numpy as np
from jinja2 import TemplateError

from pit_tui.common.errors import PitError
from pit_tui.models.llama_threads import ThreadController, get_max_thread_count
from pit_tui.models.packing import count_common_prefix
from pit_tui.models.prompts import FORMAT_KEY, ChatFormat
from pit_tui.schemas.chat import Message

CONTEXT_TOKENS = 4096
MAX_HISTORY_TOKENS = 1536
"""The most tokens of earlier turns in a prompt. Each of them slows every new token."""
_RETAINED_HISTORY_TOKENS = 96
"""How much history is evaluated again when it overflows. The latest exchange is kept even if it is longer."""
_MESSAGE_OVERHEAD_TOKENS = 5
_MIN_REPLY_TOKENS = 128
_PREFILL_TOKENS = 256

# Even with verbose=False the bindings print llama.cpp's warnings, one of which comes with every read of metadata.
_discard_log_line = llama_cpp.llama_log_callback(lambda level, text, user_data: None)
llama_cpp.llama_log_set(_discard_log_line, ctypes.c_void_p(0))


def supports_gpu_offload() -> bool:
    return llama_cpp.llama_supports_gpu_offload()


def _disable_amx_kernels() -> None:
    """llama.cpp's AMX kernels can end the process with SIGILL (https://github.com/ggml-org/llama.cpp/pull/26954).

    Only weights in an extra buffer type use them. `Llama` has no option against those, so its defaults are changed.
    """
    if b"AMX_INT8 = 1" in llama_cpp.llama_print_system_info():
        params = llama_cpp.llama_model_default_params()
        params.use_extra_bufts = False
        llama_cpp.llama_cpp.llama_model_default_params = partial(type(params).from_buffer_copy, params)


def load_gguf(path: Path, remedy: str = "Run `pit export` to rebuild it.", **options: Any) -> llama_cpp.Llama:
    """Load on the GPU if llama.cpp was built for one and the model fits there, and otherwise on the CPU."""
    _disable_amx_kernels()
    thread_count = get_max_thread_count()
    use_gpu = os.environ.get("PIT_DEVICE") != "cpu" and supports_gpu_offload()
    options = {"n_ctx": CONTEXT_TOKENS, "n_threads": thread_count, "n_threads_batch": thread_count} | options
    for gpu_layer_count in (-1, 0) if use_gpu else (0,):
        try:
            return llama_cpp.Llama(str(path), n_gpu_layers=gpu_layer_count, verbose=False, **options)
        except ValueError:
            continue
    raise PitError(f"llama.cpp can't load {path}." if path.exists() else f"There is no file {path}.", remedy)


def read_metadata(path: Path) -> dict[str, str]:
    """Return the scalar metadata of a GGUF file. Raise `PitError` if it is truncated or its header is damaged."""
    with closing(load_gguf(path, vocab_only=True)) as llama:
        return llama.metadata


def read_chat_format(path: Path) -> ChatFormat:
    return ChatFormat.model_validate_json(read_metadata(path)[FORMAT_KEY])


def select_history(messages: Sequence[Message], count_tokens: Callable[[str], int]) -> list[Message]:
    """Return the leading system messages and the latest turns, with at most `MAX_HISTORY_TOKENS` of history.

    Dropping one turn at a time would change the prompt's start, and so invalidate the KV cache, on every turn. Instead
    the history grows to the limit and then restarts from the latest turns. The result depends on `messages` alone.
    """
    system_count = len(list(takewhile(lambda message: message.role == "system", messages)))
    turns = messages[system_count:]
    offsets = np.cumsum([0, *(count_tokens(turn.content) + _MESSAGE_OVERHEAD_TOKENS for turn in turns)])
    user_indices = [index for index, turn in enumerate(turns) if turn.role == "user"]
    start = 0
    for position, index in enumerate(user_indices):
        if offsets[index] - offsets[start] > MAX_HISTORY_TOKENS:
            previous = user_indices[max(0, position - 1)]
            start = next(first for first in user_indices if offsets[index] - offsets[first] <= _RETAINED_HISTORY_TOKENS)
            if offsets[index] - offsets[previous] <= MAX_HISTORY_TOKENS:
                start = min(start, previous)
    return [*messages[:system_count], *turns[start:]]


class GGUFModel:
    """A GGUF file that pit exported, optionally with a GGUF LoRA adapter. The KV cache persists between replies."""

    def __init__(self, path: Path, adapter_path: Path | None = None) -> None:
        self._threads = ThreadController()  # its first sampling interval is the load
        self.path, self.llama = path, load_gguf(path, lora_path=adapter_path and str(adapter_path))
        self.chat_format = ChatFormat.model_validate_json(self.llama.metadata[FORMAT_KEY])
        self.prompt_token_count = self.reply_token_count = 0
        self.finish_reason: Literal["stop", "length"] = "stop"
        self._recurrent_checkpoint: tuple[int, ctypes.Array[ctypes.c_uint8]] | None = None

    def encode_prompt(self, messages: Sequence[Message]) -> list[int]:
        try:
            return self._encode(self.chat_format.render(messages))
        except TemplateError as error:
            raise PitError(
                f"The model's chat template rejects these messages ({error}).", "Alternate user and assistant messages."
            ) from None

    def generate_reply(self, messages: Sequence[Message], max_new_tokens: int = 768) -> Iterator[str]:
        """Yield the greedy reply, one string for each token, and record its token counts and `finish_reason`."""
        messages, prompt = self._fit_context(messages)
        self.prompt_token_count, self.reply_token_count, self.finish_reason = len(prompt), 0, "length"
        self._prefill(messages, prompt)
        vocabulary = llama_cpp.llama_model_get_vocab(self.llama.model)
        decoder = codecs.getincrementaldecoder("utf-8")("replace")  # a token may end inside a character
        token_id = prompt[-1]
        for _ in range(min(max_new_tokens, CONTEXT_TOKENS - len(prompt))):
            if self.reply_token_count:
                self._evaluate([token_id])
            logits = llama_cpp.llama_get_logits_ith(self.llama.ctx, -1)
            token_id = int(np.ctypeslib.as_array(logits, (self.llama.n_vocab(),)).argmax())
            if llama_cpp.llama_vocab_is_eog(vocabulary, token_id):
                self.finish_reason = "stop"
                return
            self.reply_token_count += 1
            yield decoder.decode(self.llama.detokenize([token_id]))

    def close(self) -> None:
        self.llama.close()

    def _encode(self, text: str) -> list[int]:
        return self.llama.tokenize(text.encode(errors="replace"), add_bos=False, special=True)

    def _fit_context(self, messages: Sequence[Message]) -> tuple[list[Message], list[int]]:
        """Return the messages that fit the context, and their prompt."""
        messages = select_history(messages, lambda text: len(self._encode(text)))
        for candidate in (messages, [message for message in messages[:-1] if message.role == "system"] + messages[-1:]):
            if len(prompt := self.encode_prompt(candidate)) <= CONTEXT_TOKENS - _MIN_REPLY_TOKENS:
                return candidate, prompt
        raise PitError(
            f"That message is too long for the model: {len(prompt):,} tokens.",
            f"Keep it under {CONTEXT_TOKENS // 2:,} words.",
        )

    def _prefill(self, messages: Sequence[Message], prompt: list[int]) -> None:
        """Evaluate the part of `prompt` that the cache lacks."""
        llama = self.llama
        self._truncate_cache(count_common_prefix(llama.input_ids[: llama.n_tokens].tolist(), prompt[:-1]))
        if llama_cpp.llama_model_is_hybrid(llama.model):
            # Recurrent state can't be rolled back, so it is saved where the next turn's prompt may start to differ.
            next_turn = [*messages, Message(role="assistant", content="\ue000"), messages[-1]]
            stable_count = count_common_prefix(self.encode_prompt(next_turn), prompt[:-1])
            self._evaluate(prompt[llama.n_tokens : stable_count])
            flags = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
            state = (ctypes.c_uint8 * llama_cpp.llama_state_seq_get_size_ext(llama.ctx, 0, flags))()
            llama_cpp.llama_state_seq_get_data_ext(llama.ctx, state, len(state), 0, flags)
            self._recurrent_checkpoint = llama.n_tokens, state
        self._evaluate(prompt[llama.n_tokens :])

    def _truncate_cache(self, token_count: int) -> None:
        """Keep the first `token_count` cached tokens, or as many of them as a recurrent model's checkpoint allows."""
        llama, memory = self.llama, llama_cpp.llama_get_memory(self.llama.ctx)
        if self._recurrent_checkpoint and token_count < llama.n_tokens:
            checkpoint_count, state = self._recurrent_checkpoint
            token_count = checkpoint_count if checkpoint_count <= token_count else 0
            if token_count:
                flags = llama_cpp.LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY
                llama_cpp.llama_state_seq_set_data_ext(llama.ctx, state, len(state), 0, flags)
        if not token_count or not llama_cpp.llama_memory_seq_rm(memory, 0, token_count, -1):
            llama_cpp.llama_memory_clear(memory, False)
            token_count = 0
        llama.n_tokens = token_count

    def _evaluate(self, token_ids: Sequence[int]) -> None:
        for start in range(0, len(token_ids), _PREFILL_TOKENS):
            thread_count = self._threads.get_thread_count()
            llama_cpp.llama_set_n_threads(self.llama.ctx, thread_count, thread_count)
            self.llama.eval(token_ids[start : start + _PREFILL_TOKENS])
