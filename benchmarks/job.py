"""The whole job through the command line: time by stage, peak memory, and the score on a set's own questions."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil

STAGES = ("Documents", "Questions", "Training", "Exam", "Export")


def run_pit(*arguments):
    """Return a command's JSON result, its seconds by stage, and the peak memory of its processes."""
    command = [sys.executable, "-m", "pit_tui", *map(str, arguments), "--json"]
    timestamps, peak_bytes = [("Start", time.monotonic())], 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, stderr=subprocess.PIPE, text=True)

        def read_progress():
            for line in process.stderr:
                print(line, end="", file=sys.stderr)
                timestamps.extend([(line.strip(), time.monotonic())] * (line.strip() in STAGES))

        (reader := Thread(target=read_progress)).start()
        while reader.is_alive():
            with suppress(psutil.Error):
                peak_bytes = max(peak_bytes, sum(item.memory_info().rss for item in (process, *process.children())))
            reader.join(0.5)
        if process.wait():
            sys.exit(f"pit {arguments[0]} failed")
        output.seek(0)
        result = json.load(output)
    seconds = dict.fromkeys(dict(timestamps), 0)
    for (name, started_at), (_, ended_at) in zip(timestamps, [*timestamps[1:], ("", time.monotonic())], strict=True):
        seconds[name] += round(ended_at - started_at, 1)
    return result, seconds, peak_bytes


def count_words(workspace_option):
    return sum(document["words"] for document in run_pit("status", *workspace_option)[0]["documents"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `pit learn`.")
    parser.add_argument("data", type=Path, help="has docs/ and exam.jsonl")
    parser.add_argument("--workspace", type=Path, help="keep the work here")
    parser.add_argument("--no-quiz", action="store_true", help="skip the set's own questions")
    options, extra_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        workspace_option = "--workspace", options.workspace or temporary_directory
        report, seconds, peak_bytes = run_pit("learn", options.data / "docs", *workspace_option, *extra_arguments)
        words = count_words(workspace_option)
        result = {"words": words, "minutes": round(sum(seconds.values()) / 60, 1), "seconds": seconds}
        result |= {
            "peak_gb": round(peak_bytes / 1e9, 2),
            "unchanged_seconds": round(sum(run_pit("learn", *workspace_option)[1].values()), 1),
        }
        result |= {name: report[name] for name in ("questions", "after", "probes_before", "probes_after", "export")}
        if not options.no_quiz:
            result["independent"] = run_pit("quiz", "--questions", options.data / "exam.jsonl", *workspace_option)[0][
                "after"
            ]
    print(json.dumps(result))


if __name__ == "__main__":
    main()
