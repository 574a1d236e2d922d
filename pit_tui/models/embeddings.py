"""Sentence embeddings, to tell whether two texts are about the same thing."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer

from pit_tui.models.transformers_loading import silence_transformers

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH_SIZE = 128


class EmbeddingModel:
    """A sentence-transformers model with mean pooling. It is small, so it runs on the CPU."""

    def __init__(self, model_directory: Path) -> None:
        silence_transformers()
        self._tokenizer = AutoTokenizer.from_pretrained(model_directory)
        self._module = AutoModel.from_pretrained(model_directory, use_safetensors=True)

    def compute_max_similarities(self, texts: Sequence[str], references: Sequence[str]) -> list[float]:
        """Return each text's highest cosine similarity to any of `references`."""
        if not texts or not references:
            return [0.0] * len(texts)
        return (self._embed_texts(texts) @ self._embed_texts(sorted(references, key=len)).T).amax(1).tolist()

    @torch.no_grad()
    def _embed_texts(self, texts: Sequence[str]) -> torch.Tensor:
        sums = []
        for batch in batched(texts, _BATCH_SIZE):  # noqa: B911
            inputs = self._tokenizer(list(batch), padding=True, truncation=True, return_tensors="pt")
            sums.append((self._module(**inputs).last_hidden_state * inputs["attention_mask"][..., None]).sum(1))
        return torch.nn.functional.normalize(torch.cat(sums))
