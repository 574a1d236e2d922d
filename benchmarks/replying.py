"""How soon the commands respond, and how `pit ask` compares with llama.cpp on the same file."""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from chat_latency import REQUEST

from pit_tui.models.llama import GGUFModel
from pit_tui.schemas.chat import build_user_messages
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace


def time_command(*arguments):
    """Return the seconds until the first output and until the last, and the output."""
    start, times, output = time.perf_counter(), [], b""
    with subprocess.Popen([sys.executable, "-m", "pit_tui", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        while chunk := os.read(process.stdout.fileno(), 2**16):
            times.append(time.perf_counter() - start)
            output += chunk
    return times[0], times[-1], output


def measure_decoding(path, reply):
    """Return the token count of `reply`, and llama.cpp's tokens a second with nothing around its decoding."""
    with closing(GGUFModel(path)) as model:
        token_ids, rates = model.llama.tokenize(reply, add_bos=False), []
        for _ in range(3):
            model.llama.reset()
            model.llama.eval(model.encode_prompt(build_user_messages(REQUEST)))
            start = time.perf_counter()
            for token_id in token_ids:
                model.llama.eval([token_id])
            rates.append(len(token_ids) / (time.perf_counter() - start))
    return len(token_ids), median(rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="a workspace with an exported run")
    workspace_directory = parser.parse_args().workspace
    commands = [["--help"], ["status", "--workspace", workspace_directory]]
    result = {command[0]: median(time_command(*command)[1] for _ in range(5)) for command in commands}
    asks = [time_command("ask", REQUEST, "--workspace", workspace_directory) for _ in range(3)]
    token_count, rate = measure_decoding(get_current_run(Workspace(workspace_directory)).active_gguf_path, asks[0][2])
    result |= {
        "first_token": median(first for first, _, _ in asks),
        "tokens": token_count,
        "llama_cpp": rate,
        "tokens_per_second": median((token_count - 1) / (last - first) for first, last, _ in asks),
    }
    print(json.dumps({name: round(value, 2) for name, value in result.items()}))


if __name__ == "__main__":
    main()
