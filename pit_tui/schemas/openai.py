"""The part of OpenAI's chat completion request that `pit serve` reads. Other fields are ignored."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from pit_tui.schemas.chat import Message


class TextPart(BaseModel):
    type: Literal["text"]
    text: str


class ApiMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant"]
    content: list[TextPart]

    @field_validator("content", mode="before")
    @classmethod
    def _wrap_text(cls, content: object) -> object:
        return [{"type": "text", "text": content or ""}] if isinstance(content, str | None) else content

    def to_message(self) -> Message:
        role = "system" if self.role == "developer" else self.role
        return Message(role=role, content="\n".join(part.text for part in self.content))


class StreamOptions(BaseModel):
    include_usage: bool = False


class ResponseFormat(BaseModel):
    type: Literal["text"]


class ChatCompletionRequest(BaseModel):
    messages: Annotated[list[ApiMessage], Field(min_length=1)]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Field(ge=1)] | None = None
    stop: Annotated[tuple[str, ...], Field(max_length=16)] = ()
    n: Literal[1] | None = None
    response_format: ResponseFormat | None = None

    @field_validator("stop", mode="before")
    @classmethod
    def _wrap_stop(cls, stop: object) -> object:
        return (stop,) if isinstance(stop, str) else tuple(stop) if isinstance(stop, list) else stop or ()

    @field_validator("messages")
    @classmethod
    def _check_last_message(cls, messages: list[ApiMessage]) -> list[ApiMessage]:
        if messages[-1].role != "user" or not messages[-1].to_message().content.strip():
            raise ValueError("the last message must have the role 'user' and some text")
        return messages
