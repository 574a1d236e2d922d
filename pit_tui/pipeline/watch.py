"""Detecting changes to a workspace's documents.

It polls, because that sees exactly the files that a job would read, on network drives too, and a busy unrelated file
in the same directory can't delay an update.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pit_tui.workspace.status import read_status
from pit_tui.workspace.workspace import Workspace

POLL_SECONDS = 2.0
MAX_SCAN_DUTY_CYCLE = 0.05
"""The largest share of the time that is spent scanning a large library."""

type FileVersion = tuple[str, int, int]
"""A file's path, size and modification time in nanoseconds."""


def watch_documents(workspace: Workspace, debounce_seconds: float) -> Iterator[None]:
    """Yield at once, then whenever new or changed documents have been unmodified for `debounce_seconds`.

    The caller runs a job at each yield. An edit made during that job triggers another. A file version triggers at most
    one, so a job that fails is not repeated until something changes.
    """
    while True:
        attempted = scan_pending_files(workspace)
        yield
        previous, changed_at = attempted, time.monotonic()
        while True:
            scan_start = time.monotonic()
            if (pending := scan_pending_files(workspace)) != previous:
                previous, changed_at = pending, scan_start
            if pending - attempted and scan_start - changed_at >= debounce_seconds:
                break
            time.sleep(max(POLL_SECONDS, (time.monotonic() - scan_start) / MAX_SCAN_DUTY_CYCLE))


def scan_pending_files(workspace: Workspace) -> set[FileVersion]:
    """Return the existing files whose present content the current run has not learned."""
    pending = set()
    for document in read_status(workspace).documents:
        if document.state != "learned":
            with suppress(OSError):
                stat = Path(document.path).stat()
                pending.add((document.path, stat.st_size, stat.st_mtime_ns))
    return pending
