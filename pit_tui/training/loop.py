"""The training loop."""

import math
import random
import time
from collections.abc import Sequence
from pathlib import Path

from pit_tui.models.allocator import release_memory
from pit_tui.schemas.events import EventStream, StepCompleted, ValidationCompleted
from pit_tui.training.batches import TrainBatch, ValidationBatch
from pit_tui.training.checkpoints import get_checkpoint_interval, load_checkpoint, save_checkpoint
from pit_tui.training.curriculum import Curriculum
from pit_tui.training.example_builder import ExampleBuilder
from pit_tui.training.examples import ExampleResult
from pit_tui.training.loss import compute_perplexity
from pit_tui.training.trainer import Trainer

_PERPLEXITY_SAMPLE_SIZE = 4


class TrainingLoop:
    def __init__(self, trainer: Trainer, curriculum: Curriculum, builder: ExampleBuilder) -> None:
        self._trainer, self._curriculum, self._builder = trainer, curriculum, builder
        texts = curriculum.list_texts()
        self._perplexity_items = texts[:: math.ceil(len(texts) / _PERPLEXITY_SAMPLE_SIZE) or 1]
        self._seconds, self._timed_steps = 0.0, 0

    def train(self, checkpoint_path: Path) -> EventStream[None]:
        """Run the curriculum, from the checkpoint if there is one. Closing the generator saves one."""
        history = load_checkpoint(checkpoint_path, self._trainer) if checkpoint_path.exists() else []
        batches, saved_at = self._curriculum.iterate_batches(), time.monotonic()
        try:
            batch, offset = next(batches), 0
            while offset < len(history):  # the recorded results restore the curriculum's state
                start, offset = offset, offset + len(batch.items)
                batch = batches.send(history[start:offset])
            while True:
                results, event = self._train_batch(batch) if isinstance(batch, TrainBatch) else self._evaluate(batch)
                history += results
                if event:
                    yield event
                if time.monotonic() - saved_at > get_checkpoint_interval(self._trainer):
                    save_checkpoint(checkpoint_path, self._trainer, history)
                    release_memory()
                    saved_at = time.monotonic()
                batch = batches.send(results)
        except StopIteration:
            return
        except GeneratorExit:
            save_checkpoint(checkpoint_path, self._trainer, history)
            raise

    def _train_batch(self, batch: TrainBatch) -> tuple[Sequence[bool], StepCompleted]:
        trainer, curriculum = self._trainer, self._curriculum
        started_at, step, token_count = time.monotonic(), curriculum.step_count + 1, trainer.token_count
        examples = self._builder.build_batch(batch, random.Random(f"{curriculum.recipe.seed} {step}"))
        results = trainer.step(examples, batch.learning_rate, batch.weight_decay)
        seconds = time.monotonic() - started_at
        self._seconds, self._timed_steps = self._seconds + seconds, self._timed_steps + 1
        return self._score_items(batch, results), StepCompleted(
            step=step,
            steps=step + math.ceil(curriculum.remaining_steps),
            phase=batch.phase,
            loss=sum(result.loss for result in results) / len(results),
            tokens_per_second=trainer.token_count / self._seconds,
            seconds_left=self._seconds / self._timed_steps * curriculum.remaining_steps,
            memory=trainer.model.hardware.used_bytes,
            tokens=trainer.token_count - token_count,
            seconds=round(seconds, 3),
        )

    def _evaluate(self, batch: ValidationBatch) -> tuple[Sequence[bool], ValidationCompleted | None]:
        started_at, event = time.monotonic(), None
        results = self._trainer.evaluate(list(map(self._builder.build_example, batch.items)))
        outcomes = self._score_items(batch, results)
        if batch.is_reported:
            examples = list(map(self._builder.build_example, self._perplexity_items))
            event = ValidationCompleted(
                step=self._curriculum.step_count,
                perplexity=compute_perplexity(examples, self._trainer.evaluate(examples)),
                accuracy=100 * sum(outcomes) / len(outcomes) if outcomes else None,
            )
        if self._timed_steps:  # the first evaluation is no sample of the time between steps
            self._seconds += time.monotonic() - started_at
        return outcomes, event

    def _score_items(self, batch: TrainBatch | ValidationBatch, results: Sequence[ExampleResult]) -> list[bool]:
        return [self._builder.is_correct(item, results[index]) for index, item in enumerate(batch.items)]
