"""The pipeline function that handles each type of request."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

from pit_tui.pipeline.benchmark import run_benchmark
from pit_tui.pipeline.chat import run_reply
from pit_tui.pipeline.doctor import run_diagnostics
from pit_tui.pipeline.estimate import run_estimate
from pit_tui.pipeline.evaluate import run_quiz
from pit_tui.pipeline.export import run_export
from pit_tui.pipeline.generate_questions import run_questions
from pit_tui.pipeline.ingest import add_documents, remove_documents
from pit_tui.pipeline.learn import run_learn
from pit_tui.pipeline.train import run_training
from pit_tui.schemas import requests
from pit_tui.schemas.events import EventStream
from pit_tui.workspace.workspace import Workspace


class Handler(NamedTuple):
    function: Callable[[Workspace, Any], EventStream[None]]
    needs_lock: bool
    """Whether the workspace's write lock is held while `function` runs."""


HANDLERS: dict[type[requests.Request], Handler] = {
    requests.AddRequest: Handler(add_documents, needs_lock=True),
    requests.RemoveRequest: Handler(remove_documents, needs_lock=True),
    requests.QuestionsRequest: Handler(run_questions, needs_lock=True),
    requests.EstimateRequest: Handler(run_estimate, needs_lock=False),
    requests.TrainRequest: Handler(run_training, needs_lock=True),
    requests.QuizRequest: Handler(run_quiz, needs_lock=True),
    requests.ExportRequest: Handler(run_export, needs_lock=True),
    requests.LearnRequest: Handler(run_learn, needs_lock=True),
    requests.ReplyRequest: Handler(run_reply, needs_lock=False),
    requests.DoctorRequest: Handler(run_diagnostics, needs_lock=False),
    requests.BenchmarkRequest: Handler(run_benchmark, needs_lock=False),
}


def dispatch_request(request: requests.Request) -> EventStream[None]:
    """Yield the events of the handler for `request`."""
    handler, workspace = HANDLERS[type(request)], Workspace(request.workspace)
    with workspace.lock() if handler.needs_lock else nullcontext():
        yield from handler.function(workspace, request)
