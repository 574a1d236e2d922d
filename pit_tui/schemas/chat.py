"""Chat messages."""

from typing import Literal

from pit_tui.common.records import Record


class Message(Record):
    role: Literal["system", "user", "assistant"]
    content: str


def build_user_messages(question: str) -> list[Message]:
    return [Message(role="user", content=question)]
