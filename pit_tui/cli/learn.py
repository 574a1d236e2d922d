"""`pit learn`, `pit train` and `pit demo`."""

import math
import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pit_tui.cli.options import (
    DeviceOption,
    ForceOption,
    IncludeOption,
    JsonOption,
    LibraryOption,
    ModelOption,
    OllamaOption,
    OmitSecretsOption,
    OptionalPathsArgument,
    OutputOption,
    QuantOption,
    RecipeOption,
    TrainingSplitOption,
    WeightsOption,
    WorkspaceOption,
    WriterOption,
)
from pit_tui.schemas.export_options import AUTO
lazy from pit_tui.cli.output import print_error, print_text, stderr_console
lazy from pit_tui.cli.progress import is_interactive
lazy from pit_tui.cli.results import run_training_job
lazy from pit_tui.common.errors import PitError
lazy from pit_tui.common.resources import get_bundled_directory
lazy from pit_tui.models.catalog import TEST_MODEL
lazy from pit_tui.pipeline.watch import watch_documents
lazy from pit_tui.schemas.requests import LearnRequest, TrainRequest
lazy from pit_tui.workspace.libraries import open_workspace
lazy from pit_tui.workspace.library import read_library
lazy from pit_tui.workspace.workspace import Workspace

commands = typer.Typer()


def _check_positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value:g} is not a positive number.")
    return value


MaxMinutesOption = Annotated[
    float | None,
    typer.Option("--max-minutes", callback=_check_positive, metavar="N", help="Limit training to N minutes."),
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Don't ask before a job of over two hours.")]
DebounceOption = Annotated[
    float,
    typer.Option(
        "--debounce",
        callback=_check_positive,
        metavar="S",
        help="With --watch: seconds without a change before an update.",
    ),
]


@commands.command("demo")
def run_demo(
    directory: Annotated[
        Path | None, typer.Option("--workspace", metavar="DIR", help="Where the demo is kept.")
    ] = None,
    model: ModelOption = None,
    recipe: RecipeOption = "quick",
    max_minutes: MaxMinutesOption = None,
    device: DeviceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run the whole job on the sample documents."""
    samples = get_bundled_directory("sample_docs").resolve()
    workspace = Workspace(directory or (Path(value) if (value := os.environ.get("PIT_WORKSPACE")) else None))
    if not directory or any(not Path(entry.path).is_relative_to(samples) for entry in read_library(workspace)):
        workspace = Workspace(workspace.directory / "demo")  # the samples never mix with the user's documents
    request = LearnRequest(
        workspace=workspace.directory,
        paths=(samples,),
        model=model or TEST_MODEL,
        recipe=recipe,
        max_minutes=max_minutes,
    )
    exit_code = run_training_job(request, device, as_json, is_demo=True)
    if not as_json:
        print_text(f"\nTalk to it: pit chat --workspace {shlex.quote(str(workspace.directory))}")
    raise typer.Exit(exit_code)


@commands.command("learn")
def learn_documents(
    paths: OptionalPathsArgument = None,
    include: IncludeOption = None,
    omit_secrets: OmitSecretsOption = None,
    model: ModelOption = None,
    recipe: RecipeOption = None,
    training_split: TrainingSplitOption = None,
    writer: WriterOption = None,
    weights: WeightsOption = None,
    max_minutes: MaxMinutesOption = None,
    quant: QuantOption = AUTO,
    output_path: OutputOption = None,
    ollama: OllamaOption = None,
    force: ForceOption = False,
    watch: Annotated[bool, typer.Option("--watch", help="Update whenever the documents change.")] = False,
    debounce_seconds: DebounceOption = 30,
    yes: YesOption = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add, write questions, train, examine and export."""
    request = LearnRequest(
        workspace=open_workspace(directory, library).directory,
        paths=tuple(paths or ()),
        include=tuple(include or ()),
        omit_secrets=omit_secrets,
        model=model,
        recipe=recipe,
        training_split=training_split,
        writer=writer,
        weights=weights,
        max_minutes=max_minutes,
        confirm_long_job=is_interactive() and not yes,
        quant=quant,
        output_path=output_path,
        ollama=ollama,
        force=force,
    )
    if watch:
        _learn_continuously(request, device, as_json, debounce_seconds)
    raise typer.Exit(run_training_job(request, device, as_json))


def _learn_continuously(request: LearnRequest, device: str | None, as_json: bool, debounce_seconds: float) -> None:
    """Run `request`, and again after each change, until Ctrl-C. Only an error in the first job is raised."""
    for index, _ in enumerate(watch_documents(Workspace(request.workspace), debounce_seconds)):
        try:
            run_training_job(request, device, as_json)
        except PitError as error:
            if index == 0:
                raise
            print_error(error)
        # The workspace now remembers the paths, and nobody may be present to confirm an update.
        request = request.replace(paths=(), include=(), omit_secrets=None, confirm_long_job=False)
        print_text("Watching for changes. Ctrl-C ends it.", "dim", stderr_console)


@commands.command("train")
def train_model(
    model: ModelOption = None,
    recipe: RecipeOption = None,
    training_split: TrainingSplitOption = None,
    writer: WriterOption = None,
    weights: WeightsOption = None,
    max_minutes: MaxMinutesOption = None,
    yes: YesOption = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train and examine one run, or resume it."""
    request = TrainRequest(
        workspace=open_workspace(directory, library).directory,
        model=model,
        recipe=recipe,
        training_split=training_split,
        writer=writer,
        weights=weights,
        max_minutes=max_minutes,
        confirm_long_job=is_interactive() and not yes,
    )
    raise typer.Exit(run_training_job(request, device, as_json))
