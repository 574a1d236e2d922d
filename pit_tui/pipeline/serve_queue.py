"""Running the server's concurrent requests one at a time on a worker process."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from pit_tui.common.errors import to_user_error
from pit_tui.schemas.events import Event, JobEnded, ReplyChunk, ReplyCompleted
from pit_tui.schemas.requests import ReplyRequest

type ReplyEvent = ReplyChunk | ReplyCompleted | JobEnded

MAX_PENDING_REQUESTS = 64


class ReplyWorker(Protocol):
    """The part of `worker.client.Worker` that the server uses."""

    @property
    def is_alive(self) -> bool: ...
    def run(self, request: ReplyRequest, /) -> Iterator[Event]: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...


@dataclass
class PendingReply:
    events: asyncio.Queue[ReplyEvent] = field(default_factory=asyncio.Queue)
    """Ends with `JobEnded`. It is unbounded, so that a client that reads slowly delays no other."""
    cancelled: threading.Event = field(default_factory=threading.Event)


class ReplyQueue:
    """Serves requests in order of arrival. A worker that has died is replaced for the next request."""

    def __init__(self, create_worker: Callable[[], ReplyWorker], worker: ReplyWorker | None = None) -> None:
        self._create_worker = create_worker
        self._worker = worker or create_worker()
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._slots = threading.Semaphore(MAX_PENDING_REQUESTS)

    def submit_request(self, request: ReplyRequest) -> PendingReply | None:
        """Queue `request`, or return None if `MAX_PENDING_REQUESTS` are waiting."""
        if not self._slots.acquire(blocking=False):
            return None
        pending = PendingReply()
        self._executor.submit(self._run_request, request, pending, asyncio.get_running_loop())
        return pending

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)
        self._worker.close()

    def _run_request(self, request: ReplyRequest, pending: PendingReply, loop: asyncio.AbstractEventLoop) -> None:
        def put_event(event: ReplyEvent) -> None:
            with suppress(RuntimeError):  # the event loop is closed at shutdown
                loop.call_soon_threadsafe(pending.events.put_nowait, event)

        try:
            if pending.cancelled.is_set():
                return
            if not self._worker.is_alive:
                self._worker.close()
                self._worker = self._create_worker()
            for event in self._worker.run(request):
                if pending.cancelled.is_set():
                    self._worker.stop()
                elif isinstance(event, ReplyChunk | ReplyCompleted | JobEnded):
                    put_event(event)
        except Exception as error:
            put_event(JobEnded(outcome="failed", cause=str(to_user_error(error))))
        finally:
            self._slots.release()
