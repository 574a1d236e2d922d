"""CPU time of adding, listing and removing many short notes, by the size of the library."""

import argparse
import json
import random
import string
import tempfile
import time
from pathlib import Path

from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.removal import remove_paths
from pit_tui.workspace.status import read_status
from pit_tui.workspace.workspace import Workspace


def write_notes(directory, note_count):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    paths = [directory / f"note {index}.md" for index in range(note_count)]
    directory.mkdir()
    for path in paths:
        path.write_text(" ".join(" ".join(rng.choices(vocabulary, k=10)).capitalize() + "." for _ in range(5)))
    return paths


def measure_cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return round(time.process_time() - start, 2)


def measure_library(directory, note_count):
    paths, workspace = write_notes(directory / "notes", note_count), Workspace(directory / "workspace")
    with workspace.lock():
        return {
            "notes": note_count,
            "add": measure_cpu_seconds(add_paths, workspace, [directory / "notes"]),
            "rescan": measure_cpu_seconds(add_paths, workspace, []),
            "status": measure_cpu_seconds(read_status, workspace),
            "remove_by_name": measure_cpu_seconds(remove_paths, workspace, paths),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, nargs="+", default=[1000, 4000])
    for note_count in parser.parse_args().notes:
        with tempfile.TemporaryDirectory() as directory:
            print(json.dumps(measure_library(Path(directory), note_count)))


if __name__ == "__main__":
    main()
