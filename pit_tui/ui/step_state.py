"""The state of a step, and the notices that belong to it."""

from typing import Literal, NamedTuple

type Severity = Literal["success", "warning", "error"]


class StepState(NamedTuple):
    text: str
    """One or two words, for the step bar."""
    severity: Severity | None = None
    """None for a step that is not done yet."""


class Notice(NamedTuple):
    text: str
    severity: Severity
    is_resumable: bool = False
    """Whether repeating the failed request may succeed."""
