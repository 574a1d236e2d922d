"""Measure the app in a pseudo-terminal: time to first paint, key latency, and CPU use during a run.

The workspace has 1,000 generated documents and 50,000 questions. Training events are replayed at a real run's rate.
"""

import fcntl
import json
import os
import pty
import select
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path
from statistics import median

import psutil

from pit_tui.common.files import write_records
from pit_tui.schemas.library import collect_passages
from pit_tui.schemas.question import Question
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.library import read_library
from pit_tui.workspace.workspace import Workspace

# Replaces the worker with two steps a second, and with processes that keep every core busy as training does.
APP_WITH_REPLAYED_EVENTS = """
import os, subprocess, sys, time
from pit_tui.cli.main import main
from pit_tui.schemas import events
from pit_tui.worker.client import Worker
def replay_events(self, request):
    if request.action == "learn":
        busy_loop = f"import os\\nwhile os.getppid() == {os.getpid()}: pass"
        for _ in range(os.process_cpu_count()):
            subprocess.Popen([sys.executable, "-c", busy_loop])
        yield from (events.StageStarted(stage="training"), events.RunOpened(run=1))
        for step in range(1, 900):
            yield events.StepCompleted(
                step=step, steps=900, phase="a", loss=9 / step, tokens_per_second=1, seconds_left=step
            )
            if step % 20 == 0:
                yield events.ValidationCompleted(step=step, perplexity=99 / step, accuracy=step / 9)
            if step > 400:
                time.sleep(0.5)
    yield events.JobEnded(outcome="done")
Worker.run = replay_events
main()
"""
KEY_SEQUENCES = {"F1": b"\x1bOP", "F2": b"\x1bOQ", "F3": b"\x1bOR", "down": b"\x1b[B", "page down": b"\x1b[6~"}
CTRL_R = b"\x12"
# Each key, with output that shows that the app has handled it.
KEY_PRESSES = [
    ("F2", "Write questions"),
    *[("down", "›"), ("page down", "›")] * 3,
    ("F1", "Try the samples"),
    ("F3", "Recipe"),
]


def create_workspace(directory: Path) -> Workspace:
    for index in range(1000):
        (directory / f"note {index}.md").write_text(f"Locker {index} is rented by Ida Brill until 3 May. " * 8)
    with (workspace := Workspace(directory / ".workspace")).lock():
        add_paths(workspace, [directory])
        questions = (
            Question(text=f"Who rents {passage.title}, {index}?", answer="Ida Brill", passage=passage.id)
            for passage in collect_passages(read_library(workspace))
            for index in range(50)
        )
        write_records(workspace.questions_path, questions)
    return workspace


def read_output(terminal_fd: int, expected: str = "", timeout_seconds: float = 60) -> float:
    """Read until `expected` appears or the timeout passes, and return the elapsed seconds."""
    start_time, output = time.perf_counter(), b""
    while (remaining_seconds := start_time + timeout_seconds - time.perf_counter()) > 0:
        if select.select([terminal_fd], [], [], remaining_seconds)[0]:
            output += os.read(terminal_fd, 2**16)
        if expected and expected.encode() in output:
            break
    return time.perf_counter() - start_time


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        workspace = create_workspace(Path(directory))
        terminal_fd, child_fd = pty.openpty()
        fcntl.ioctl(terminal_fd, termios.TIOCSWINSZ, struct.pack("4H", 50, 160, 0, 0))
        command = [sys.executable, "-c", APP_WITH_REPLAYED_EVENTS, "--workspace", workspace.directory]
        process = psutil.Popen(command, stdin=child_fd, stdout=child_fd, stderr=subprocess.STDOUT)
        try:
            results = {"first_paint": read_output(terminal_fd, "Try the samples")}
            results["loaded_after"] = read_output(terminal_fd, "50,000")
            os.write(terminal_fd, CTRL_R)
            read_output(terminal_fd, timeout_seconds=8)
            process.cpu_percent()
            read_output(terminal_fd, timeout_seconds=15)
            results["percent_of_a_core"], latencies = process.cpu_percent(), []
            for key, expected in KEY_PRESSES * 3:
                os.write(terminal_fd, KEY_SEQUENCES[key])
                latencies.append(read_output(terminal_fd, expected, timeout_seconds=2))
                read_output(terminal_fd, timeout_seconds=0.3)
        finally:
            process.kill()
    results |= {"median_key": median(latencies), "slowest_key": max(latencies)}
    print(json.dumps({name: round(value, 3) for name, value in results.items()}))


if __name__ == "__main__":
    main()
