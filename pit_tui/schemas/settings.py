"""A workspace's stored settings."""

from pit_tui.common.records import Record
from pit_tui.schemas.recipe import Weights

FORMAT_VERSION = 6


class Settings(Record):
    format: int = FORMAT_VERSION
    current: int | None = None
    """The run that answers."""
    model: str | None = None
    writer: str | None = None
    recipe: str = "default"
    weights: Weights = "auto"
    training_split: str | None = None
