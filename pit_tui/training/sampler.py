"""Sampling an epoch's items, more often where the model makes mistakes."""

import random
from collections import Counter
from collections.abc import Collection, Sequence

from pit_tui.questions.corpus import Corpus
from pit_tui.questions.splits import group_by_target
from pit_tui.schemas.document import Passage
from pit_tui.schemas.question import Question, TargetKey
from pit_tui.schemas.recipe import Phase, Recipe
from pit_tui.training.batches import Item, Recitation

type _Slot = Question | Passage | tuple[type, TargetKey]
"""An item, or a kind of item for a target, which stands for the target's next question."""


class EpochSampler:
    def __init__(
        self, recipe: Recipe, library: Corpus, split: Corpus, learned: Collection[TargetKey], rng: random.Random
    ) -> None:
        """`learned` holds the targets that the adapter knows from an earlier run."""
        self._recipe, self._library, self._split, self._learned, self._rng = recipe, library, split, learned, rng
        trained = (one for one in library.questions if one.split == "train" and one.kind != "follow-up")
        self.groups = {key: rng.sample(group, len(group)) for key, group in group_by_target(trained).items()}
        self.excerpt_keys = [key for key, group in self.groups.items() if group[0].excerpt]
        config = recipe.sampling
        self._question_counts = {
            key: (config.overview_questions if group[0].kind == "overview" else group[0].fact_count)
            * (1 + any(question.again for question in group))
            for key, group in self.groups.items()
        }
        self._recitation_counts = {
            key: config.overview_recitations if self.groups[key][0].kind == "overview" else config.recitations
            for key in self.excerpt_keys
        }
        self._smoothing = {Question: config.question_smoothing, Recitation: config.recitation_smoothing}
        self._floors = {Question: config.question_floor, Recitation: config.recitation_floor}
        self._draw_counts = Counter[TargetKey]()
        self._error_rates = {
            kind: {key: float(key not in learned) for key in keys}
            for kind, keys in ((Question, self.groups), (Recitation, self.excerpt_keys))
        }

    @property
    def accuracy(self) -> float:
        """The recent accuracy on training questions."""
        rates = self._error_rates[Question].values()
        return 1 - sum(rates) / max(1, len(rates))

    def record_results(self, items: Sequence[Item], results: Sequence[bool]) -> None:
        for item, is_correct in zip(items, results, strict=True):
            if isinstance(item, Passage):
                continue
            key = (item.question if isinstance(item, Recitation) else item).target_key
            if key in (rates := self._error_rates[type(item)]):
                rates[key] += self._smoothing[type(item)] * ((not is_correct) - rates[key])

    def count_items(self, phase: Phase) -> float:
        """Return the expected length of the phase's next epoch, without repeats."""
        return sum(self._compute_weights(phase).values())

    def sample_epoch(self, phase: Phase) -> list[Item]:
        items = [
            self._draw_item(slot)
            for slot, weight in self._compute_weights(phase).items()
            for _ in range(round_stochastically(weight, self._rng))
        ]
        self._rng.shuffle(items)
        if phase.order != "shuffled":
            items = _order_within_passages(items, passages_first=phase.order == "passages-first")
        return [item for item in items for _ in range(phase.repeats)]

    def _draw_item(self, slot: _Slot) -> Item:
        if not isinstance(slot, tuple):
            return slot
        kind, key = slot
        question = self.groups[key][self._draw_counts[key] % len(self.groups[key])]
        self._draw_counts[key] += 1
        return Recitation(question) if kind is Recitation else question

    def _compute_weights(self, phase: Phase) -> dict[_Slot, float]:
        weights: dict[_Slot, float] = {}
        if "training-passages" in phase.sources:
            weights |= dict.fromkeys(self._split.passages, 1)
        if "training-questions" in phase.sources:
            weights |= dict.fromkeys(self._split.questions, 1)
        if "passages" in phase.sources and not self._recipe.quotes_excerpts:
            weights |= dict.fromkeys(self._library.passages, 1)
        elif "passages" in phase.sources:
            weights |= self._weigh_targets(Recitation, self._recitation_counts, phase.drill)
        if "questions" in phase.sources:
            weights |= self._weigh_targets(Question, self._question_counts, phase.drill)
        return weights

    def _weigh_targets(
        self, kind: type[Question | Recitation], sizes: dict[TargetKey, float], drill: bool
    ) -> dict[_Slot, float]:
        """Drilling keeps the total. A learned target has the revision weight until it is missed."""
        rates, revision = self._error_rates[kind], self._recipe.update.revision
        weights = {
            key: size * (min(1, revision + 2 * rates[key]) if key in self._learned else 1)
            for key, size in sizes.items()
        }
        if drill and weights:
            drilled = {key: weight * (self._floors[kind] + rates[key]) for key, weight in weights.items()}
            scale = sum(weights.values()) / (sum(drilled.values()) or 1)
            weights = {key: weight * scale for key, weight in drilled.items()}
        return {(kind, key): weight for key, weight in weights.items()}


def round_stochastically(value: float, rng: random.Random) -> int:
    """Round up or down at random, so that the mean is `value`."""
    return int(value + rng.random())


def _order_within_passages(items: Sequence[Item], passages_first: bool) -> list[Item]:
    """Swap each passage's position with its own questions'. Adjacent items would share a step, and have no order."""
    owners = [
        item.id if isinstance(item, Passage) else (item.question if isinstance(item, Recitation) else item).passage
        for item in items
    ]
    groups: dict[str, list[Item]] = {}
    for owner, item in zip(owners, items, strict=True):
        groups.setdefault(owner, []).append(item)
    for group in groups.values():
        group.sort(key=lambda item: isinstance(item, Question) != passages_first)
    return [groups[owner].pop() for owner in owners]
