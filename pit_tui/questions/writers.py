"""The models that write questions about excerpts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from pit_tui.questions.completions import CompletionFunction, connect_server, load_gguf_writer, load_local_writer
from pit_tui.questions.prompts import (
    MAX_REPLY_TOKENS,
    build_reader_messages,
    build_writer_messages,
    list_styles,
    parse_writer_reply,
)
from pit_tui.schemas.events import EventStream, Note
from pit_tui.schemas.question import Excerpt
lazy from pit_tui.models.hub import download_model
lazy from pit_tui.models.seq2seq import is_seq2seq_model
lazy from pit_tui.questions.seq2seq_writer import Seq2SeqWriter

type Draft = list[tuple[str, str]]
"""The kind and text of each question about one excerpt."""

_MAX_ANSWER_TOKENS = 24


class Writer(Protocol):
    def write_drafts(self, excerpts: Sequence[Excerpt], temperature: float, seed: int) -> Iterator[tuple[int, Draft]]:
        """Yield each excerpt's index with its draft, as they finish. An excerpt with only blank replies is omitted."""

    def extract_answers(self, pairs: Sequence[tuple[Excerpt, str]]) -> list[str]:
        """Return a short answer to each question, read from its excerpt."""


class ChatWriter:
    def __init__(self, complete: CompletionFunction) -> None:
        self._complete = complete

    def write_drafts(self, excerpts: Sequence[Excerpt], temperature: float, seed: int) -> Iterator[tuple[int, Draft]]:
        tasks = [(index, style) for index, excerpt in enumerate(excerpts) for style in list_styles(excerpt)]
        chats = [build_writer_messages(excerpts[index], style) for index, style in tasks]
        replies: dict[int, dict] = defaultdict(dict)
        for task_index, reply in self._complete(chats, MAX_REPLY_TOKENS, temperature, seed):
            index, style = tasks[task_index]
            replies[index][style] = reply
            styles = list_styles(excerpts[index])
            if len(replies[index]) == len(styles) and any(map(str.strip, replies[index].values())):
                yield index, [item for style in styles for item in parse_writer_reply(replies[index][style], style)]

    def extract_answers(self, pairs: Sequence[tuple[Excerpt, str]]) -> list[str]:
        replies = dict(self._complete([build_reader_messages(*pair) for pair in pairs], _MAX_ANSWER_TOKENS, 0, 0))
        return [replies[index].strip().partition("\n")[0].strip('".') for index in range(len(pairs))]


def load_writer(name: str) -> EventStream[Writer]:
    """`name` is a model on the hub, a model directory, a GGUF file, or the URL of an OpenAI-compatible server."""
    if is_server_url(name):
        yield Note(text=f"The excerpts go to the writer at {name}.")
        return ChatWriter(connect_server(name))
    if name.lower().endswith(".gguf") or Path(name).is_file():
        return ChatWriter(load_gguf_writer(Path(name)))
    model_directory = yield from download_model(name)
    if is_seq2seq_model(model_directory):
        return Seq2SeqWriter(model_directory)
    return ChatWriter(load_local_writer(model_directory))


def is_server_url(name: str) -> bool:
    return name.startswith(("http://", "https://"))
