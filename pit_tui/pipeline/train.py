"""Bringing a workspace to a trained, examined and current run of its library."""

from contextlib import closing
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.exam.assessment import find_failures, find_warnings
from pit_tui.pipeline.estimate import estimate_cost
from pit_tui.pipeline.evaluate import load_or_create_report
from pit_tui.pipeline.export import check_gguf_support
from pit_tui.pipeline.generate_questions import write_questions
from pit_tui.pipeline.ingest import add_documents
from pit_tui.pipeline.plan import find_or_plan_run, reset_to_base_model
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.pipeline.settings import resolve_settings
from pit_tui.pipeline.training_split import add_split_questions, read_training_split
from pit_tui.pipeline.updates import MAX_DRIFT, has_general_regression
from pit_tui.questions.corpus import Corpus
from pit_tui.schemas.events import (
    EventStream,
    ExamCompleted,
    Note,
    RunOpened,
    StageStarted,
    StepCompleted,
    ValidationCompleted,
)
from pit_tui.schemas.report import Report
from pit_tui.schemas.requests import TrainRequest
from pit_tui.workspace.cleanup import delete_obsolete_runs
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import Run, list_runs, open_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.config import check_trainable
lazy from pit_tui.models.hub import download_model
lazy from pit_tui.models.selection import choose_base_model
lazy from pit_tui.pipeline.finetune import finetune_run


def run_training(workspace: Workspace, request: TrainRequest) -> EventStream[None]:
    """Every step reuses what is already done."""
    settings = resolve_settings(workspace.settings, request)
    recipe = load_recipe(settings.recipe)
    if request.training_split and not recipe.needs_split:
        cause = f"The recipe {settings.recipe} uses no training split."
        raise PitError(cause, "Add `--recipe paper/pit++`, or leave --training-split out.")
    yield from add_documents(workspace, request)
    entries, model = read_library(workspace), choose_base_model(settings.model)
    split, notices = read_training_split(settings, recipe, Corpus(entries))
    yield from (Note(text=text, warning=True) for text in notices)
    yield estimate_cost(workspace, settings, recipe, Corpus(entries), split, request.max_minutes)
    model_directory = yield from _download_base_model(workspace, model, request)
    workspace.update_settings(model=model, **settings.model_dump(include={"recipe", "weights", "training_split"}))

    questions = yield from write_questions(workspace, entries, recipe, settings.replace(model=model))
    split = yield from add_split_questions(workspace, split, recipe)
    library = Corpus(entries, questions)
    run = find_or_plan_run(workspace, library, split, recipe, model_directory, request.max_minutes)
    yield from finish_training(workspace, run, model_directory, library, split)
    if damage := (yield from _describe_update_damage(workspace, run)):
        yield Note(text=f"Updating has cost {damage}, so the library is learned afresh.")
        reset_to_base_model(run, questions)
        yield from finish_training(workspace, run, model_directory, library, split)
    report = yield from load_or_create_report(workspace, run)
    yield ExamCompleted(report=report)
    yield from _promote_run(workspace, run, report)


def finish_training(
    workspace: Workspace, run: Run, model_directory: Path, library: Corpus, split: Corpus
) -> EventStream[None]:
    yield StageStarted(stage="training")
    yield RunOpened(run=run.number)
    is_trained = run.adapter_path.exists()
    state = "is already trained" if is_trained else "goes on" if run.checkpoint_path.exists() else "begins"
    yield Note(text=f"Run {run.number} {state}: {run.config.summary}.")
    if is_trained:
        return
    with closing(finetune_run(workspace, run, model_directory, library, split)) as events:
        for event in events:
            if isinstance(event, StepCompleted | ValidationCompleted):
                run.log_event(event)
            yield event


def _download_base_model(workspace: Workspace, model: str, request: TrainRequest) -> EventStream[Path]:
    """A new model's configuration is checked before its weights are downloaded."""
    if all(run.config.model != model for run in list_runs(workspace)):
        metadata_directory = yield from download_model(model, weights=False)
        check_trainable(metadata_directory)
        yield from check_gguf_support(model, metadata_directory, request)
    return (yield from download_model(model))


def _describe_update_damage(workspace: Workspace, run: Run) -> EventStream[str]:
    """Return what an update has cost, if that is too much. Otherwise return ""."""
    if not run.config.parent:
        return ""
    if run.config.drift > MAX_DRIFT:
        return f"earlier documents {run.config.drift:.1f} points"
    if workspace.settings.current == run.number:
        return ""
    report = yield from load_or_create_report(workspace, run)
    is_damaged = find_failures(report) or has_general_regression(report, open_run(workspace, run.config.parent).report)
    return "too much of what the model knew" if is_damaged else ""


def _promote_run(workspace: Workspace, run: Run, report: Report) -> EventStream[None]:
    """Make `run` the current run. A failed one becomes current only if there is no other."""
    if (failures := find_failures(report)) and (current := workspace.settings.current) not in (None, run.number):
        raise PitError(
            f"Run {run.number} failed its exam, so run {current} still answers. {' '.join(failures)}",
            f"Try another recipe or model, or take it as it is with `pit use {run.number}`.",
        )
    yield from (Note(text=text, warning=True) for text in find_warnings(report))
    workspace.update_settings(current=run.number)
    yield from (Note(text=text) for text in delete_obsolete_runs(workspace))
