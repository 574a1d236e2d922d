"""What the curriculum asks the training loop to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from pit_tui.schemas.document import Passage
from pit_tui.schemas.question import Question


@dataclass(frozen=True)
class Recitation:
    """A question with its whole excerpt as the target. A plain `Question` trains only the choice of excerpt."""

    question: Question


type Item = Question | Recitation | Passage


@dataclass(frozen=True)
class TrainBatch:
    phase: str
    learning_rate: float
    items: Sequence[Item]
    replay_indices: Sequence[int] = ()
    """Which of the base model's replies are replayed."""
    unanswerable_count: int = 0
    unasked_weight: float = 1
    weight_decay: float = 0.1


@dataclass(frozen=True)
class ValidationBatch:
    items: Sequence[Item]
    is_reported: bool = True
    """Whether its accuracy is the run's validation accuracy."""
