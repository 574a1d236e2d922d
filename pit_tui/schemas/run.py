"""A run's stored configuration."""

from datetime import datetime
from pathlib import Path

from pydantic import Field

from pit_tui.common.records import Record, compute_hash
from pit_tui.schemas.recipe import Recipe


class RunConfig(Record):
    key: str
    """A hash of every input that decides the result. The same key is never trained twice."""
    began: datetime
    model: str
    revision: str
    nf4: bool
    dtype: str
    int8: bool = False
    """Whether training multiplies by int8 weights. The exam and the export never do."""
    recipe_name: str
    recipe: Recipe
    documents: dict[str, str]
    """Each document's path, with the digest of its file."""
    document_versions: dict[str, str] = Field(default_factory=dict)
    """The id of each document that the weights know, with the `text_hash` that was learned. `create_run` sets it."""
    excerpts: tuple[str, ...] = ()
    """The ids of the excerpts that it learns. Empty if it answers with short spans."""
    training_split: dict[str, str] = Field(default_factory=dict)
    """The path and digest of each document of the training split, which it learns too."""
    most_steps: int | None = None
    """The number of steps that the time limit allows on this computer."""
    max_minutes: float | None = None
    """The user's limit on training time."""
    parent: int | None = None
    """The run whose adapter it starts from. With none, it starts from the base model."""
    drift: float = 0
    """The points that it and its parents have cost earlier documents."""
    coverage: float | None = None
    """The percentage of the excerpts that the model quoted exactly at the end of training."""
    knows_removed: bool = False
    """Whether it learned a document that was later removed. It is deleted once another run takes over."""

    @property
    def base_model_hash(self) -> str:
        """A hash of the base model and its precision. The int8 rounding error is too small to count."""
        return compute_hash(self.model, self.revision, str(self.nf4), self.dtype)

    @property
    def precision(self) -> str:
        return "NF4" if self.nf4 else "int8" if self.int8 else self.dtype

    @property
    def summary(self) -> str:
        update = f", an update of run {self.parent}" if self.parent else ""
        return f"{Path(self.model).name} ({self.precision}), recipe {Path(self.recipe_name).name}" + update
