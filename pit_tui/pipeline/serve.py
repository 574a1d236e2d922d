"""The OpenAI-compatible HTTP API of `pit serve`."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from pit_tui.common.errors import PitError
from pit_tui.common.files import format_validation_error
from pit_tui.exam.formatting import build_attribution_json
from pit_tui.pipeline.serve_access import AccessMiddleware, AccessPolicy, build_error_body, build_error_response
from pit_tui.pipeline.serve_queue import MAX_PENDING_REQUESTS, PendingReply, ReplyEvent, ReplyQueue
from pit_tui.schemas.events import JobEnded, ReplyChunk, ReplyCompleted
from pit_tui.schemas.openai import ChatCompletionRequest
from pit_tui.schemas.requests import ReplyRequest
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace

MODEL_NAME = "pit"
MAX_REQUEST_BYTES = 2**20
_DISCONNECT_POLL_SECONDS = 0.25


def create_app(workspace: Workspace, queue: ReplyQueue, policy: AccessPolicy) -> Starlette:
    """Return the ASGI application. Each request is answered by the run that is current when its turn comes."""

    def describe_model() -> dict[str, object]:
        created = int(get_current_run(workspace).config.began.timestamp())
        return {"id": MODEL_NAME, "object": "model", "created": created, "owned_by": "pit"}

    async def list_models(request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [describe_model()]})

    async def get_model(request: Request) -> Response:
        return JSONResponse(describe_model())

    async def create_completion(request: Request) -> Response:
        body = ChatCompletionRequest.model_validate_json(await request.body())
        get_current_run(workspace)
        pending = queue.submit_request(
            ReplyRequest(
                workspace=workspace.directory,
                messages=tuple(message.to_message() for message in body.messages),
                max_new_tokens=body.max_completion_tokens or body.max_tokens,
                stop_sequences=body.stop,
            )
        )
        if not pending:
            return build_error_response(429, f"{MAX_PENDING_REQUESTS} requests are waiting. Try again later.")
        # The status is sent only once it is known that the reply has started.
        while isinstance(event := await _wait_for_event(request, pending), ReplyChunk) and not body.stream:
            pass
        if isinstance(event, JobEnded):
            return build_error_response(*_describe_failure(event))
        if isinstance(event, ReplyCompleted) and not body.stream:
            return JSONResponse(_build_completion(event))
        include_usage = bool(body.stream_options and body.stream_options.include_usage)
        chunks = _stream_completion(event, pending, include_usage)
        return StreamingResponse(chunks, media_type="text/event-stream", headers={"Cache-Control": "no-store"})

    cors = Middleware(CORSMiddleware, allow_origins=policy.allowed_origins, allow_methods=["*"], allow_headers=["*"])
    return Starlette(
        routes=[
            Route("/v1/models", list_models),
            Route(f"/v1/models/{MODEL_NAME}", get_model),
            Route("/v1/chat/completions", create_completion, methods=["POST"]),
        ],
        middleware=[*([cors] if policy.allowed_origins else []), Middleware(AccessMiddleware, policy=policy)],
        exception_handlers=dict.fromkeys((HTTPException, ValidationError, PitError, ClientDisconnect), _handle_error),
        max_body_size=MAX_REQUEST_BYTES,
    )


async def _wait_for_event(request: Request, pending: PendingReply) -> ReplyEvent:
    """Return the reply's next event. Cancel the reply if the client has disconnected."""
    while not await request.is_disconnected():
        with suppress(TimeoutError):
            return await asyncio.wait_for(pending.events.get(), _DISCONNECT_POLL_SECONDS)
    pending.cancelled.set()
    raise ClientDisconnect


async def _stream_completion(event: ReplyEvent, pending: PendingReply, include_usage: bool) -> AsyncIterator[str]:
    """Yield server-sent events, from the reply's first `event` on. The chunk that ends it carries the sources."""
    header = _build_header("chat.completion.chunk")

    def format_chunk(delta: dict[str, str], finish_reason: str | None = None, **fields: object) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return _format_event({**header, "choices": [choice], **fields})

    try:
        yield format_chunk({"role": "assistant", "content": ""})
        while isinstance(event, ReplyChunk):
            yield format_chunk({"content": event.text})
            event = await pending.events.get()
        if isinstance(event, JobEnded):
            yield _format_event(build_error_body(*_describe_failure(event)))
            return
        yield format_chunk({}, event.finish_reason, **_build_extra_fields(event))
        if include_usage:
            yield _format_event({**header, "choices": [], "usage": _build_usage(event)})
        yield "data: [DONE]\n\n"
    finally:
        pending.cancelled.set()


def _build_completion(event: ReplyCompleted) -> dict[str, object]:
    message = {"role": "assistant", "content": event.reply}
    choice = {"index": 0, "message": message, "finish_reason": event.finish_reason}
    header = _build_header("chat.completion")
    return {**header, "choices": [choice], "usage": _build_usage(event), **_build_extra_fields(event)}


def _build_header(object_type: str) -> dict[str, object]:
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": object_type,
        "created": int(time.time()),
        "model": MODEL_NAME,
    }


def _build_extra_fields(event: ReplyCompleted) -> dict[str, object]:
    return {"system_fingerprint": f"run-{event.run}", **build_attribution_json(event.attribution)}


def _build_usage(event: ReplyCompleted) -> dict[str, int]:
    return {
        "prompt_tokens": event.prompt_token_count,
        "completion_tokens": event.completion_token_count,
        "total_tokens": event.prompt_token_count + event.completion_token_count,
    }


def _format_event(data: dict[str, object]) -> str:
    return f"data: {json.dumps(data)}\n\n"


def _describe_failure(event: JobEnded) -> tuple[int, str, str | None]:
    """Return the HTTP status, the message and OpenAI's error code."""
    message = f"{event.cause} {event.remedy}".strip() or "The server is shutting down."
    if "too long" in event.cause:
        return 400, message, "context_length_exceeded"
    return 503 if event.resumable or event.outcome == "stopped" else 500, message, None


async def _handle_error(request: Request, error: Any) -> Response:
    match error:
        case ValidationError():
            return build_error_response(400, f"Invalid request: {format_validation_error(error)}.")
        case HTTPException():
            return build_error_response(error.status_code, f"{request.method} {request.url.path}: {error.detail}.")
        case _:
            return build_error_response(503, str(error))
