"""The user's progress in `pit quiz --interactive`."""

from pydantic import AwareDatetime

from pit_tui.common.records import Record


class Card(Record):
    """The review schedule of one fact. It holds no text, so that removing a document leaves no trace here."""

    key: str
    streak: int
    """Correct answers since the last miss."""
    due: AwareDatetime
