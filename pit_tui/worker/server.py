"""The worker process.

It reads one request a line from standard input and writes one event a line to standard output. An empty line stops the
current job; "pause" and "resume" suspend and resume it. End of input stops it too, and exits the process.
"""

import os
import queue
import signal
import threading
from contextlib import closing, suppress
from typing import BinaryIO, TextIO

from pit_tui.common.errors import to_user_error
from pit_tui.schemas.events import Event, JobEnded
from pit_tui.schemas.requests import Request
from pit_tui.worker.environment import configure_model_libraries
lazy from pit_tui.worker.dispatch import dispatch_request


class Server:
    def __init__(self, input_stream: BinaryIO, output_stream: TextIO) -> None:
        self.input_stream, self.output_stream = input_stream, output_stream
        self.requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self.stop_requested = threading.Event()
        self.is_paused = False

    def read_input(self) -> None:
        for line in self.input_stream:
            if line.startswith(b"{"):
                self.stop_requested.clear()
                self.is_paused = False
                self.requests.put(Request.from_line(line))
            elif not line.strip():
                self.stop_requested.set()
            else:
                self.is_paused = line == b"pause\n"
        self.request_shutdown()

    def request_shutdown(self, *_: object) -> None:
        self.stop_requested.set()
        self.requests.put(None)

    def serve_requests(self) -> None:
        while request := self.requests.get():
            try:
                self.send_event(self.run_job(request))
            except Exception as error:
                user_error = to_user_error(error)
                self.send_event(JobEnded(outcome="failed", cause=user_error.cause, remedy=user_error.remedy))

    def run_job(self, request: Request) -> JobEnded:
        with closing(dispatch_request(request)) as events:  # closing makes the current step save its state
            for event in events:
                if request.needs_confirmation(event):
                    self.is_paused = True
                self.send_event(event)
                while self.is_paused and not self.stop_requested.wait(0.1):
                    pass
                if self.stop_requested.is_set():
                    return JobEnded(outcome="stopped")
        return JobEnded(outcome="done")

    def send_event(self, event: Event) -> None:
        with suppress(BrokenPipeError):  # the parent has exited, which `read_input` detects too
            self.output_stream.write(event.to_line())
            self.output_stream.flush()


def detach_standard_streams() -> tuple[BinaryIO, TextIO]:
    """Return private copies of stdin and stdout, and redirect the originals to the null device and to stderr.

    Libraries print to stdout. On Windows, loading a native library such as numpy's blocks for as long as another
    thread is reading the stdin pipe (https://github.com/numpy/numpy/issues/24290).
    """
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="ascii")
    null_descriptor = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null_descriptor, 0)
    os.close(null_descriptor)
    os.dup2(2, 1)
    return streams


def main() -> None:
    configure_model_libraries()
    server = Server(*detach_standard_streams())
    os.umask(0o077)
    signal.signal(signal.SIGTERM, server.request_shutdown)
    threading.Thread(target=server.read_input, daemon=True).start()
    server.serve_requests()
    os._exit(0)  # all state is saved, and a download's threads would block a normal exit


if __name__ == "__main__":
    main()
