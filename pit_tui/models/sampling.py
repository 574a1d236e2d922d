"""Choosing the next token from logits."""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch
from torch import Tensor

_CANDIDATE_COUNT = 32
"""Tokens are sampled from this many of the most probable."""


type StopCondition = Callable[[int, list[int]], bool]
"""Called after each token, with the index of the prompt and the tokens generated for it."""


@dataclass
class Completion:
    token_ids: list[int] = field(default_factory=list)
    topk_ids: list[list[int]] = field(default_factory=list)
    topk_probs: list[list[float]] = field(default_factory=list)
    """At temperature 1, renormalised over `topk_ids`."""
    prompt_index: int = 0
    is_finished: bool = False


@dataclass(frozen=True)
class Sampler:
    eos_token_id: int
    max_new_tokens: int
    temperature: float
    """0 is greedy."""
    min_p: float
    """A token with less than this fraction of the top token's probability, at temperature 1, is never sampled."""
    top_k: int
    """How many alternatives to record for each token."""
    rng: torch.Generator
    should_stop: StopCondition | None = None

    def extend_completions(self, completions: list[Completion], logits: Tensor) -> None:
        """Append a token to each unfinished completion, from its row of `logits`."""
        candidate_count = max(self.top_k, _CANDIDATE_COUNT if self.temperature else 1)
        scores, candidates = (tensor.cpu() for tensor in logits.topk(candidate_count))
        scores, token_ids = scores.float(), candidates[:, 0]
        if self.temperature:
            weights = (scores / self.temperature).softmax(-1) * ((scores - scores[:, :1]).exp() >= self.min_p)
            token_ids = candidates.gather(1, weights.multinomial(1, generator=self.rng))[:, 0]
        topk = candidates[:, : self.top_k].tolist(), scores[:, : self.top_k].softmax(-1).tolist()
        for completion, token_id, topk_ids, topk_probs in zip(completions, token_ids.tolist(), *topk, strict=True):
            if completion.is_finished:
                continue
            completion.token_ids.append(token_id)
            if self.top_k:
                completion.topk_ids.append(topk_ids)
                completion.topk_probs.append(topk_probs)
            completion.is_finished = (
                token_id == self.eos_token_id
                or len(completion.token_ids) >= self.max_new_tokens
                or bool(self.should_stop and self.should_stop(completion.prompt_index, completion.token_ids))
            )
