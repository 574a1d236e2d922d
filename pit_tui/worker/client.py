"""The parent's end of the connection to the worker process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from pit_tui.schemas.events import Event, JobEnded
from pit_tui.schemas.requests import Request
from pit_tui.worker.environment import MEMORY_SETTINGS

WORKER_COMMAND = (sys.executable, "-P", "-m", "pit_tui.worker.server")


class Worker:
    """A child process that runs one job at a time. It saves its state and exits when this process does."""

    def __init__(self, device: str | None = None) -> None:
        """`device` overrides PIT_DEVICE in the child's environment."""
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115 (an unread pipe would fill up and block)
        self._process = subprocess.Popen(
            WORKER_COMMAND,
            env=MEMORY_SETTINGS | os.environ | ({"PIT_DEVICE": device} if device else {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("PIT_DEBUG") else self._stderr_file,
            # Ctrl-C reaches only the parent, which calls `stop`. The first option is POSIX's, the second Windows'.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._was_killed = False

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, request: Request) -> Iterator[Event]:
        """Send `request` and yield its events. The last is always `JobEnded`."""
        assert self._process.stdout
        self._send_line(request.to_line())
        for line in self._process.stdout:
            if line.endswith(b"\n"):
                yield (event := Event.from_line(line))
                if isinstance(event, JobEnded):
                    return
        yield self._build_crash_event()

    def stop(self) -> None:
        """Ask the current job to save its state and end."""
        self._send_line("\n")

    def pause(self, paused: bool) -> None:
        self._send_line("pause\n" if paused else "resume\n")

    def close(self) -> None:
        """Stop the current job, and wait for the process to exit."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()
        self._process.wait()

    def kill(self) -> None:
        """End the process without saving. The current job ends as "stopped"."""
        self._was_killed = True
        self._process.kill()

    def _send_line(self, line: str) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # the process has exited or is closed, which `run` reports
            self._process.stdin.write(line.encode())
            self._process.stdin.flush()

    def _build_crash_event(self) -> JobEnded:
        exit_code = self._process.wait()
        if self._was_killed:
            return JobEnded(outcome="stopped")
        self._stderr_file.seek(0)
        last_line = self._stderr_file.read().decode(errors="replace").strip().rpartition("\n")[2]
        if exit_code == -9:
            cause = "The model's process was killed, perhaps for lack of memory."
        else:
            cause = f"The model's process exited unexpectedly ({last_line or f'exit code {exit_code}'})."
        return JobEnded(outcome="failed", resumable=True, cause=cause, remedy="Finished work is kept: run it again.")
