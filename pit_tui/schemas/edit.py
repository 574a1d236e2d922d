"""A user's change to the questions."""

from pit_tui.common.records import Record
from pit_tui.schemas.question import Question


class Edit(Record):
    """With no `old`, an addition. With no `new`, a rejection."""

    old: Question | None = None
    new: Question | None = None
    every_wording: bool = False
    """Whether the other questions about the same fact get the new answer too."""

    @property
    def questions(self) -> list[Question]:
        return [question for question in (self.old, self.new) if question]
