"""Start-up time of the commands that run no model: the fastest of several runs, on a stored workspace."""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

DEFAULT_WORKSPACE = Path(__file__).parents[1] / "tests/workspaces/format-5"
COMMANDS = {
    "python": ["-c", "pass"],
    "pit --help": ["-m", "pit_tui", "--help"],
    "pit status": ["-m", "pit_tui", "status"],
}


def measure_command(arguments, environment):
    """Return the wall time and the CPU time of one run, in seconds."""
    start, start_usage = time.perf_counter(), os.times()
    subprocess.run([sys.executable, *arguments], env=environment, stdout=subprocess.DEVNULL, check=True)
    usage = os.times()
    cpu_seconds = usage.children_user + usage.children_system - start_usage.children_user - start_usage.children_system
    return time.perf_counter() - start, cpu_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, default=DEFAULT_WORKSPACE)
    parser.add_argument("--repeats", type=int, default=10)
    options = parser.parse_args()
    environment = os.environ | {"PIT_WORKSPACE": str(options.workspace)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    for name, arguments in COMMANDS.items():
        wall_seconds, cpu_seconds = zip(
            *(measure_command(arguments, environment) for _ in range(options.repeats)), strict=True
        )
        result = {"command": name, "seconds": round(min(wall_seconds), 2), "cpu_seconds": round(min(cpu_seconds), 2)}
        print(json.dumps(result))


if __name__ == "__main__":
    main()
