"""Reply time over a long chat, and the time of `pit ask` beside one busy process."""

import argparse
import json
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from pit_tui.models.llama import GGUFModel
from pit_tui.schemas.chat import Message
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace

REQUEST = "Write a long story about a lighthouse keeper."
REPLY_TOKENS = 60


def measure_chat(path, turn_count, clock):
    """Every turn repeats one request and is cut at the same length, so that only the history differs."""
    chat, seconds, token_counts = [], [], []
    with closing(GGUFModel(path)) as model:
        list(model.generate_reply([Message(role="user", content="Hello")], 2))  # pages the weights in
        for _ in range(turn_count):
            chat.append(Message(role="user", content=REQUEST))
            start = clock()
            reply = "".join(model.generate_reply(chat, REPLY_TOKENS))
            seconds.append(clock() - start)
            token_counts.append(model.reply_token_count)
            chat.append(Message(role="assistant", content=reply))
    return {
        "first_turn": seconds[0],
        "last_turn": seconds[-1],
        "median_turn": median(seconds),
        "slowest_turn": max(seconds),
        "min_reply_tokens": min(token_counts),
    }


def time_ask(workspace_directory):
    command, seconds = [sys.executable, "-m", "pit_tui", "ask", REQUEST, "--workspace", workspace_directory], []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def measure_contention(workspace_directory):
    idle_seconds = time_ask(workspace_directory)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy_process:
        try:
            return {"ask_idle": idle_seconds, "ask_beside_busy_process": time_ask(workspace_directory)}
        finally:
            busy_process.kill()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="a workspace with an exported run")
    parser.add_argument("--turns", type=int, default=80)
    parser.add_argument("--cpu-time", action="store_true", help="time the chat in CPU seconds")
    options = parser.parse_args()
    path = get_current_run(Workspace(options.workspace)).active_gguf_path
    result = measure_chat(path, options.turns, time.process_time if options.cpu_time else time.perf_counter)
    result |= measure_contention(options.workspace)
    print(json.dumps({name: round(value, 2) for name, value in result.items()}))


if __name__ == "__main__":
    main()
