"""Deciding what a job trains: nothing, the rest of a run, an update, or the whole library."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from pit_tui.common.records import compute_hash
from pit_tui.pipeline.estimate import compute_max_steps
from pit_tui.pipeline.updates import can_warm_start, move_seen_to_train
from pit_tui.questions.corpus import Corpus
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.run import RunConfig
from pit_tui.workspace.runs import Run, create_run, find_current_run, list_runs, open_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.hardware import detect_hardware
lazy from pit_tui.models.hub import get_revision
lazy from pit_tui.models.precision import choose_weight_format
lazy from pit_tui.models.weights import StoredWeights


def find_or_plan_run(
    workspace: Workspace,
    library: Corpus,
    split: Corpus,
    recipe: Recipe,
    model_directory: Path,
    max_minutes: float | None = None,
) -> Run:
    settings, questions = workspace.settings, library.questions
    assert settings.model
    revision = get_revision(settings.model, model_directory)
    key = compute_hash(
        settings.model,
        revision,
        settings.weights,
        recipe.model_dump_json(exclude={"description"}),
        *(passage.id for passage in (*library.passages, *split.passages)),
        *(one.model_dump_json(exclude={"source", "document"}) for one in (*questions, *split.questions)),
    )
    for run in list_runs(workspace):
        config = run.config
        # A finished run without a limit also serves a request that has one.
        has_limit = config.max_minutes == max_minutes or (not config.max_minutes and run.adapter_path.exists())
        if config.key == key and has_limit and not config.knows_removed:
            parent = config.parent and open_run(workspace, config.parent)
            if parent and not run.adapter_path.exists() and not parent.adapter_path.exists():
                reset_to_base_model(run, questions)
            return run

    hardware, parameter_count = detect_hardware(), StoredWeights(model_directory).parameter_count
    weight_format = choose_weight_format(settings.weights, parameter_count, hardware)
    word_count = library.word_count + split.word_count
    config = RunConfig(
        key=key,
        began=datetime.now().astimezone(),
        model=settings.model,
        revision=revision,
        nf4=weight_format == "nf4",
        dtype=hardware.dtype_name,
        int8=weight_format == "int8",
        recipe_name=settings.recipe,
        recipe=recipe,
        documents={entry.path: entry.digest for entry in library.entries},
        excerpts=tuple(dict.fromkeys(question.excerpt for question in questions if question.excerpt)),
        training_split={entry.path: entry.digest for entry in split.entries},
        most_steps=compute_max_steps(recipe, word_count, parameter_count, weight_format, max_minutes),
        max_minutes=max_minutes,
    )
    if (current := find_current_run(workspace)) and can_warm_start(current, config, questions):
        config, questions = config.replace(parent=current.number), move_seen_to_train(current.questions, questions)
    return create_run(workspace, config, questions)


def reset_to_base_model(run: Run, questions: Sequence[Question]) -> None:
    """Turn an update into a run from the base model."""
    run.delete_results()
    run.update_config(parent=None, drift=0)
    run.save_questions(questions)
