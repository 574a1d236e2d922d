"""Batched generation with an encoder-decoder model such as Flan-T5."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from pit_tui.models.allocator import prepare_allocator, release_memory
from pit_tui.models.config import load_text_config
from pit_tui.models.frozen import Int8LinearModule
from pit_tui.models.hardware import detect_hardware
from pit_tui.models.precision import choose_weight_format
from pit_tui.models.sampling import Completion, Sampler
from pit_tui.models.transformers_loading import silence_transformers

_MAX_ROWS = 128
_MAX_ENCODED_TOKENS = 8192
"""Every row caches the encoder's keys and values for every decoder layer."""
_MIN_ACTIVE_FRACTION = 0.75
"""Dropping finished rows copies the cache, so it waits until this fraction is left."""


def is_seq2seq_model(model_directory: Path) -> bool:
    return bool(load_text_config(model_directory).is_encoder_decoder)


class Seq2SeqLM:
    def __init__(self, model_directory: Path) -> None:
        prepare_allocator()
        silence_transformers()
        hardware = detect_hardware()
        self.tokenizer = AutoTokenizer.from_pretrained(model_directory)
        self.module = AutoModelForSeq2SeqLM.from_pretrained(
            model_directory, dtype=hardware.dtype, use_safetensors=True
        ).to(hardware.device)
        if choose_weight_format("auto", self.module.num_parameters(), hardware, trainable=False) == "int8":
            for name in [name for name, module in self.module.named_modules() if isinstance(module, nn.Linear)]:
                self.module.set_submodule(name, Int8LinearModule(self.module.get_submodule(name), forward_only=True))

    def generate_texts(
        self,
        prompts: Sequence[str],
        *,
        max_new_tokens: int,
        sample_count: int = 1,
        temperature: float = 0.0,
        min_p: float = 0.05,
        seed: int = 0,
    ) -> list[list[str]]:
        """Return `sample_count` texts for each prompt. See `Sampler` for the options."""
        rng = torch.Generator().manual_seed(seed)
        sampler = Sampler(self.module.config.eos_token_id, max_new_tokens, temperature, min_p, 0, rng)
        encoded = [self.tokenizer.encode(prompt) for prompt in prompts]
        waiting = sorted(range(len(prompts)), key=lambda index: -len(encoded[index]))
        texts: list[list[str]] = [[] for _ in prompts]
        while waiting:
            release_memory()
            count = max(1, min(_MAX_ROWS, _MAX_ENCODED_TOKENS // len(encoded[waiting[0]])) // sample_count)
            indices, waiting = waiting[:count], waiting[count:]
            completions = self._generate_batch([encoded[index] for index in indices], sample_count, sampler)
            for row, completion in enumerate(completions):
                text = self.tokenizer.decode(completion.token_ids, skip_special_tokens=True)
                texts[indices[row // sample_count]].append(str(text))
        return texts

    @torch.no_grad()
    def _generate_batch(self, prompts: Sequence[list[int]], sample_count: int, sampler: Sampler) -> list[Completion]:
        """Unlike transformers' `generate`, this drops finished rows."""
        device = self.module.device
        padded = pad_sequence(list(map(torch.tensor, prompts)), True, -1).to(device)
        states = self.module.get_encoder()(input_ids=padded.clamp(min=0), attention_mask=padded >= 0)[0]
        states, mask = (tensor.repeat_interleave(sample_count, 0) for tensor in (states, padded >= 0))
        active = completions = [Completion() for _ in states]
        token_ids, cache = [[self.module.config.decoder_start_token_id]] * len(active), None
        while True:
            outputs = self.module(
                encoder_outputs=(states,),
                attention_mask=mask,
                decoder_input_ids=torch.tensor(token_ids, device=device),
                cache=cache,
                use_cache=True,
            )
            cache = outputs.cache
            sampler.extend_completions(active, outputs.logits[:, -1])
            if not (rows := [row for row, completion in enumerate(active) if not completion.is_finished]):
                return completions
            if len(rows) <= _MIN_ACTIVE_FRACTION * len(active):
                cache.batch_select_indices(torch.tensor(rows, device=device))
                states, mask, active = states[rows], mask[rows], [active[row] for row in rows]
            token_ids = [completion.token_ids[-1:] for completion in active]
