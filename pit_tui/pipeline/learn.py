"""The whole job: training, then export."""

from pit_tui.pipeline.export import check_export_request, run_export
from pit_tui.pipeline.train import run_training
from pit_tui.schemas.events import EventStream
from pit_tui.schemas.requests import LearnRequest
from pit_tui.workspace.workspace import Workspace


def run_learn(workspace: Workspace, request: LearnRequest) -> EventStream[None]:
    check_export_request(workspace, request)  # fail before training rather than after it
    yield from run_training(workspace, request)
    yield from run_export(workspace, request)
