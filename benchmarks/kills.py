"""Kill `pit learn` at random moments, run it again each time, and compare the result with an uninterrupted run's."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

STAGES = ("Questions", "Training", "Exam", "Export")


def run_learn(arguments, stage=None, delay=0.0):
    """Kill both processes `delay` seconds into `stage`. Return the seconds at which each stage began, and the end."""
    command, started_at, times = [sys.executable, "-m", "pit_tui", "learn", *map(str, arguments)], time.monotonic(), {}
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    for line in process.stderr:
        times |= {line.strip(): time.monotonic() - started_at} if line.strip() in STAGES else {}
        if line.strip() == stage:
            time.sleep(delay)
            with suppress(psutil.NoSuchProcess):
                for item in (*process.children(), process):
                    item.kill()
            break
    if process.wait() > 0:
        sys.exit(f"pit failed: {line}")
    return times | {"End": time.monotonic() - started_at, "killed": process.wait() < 0}


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `pit learn`.")
    parser.add_argument("documents", type=Path)
    parser.add_argument("--kills", type=int, default=30)
    options, extra_arguments = parser.parse_known_args()
    rng, kill_counts = random.Random(0), Counter()
    with tempfile.TemporaryDirectory() as temporary_directory:
        reference_directory, killed_directory = Path(temporary_directory, "whole"), Path(temporary_directory, "broken")
        times, status = (
            run_learn([options.documents, "--workspace", reference_directory, *extra_arguments]),
            [sys.executable, "-m", "pit_tui", "status"],
        )
        while kill_counts.total() < options.kills:
            shutil.rmtree(killed_directory, ignore_errors=True)
            arguments = [options.documents, "--workspace", killed_directory, *extra_arguments]
            for stage, following in zip(STAGES, (*STAGES[1:], "End"), strict=True):
                for share in (0.3, 0.5, 0.7, 0.9):  # each try may get further
                    kill_counts[stage] += run_learn(
                        arguments, stage, (times[following] - times[stage]) * share * rng.random()
                    )["killed"]
                    subprocess.run([*status, "--workspace", killed_directory], check=True, capture_output=True)
            run_learn(arguments)
            results = [
                path for path in (reference_directory / "runs/1").iterdir() if path.suffix in (".safetensors", ".gguf")
            ]
            same = {
                path.name: path.read_bytes() == (killed_directory / "runs/1" / path.name).read_bytes()
                for path in results
            }
            print(
                json.dumps(
                    {"kills": kill_counts, "same": same, "left_over": len(list(killed_directory.rglob("*.part")))}
                ),
                flush=True,
            )


if __name__ == "__main__":
    main()
