"""The sequence of batches: a recipe's phases, steered by the model's results."""

import math
import random
from collections.abc import Collection, Generator, Sequence

from pit_tui.questions.corpus import EMPTY_CORPUS, Corpus
from pit_tui.schemas.question import TargetKey
from pit_tui.schemas.recipe import Phase, Recipe
from pit_tui.training.batches import Item, Recitation, TrainBatch, ValidationBatch
from pit_tui.training.sampler import EpochSampler, round_stochastically

type BatchStream[T] = Generator[TrainBatch | ValidationBatch, Sequence[bool], T]
"""Yields batches, and is sent whether each item of the last one was correct."""

_MIN_VALIDATION_INTERVAL = 10
_MAX_RETENTION_QUESTIONS = 250


class Curriculum:
    """The batches follow from the recipe's seed and the results that are sent, so the same results reproduce them."""

    def __init__(
        self,
        recipe: Recipe,
        library: Corpus,
        replay_count: int,
        learned: Collection[TargetKey] = (),
        max_steps: int | None = None,
        split: Corpus = EMPTY_CORPUS,
    ) -> None:
        """`learned` holds the targets that the adapter knows from an earlier run."""
        self.recipe, self._passages = recipe, library.passages
        self._replay_count, self._learned, self._rng = replay_count, learned, random.Random(recipe.seed)
        self._sampler = EpochSampler(recipe, library, split, learned, self._rng)
        self._validation_set = [question for question in library.questions if question.split == "check"]
        self._replay_queue: list[int] = []
        self._accuracies: list[float] = []
        self.step_count = 0
        self.coverage: float | None = None
        """The share of the excerpts that the model quoted exactly when last measured."""
        self.drift = 0.0
        """At the end: the points of accuracy lost on the `learned` targets."""

        sizes = [phase.epochs * self._count_epoch_steps(phase) for phase in recipe.phases]
        min_steps = recipe.least_steps * (recipe.update.min_steps_factor if learned else 1)
        factor = max(
            1, min_steps / (sum(size for size, p in zip(sizes, recipe.phases, strict=True) if not p.coverage) or 1)
        )
        self._epochs = [math.ceil(round(phase.epochs * factor, 1)) for phase in recipe.phases]
        self._step_limits = [size / (sum(sizes) or 1) * max_steps if max_steps else math.inf for size in sizes]
        self.unlimited_steps = round(sum(sizes) * factor)
        self.remaining_steps = self._count_steps_from(0)
        """An estimate, which assumes that no phase ends early and none with a `coverage` target is needed."""
        self._fade = 0 if learned else recipe.fade / max(1, self.remaining_steps)  # an update revises too little
        self._validation_interval = max(_MIN_VALIDATION_INTERVAL, round(self.remaining_steps / recipe.validations))

    def list_texts(self) -> Sequence[Item]:
        """Return the library as it is memorised: its excerpts without the overviews, or else its passages."""
        groups = (self._sampler.groups[key] for key in self._sampler.excerpt_keys)
        questions = (max(group, key=lambda question: question.is_natural) for group in groups)
        return [Recitation(question) for question in questions if question.kind != "overview"] or self._passages

    def iterate_batches(self) -> BatchStream[None]:
        initial_retention = yield from self._measure_retention()
        yield from self._validate()
        for index in range(len(self.recipe.phases)):
            yield from self._iterate_phase(index)
            if index == len(self.recipe.phases) // 2:
                yield from self._measure_retention()  # what has slipped is drilled while there is time
        self.drift = initial_retention - (yield from self._measure_retention())
        yield from self._measure_coverage()
        if self.step_count % self._validation_interval:
            yield from self._validate()

    def _iterate_phase(self, index: int) -> BatchStream[None]:
        """End with the phase's epochs, its share of the step limit, or one of its stopping criteria."""
        phase, epochs, limit = self.recipe.phases[index], self._epochs[index], self._step_limits[index]
        first_step, first_validation = self.step_count, len(self._accuracies)
        for epoch in range(epochs):
            if phase.coverage and (yield from self._measure_coverage()) >= phase.coverage:
                return
            items = self._sampler.sample_epoch(phase)
            count = math.ceil(round(len(items) / self._count_step_items(phase), 6))
            later_epochs = (epochs - epoch - 1) * self._count_epoch_steps(phase)
            later_phases = self._count_steps_from(index + 1)
            for position in range(count):
                if (elapsed := self.step_count - first_step) >= limit:
                    return
                self.remaining_steps = later_phases + max(0, min(count - position + later_epochs, limit - elapsed) - 1)
                progress = max((epoch + position / count) / epochs, elapsed / limit)
                chosen = items[position * len(items) // count : (position + 1) * len(items) // count]
                self._sampler.record_results(chosen, (yield self._build_batch(phase, progress, chosen)))
                self.step_count, self.coverage = self.step_count + 1, None
                if self.step_count % self._validation_interval == 0:
                    yield from self._validate()
            if self._has_converged(phase, self._accuracies[first_validation:]):
                return

    def _has_converged(self, phase: Phase, accuracies: Sequence[float]) -> bool:
        if phase.mastery and min(self._accuracies[-1], self._sampler.accuracy) >= phase.mastery:
            return True
        if not phase.plateau or len(accuracies) <= phase.plateau or not self._validation_set:
            return False
        # A model that still misses many training questions is slow, not finished.
        has_fitted = self._sampler.accuracy >= max(accuracies)
        return has_fitted and max(accuracies[-phase.plateau :]) <= max(accuracies[: -phase.plateau])

    def _validate(self) -> BatchStream[None]:
        self._accuracies.append((yield from self._evaluate(self._validation_set, is_reported=True)))

    def _measure_coverage(self) -> BatchStream[float]:
        if self._sampler.excerpt_keys and self.coverage is None:
            self.coverage = yield from self._evaluate(self.list_texts())
        return 1 if self.coverage is None else self.coverage

    def _measure_retention(self) -> BatchStream[float]:
        """Return the accuracy in percent on what was learned before. The validation set alone is too small."""
        groups = (group for key, group in self._sampler.groups.items() if key in self._learned)
        questions = [question for group in groups for question in [one for one in group if one.is_natural][:3]]
        questions = questions[:: len(questions) // _MAX_RETENTION_QUESTIONS + 1]
        return 100 * (yield from self._evaluate(questions)) if questions else 0

    def _evaluate(self, items: Sequence[Item], is_reported: bool = False) -> BatchStream[float]:
        results = yield ValidationBatch(items, is_reported)
        self._sampler.record_results(items, results)
        return sum(results) / len(results) if results else 1

    def _build_batch(self, phase: Phase, progress: float, items: Sequence[Item]) -> TrainBatch:
        recipe = self.recipe
        decay = phase.final_rate + (1 - phase.final_rate) * (1 + math.cos(math.pi * progress)) / 2
        rate = phase.learning_rate * decay * min(1, (self.step_count + 1) / max(1, recipe.warm_up))
        count = round_stochastically(phase.replay * recipe.examples_per_step, self._rng) if self._replay_count else 0
        while len(self._replay_queue) < count:
            self._replay_queue += self._rng.sample(range(self._replay_count), self._replay_count)
        replay_indices, self._replay_queue = self._replay_queue[:count], self._replay_queue[count:]
        return TrainBatch(
            phase=phase.name,
            learning_rate=rate * (recipe.update.rate_factor if self._learned else 1),
            items=items,
            replay_indices=replay_indices,
            unanswerable_count=round_stochastically(phase.unknown * recipe.examples_per_step, self._rng),
            unasked_weight=phase.unasked_weight,
            weight_decay=recipe.loss.weight_decay + self._fade / max(one.learning_rate for one in recipe.phases),
        )

    def _count_step_items(self, phase: Phase) -> float:
        share = 1 - phase.unknown - (phase.replay if self._replay_count else 0)
        epoch_size = math.ceil(self._sampler.count_items(phase))
        return max(1, min(self.recipe.examples_per_step * share, epoch_size / self.recipe.least_steps_in_epoch))

    def _count_epoch_steps(self, phase: Phase) -> float:
        return phase.repeats * self._sampler.count_items(phase) / self._count_step_items(phase)

    def _count_steps_from(self, index: int) -> float:
        phases = list(zip(self.recipe.phases, self._epochs, self._step_limits, strict=True))[index:]
        return sum(
            min(epochs * self._count_epoch_steps(phase), limit) for phase, epochs, limit in phases if not phase.coverage
        )
