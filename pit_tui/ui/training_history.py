"""The metrics of one run, accumulated from its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from pit_tui.schemas.events import Event, StepCompleted, ValidationCompleted


@dataclass
class TrainingHistory:
    """Each dictionary is keyed by step, so a step that is repeated after a crash replaces its first result."""

    losses: dict[int, float] = field(default_factory=dict)
    perplexities: dict[int, float] = field(default_factory=dict)
    accuracies: dict[int, float] = field(default_factory=dict)
    phase_starts: dict[str, int] = field(default_factory=dict)
    latest_step: StepCompleted | None = None

    @classmethod
    def from_events(cls, events: Iterable[Event]) -> Self:
        history = cls()
        for event in events:
            history.add_event(event)
        return history

    def add_event(self, event: Event) -> None:
        match event:
            case StepCompleted():
                self.losses[event.step], self.latest_step = event.loss, event
                self.phase_starts.setdefault(event.phase, event.step)
            case ValidationCompleted():
                self.perplexities[event.step] = event.perplexity
                if event.accuracy is not None:
                    self.accuracies[event.step] = event.accuracy
