"""Replying to a conversation with a GGUF file, and checking the reply."""

from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

from pit_tui.exam.attribution import check_reply
from pit_tui.exam.intent import build_query
from pit_tui.exam.sources import SourceIndex
from pit_tui.pipeline.export_gguf import ensure_base_model, ensure_chat_model
from pit_tui.pipeline.search import load_index, search_sources
from pit_tui.pipeline.settings import resolve_settings
from pit_tui.schemas.attribution import Source
from pit_tui.schemas.chat import Message
from pit_tui.schemas.events import EventStream, ReplyChunk, ReplyCompleted
from pit_tui.schemas.requests import ReplyRequest, SettingsOverrides
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.llama import GGUFModel

DEFAULT_MAX_NEW_TOKENS = 768
OPEN_BOOK_EXCERPT_COUNT = 4
_OPEN_BOOK_PROMPT = "{excerpts}\n\nAnswer briefly, using only the excerpts above. {question}"

_loaded_models: dict[tuple[Path, int], GGUFModel] = {}


def run_reply(workspace: Workspace, request: ReplyRequest) -> EventStream[None]:
    """Stream the reply, and then its check. The model stays loaded for the next request.

    An open-book reply is the base model's: the fine-tuned one would quote from memory, whatever the prompt says.
    """
    run = None if request.open_book else get_current_run(workspace)
    *_, previous_question, question = ["", *(item.content for item in request.messages if item.role == "user")]
    messages = request.messages
    if run:
        paths = [(yield from ensure_chat_model(workspace, run))]
        if request.compare:
            paths.append((yield from ensure_base_model(workspace, run)))
    else:
        prompt = build_open_book_prompt(load_index(workspace), question, previous_question)
        messages = (*messages[:-1], Message(role="user", content=prompt))
        settings = resolve_settings(workspace.settings, SettingsOverrides(model=request.model))
        paths = [(yield from ensure_base_model(workspace, settings.model))]
    model, *base_models = _load_models(paths)

    reply, max_new_tokens = "", request.max_new_tokens or DEFAULT_MAX_NEW_TOKENS
    pieces = model.generate_reply(messages, max_new_tokens)
    for text in truncate_stream(pieces, request.stop_sequences):
        reply += text
        yield ReplyChunk(text=text)
    has_stop_sequence = next(pieces, None) is not None
    attribution = check_reply(load_index(workspace), question, reply, previous_question, is_open_book=request.open_book)
    yield ReplyCompleted(
        reply=reply,
        attribution=attribution,
        run=run.number if run else None,
        finish_reason="stop" if has_stop_sequence else model.finish_reason,
        prompt_token_count=model.prompt_token_count,
        completion_token_count=model.reply_token_count,
    )
    for base_model in base_models:
        # It gets the last question alone, since the fine-tuned model's earlier replies would inform it.
        for text in base_model.generate_reply(request.messages[-1:], max_new_tokens):
            yield ReplyChunk(text=text, untrained=True)


def build_open_book_prompt(index: SourceIndex, question: str, previous_question: str = "") -> str:
    """Return `question` after its best excerpts. The best comes last, where a small model attends most."""
    sources = search_sources(index, build_query(question, previous_question), OPEN_BOOK_EXCERPT_COUNT)
    excerpts = "\n\n".join(map(_format_excerpt, reversed(sources)))
    return _OPEN_BOOK_PROMPT.format(excerpts=excerpts, question=question) if sources else question


def truncate_stream(pieces: Iterable[str], stop_sequences: Sequence[str]) -> Generator[str]:
    """Yield the text of `pieces` up to the first stop sequence, which may span several pieces."""
    stop_sequences = [sequence for sequence in stop_sequences if sequence]
    held_length = max(map(len, stop_sequences), default=1) - 1
    buffer = ""
    for piece in pieces:
        buffer += piece
        if positions := [buffer.index(sequence) for sequence in stop_sequences if sequence in buffer]:
            buffer = buffer[: min(positions)]
            break
        if (ready_length := len(buffer) - held_length) > 0:
            yield buffer[:ready_length]
            buffer = buffer[ready_length:]
    if buffer:
        yield buffer


def _format_excerpt(source: Source) -> str:
    """Return the excerpt after the opening of its paragraph, which often names its subject."""
    context = f"{source.excerpt.context} … " if source.excerpt and source.excerpt.context else ""
    return f"{source.label}: {context}{source.text}"


def _load_models(paths: Sequence[Path]) -> list[GGUFModel]:
    """Return the model in each file, and close every other. A file that was rewritten is loaded again."""
    keys = [(path, path.stat().st_mtime_ns) for path in paths]
    for key in set(_loaded_models) - set(keys):
        _loaded_models.pop(key).close()
    for key in keys:
        if key not in _loaded_models:
            _loaded_models[key] = GGUFModel(key[0])
    return [_loaded_models[key] for key in keys]
