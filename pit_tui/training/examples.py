"""A training example, and the model's result on it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Example:
    prompt: Sequence[int]
    """Tokens without a loss. For a passage, the BOS token alone."""
    target: Sequence[int]
    weight: float = 1.0
    topk_ids: Sequence[Sequence[int]] | None = None
    """Soft labels, for replay: at each target token, the most probable tokens in descending order."""
    topk_probs: Sequence[Sequence[float]] | None = None
    token_weights: Sequence[float] | None = None
    """A further weight for each target token."""

    @property
    def input_ids(self) -> list[int]:
        return [*self.prompt, *self.target[:-1]]

    def compute_loss_weights(self) -> list[float]:
        """Return each target token's coefficient in the example's loss."""
        return [self.weight * weight / len(self.target) for weight in self.token_weights or [1] * len(self.target)]

    def get_labels(self) -> list[tuple[Sequence[int], Sequence[float]]]:
        """Return the distribution to learn at each target token, as token ids and their probabilities."""
        if self.topk_ids is None or self.topk_probs is None:
            return [([token_id], [1.0]) for token_id in self.target]
        return list(zip(self.topk_ids, self.topk_probs, strict=True))


@dataclass(frozen=True)
class ExampleResult:
    loss: float
    """The unweighted mean over the target. For soft labels it is the KL divergence, so every loss is 0 at best."""
    token_hits: tuple[bool, ...]
    """For each target token, whether its label was the most probable token."""

    @property
    def is_exact(self) -> bool:
        """Whether greedy decoding would have produced the target."""
        return all(self.token_hits)
