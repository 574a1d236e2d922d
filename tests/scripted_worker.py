"""The real CLI and worker server around a scripted job, which loads no model.

`python scripted_worker.py ARGUMENT...` runs the CLI. A request's `model` field names the function in `JOBS` to run.
"""

import os
import sys
import time

from pit_tui.cli import main as cli
from pit_tui.common.errors import PitError
from pit_tui.schemas.events import CostEstimated, ExamCompleted, Note, Progress, StageStarted, StepCompleted
from pit_tui.schemas.report import ProbeResults, Report, Scores
from pit_tui.worker import client, server


def build_report(percent):
    before, after = (Scores(exact=value, recall=value, rouge_l=value) for value in (10, percent))
    probes = ProbeResults(general=20, general_of=30, chat=6, chat_of=6)
    return Report(
        run=1, questions=100, before=before, after=after, probes_before=probes, probes_after=probes, answers=()
    )


def train(percent=90, estimate_seconds=60):
    yield CostEstimated(hardware="CPU", recommended="a", model="a", seconds=estimate_seconds)
    yield StageStarted(stage="questions")
    yield Progress(task="Writing questions", done=1, total=1)
    yield StageStarted(stage="training")
    yield StepCompleted(step=1, steps=1, phase="all", loss=1, tokens_per_second=1, seconds_left=57)
    yield ExamCompleted(report=build_report(percent))


def reject_run():
    yield from train(percent=5)
    raise PitError("Run 1 failed its exam.")


def block():
    yield Note(text="blocked")
    time.sleep(600)


def crash():
    yield Note(text="crashing")
    os._exit(7)


def use_standard_streams():
    print("printed by a library", flush=True)
    yield Note(text=f"stdin holds {sys.stdin.read()!r}")
    yield from train()


def report_device():
    yield Note(text=f"device {os.environ.get('PIT_DEVICE')}")
    yield from train()


JOBS = {
    "device": report_device,
    "good": train,
    "poor": lambda: train(percent=19),
    "failed": lambda: train(percent=5),
    "long": lambda: train(estimate_seconds=3 * 86400),
    "rejected": reject_run,
    "blocked": block,
    "crash": crash,
    "streams": use_standard_streams,
}

if __name__ == "__main__":
    if sys.argv[1:] == ["--server"]:
        server.dispatch_request = lambda request: JOBS[request.model]()
        server.main()
    client.WORKER_COMMAND = (sys.executable, __file__, "--server")
    cli.main()
