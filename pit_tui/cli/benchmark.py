"""`pit bench`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from pit_tui.cli.options import DeviceOption, JsonOption, LibraryOption, ModelOption, WeightsOption, WorkspaceOption
lazy from pit_tui.cli.output import print_json, print_table, print_text
lazy from pit_tui.cli.progress import run_request, select_events
lazy from pit_tui.common.formatting import format_count, format_duration
lazy from pit_tui.schemas.benchmark import BenchmarkResult
lazy from pit_tui.schemas.events import BenchmarkCompleted
lazy from pit_tui.schemas.requests import BenchmarkRequest
lazy from pit_tui.workspace.libraries import open_workspace

commands = typer.Typer()


@commands.command("bench")
def compare_recipes(
    data: Annotated[Path, typer.Argument(help="A directory with test/ and train/, each with doc.jsonl and qa.jsonl.")],
    recipes: Annotated[
        list[str] | None, typer.Option("--recipe", metavar="R", help="Repeat it to compare. paper is all the paper's.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Test on N documents.")] = None,
    train_limit: Annotated[int | None, typer.Option(min=1, metavar="N", help="Use N training documents.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, metavar="S", help="Draw the documents at random, and seed the recipes.")
    ] = None,
    retention: Annotated[
        Path | None, typer.Option(metavar="F", help="General questions and answers, in place of pit's own.")
    ] = None,
    model: ModelOption = None,
    weights: WeightsOption = None,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare recipes on a data set."""
    request = BenchmarkRequest(
        workspace=open_workspace(directory, library).directory,
        model=model,
        weights=weights,
        data_directory=data,
        recipes=tuple(recipes or ["default"]),
        limit=limit,
        train_limit=train_limit,
        seed=seed,
        retention_path=retention,
    )
    results = [event.result for event in select_events(BenchmarkCompleted, run_request(request, device))]
    (print_json if as_json else print_comparison)(results)


def print_comparison(results: Sequence[BenchmarkResult]) -> None:
    rows = [format_result(result) for result in results]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    print_text(f"\nPercent of {format_count(results[0].questions, 'question')}, with 95% intervals.", "dim")
    if any(result.protocol == "own" for result in results):
        print_text("* An easier protocol: training uses questions or answers about the test documents.", "dim")


def format_result(result: BenchmarkResult) -> dict[str, str]:
    """Return the table cells of `result`, by column heading."""

    def format_score(name: str) -> str:
        return "{:.1f} ({:.0f}-{:.0f})".format(getattr(result, name), *result.intervals[name])

    return {
        "Recipe": f"{result.recipe} *" if result.protocol == "own" else result.recipe,
        "Exact match": format_score("exact"),
        "Answer recall": format_score("recall"),
        "ROUGE-L": format_score("rouge_l"),
        "Perplexity": "" if result.perplexity is None else f"{result.perplexity:.2f}",
        "Retention": "" if result.retention is None else f"{result.retention:.0f}",
        "Tokens": f"{result.tokens:,}" if result.tokens else "",
        "Training": format_duration(result.seconds) if result.tokens else "",
    }
