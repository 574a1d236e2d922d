"""`pit quiz`, and the display of an exam report."""

from pathlib import Path
from typing import Annotated

import typer

from pit_tui.cli.options import DeviceOption, JsonOption, LibraryOption, WorkspaceOption
lazy from pit_tui.cli.output import print_json, print_table, print_text, truncate_line
lazy from pit_tui.cli.practice import run_practice
lazy from pit_tui.cli.progress import run_request, select_events
lazy from pit_tui.exam.assessment import find_warnings, grade_report
lazy from pit_tui.exam.formatting import format_document_rows, format_headline, format_score_rows
lazy from pit_tui.schemas.attribution import Support
lazy from pit_tui.schemas.events import ExamCompleted
lazy from pit_tui.schemas.report import Report
lazy from pit_tui.schemas.requests import QuizRequest
lazy from pit_tui.workspace.libraries import open_workspace

_MAX_LEARNED_EXAMPLES = 7

commands = typer.Typer()


@commands.command("quiz")
def show_quiz(
    questions_path: Annotated[
        Path | None, typer.Option("--questions", metavar="F", help="Your own questions and answers.")
    ] = None,
    interactive: Annotated[bool, typer.Option("--interactive", "-i", help="Answer the questions yourself.")] = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the closed-book exam, or take it yourself."""
    workspace = open_workspace(directory, library)
    if interactive:
        if questions_path or as_json:
            raise typer.BadParameter("--interactive can't be combined with --questions or --json.")
        run_practice(workspace, device)
        return
    request = QuizRequest(workspace=workspace.directory, questions_path=questions_path)
    [event] = select_events(ExamCompleted, run_request(request, device))
    grade, warnings = grade_report(event.report), find_warnings(event.report)
    if as_json:
        print_json(dict(event.report) | {"grade": grade, "warnings": warnings})
        return
    print_report(event.report, None)
    if grade == "failed":
        print_text(f"\nRun {event.report.run} failed this exam. {' '.join(warnings)}", "bold red")
    elif warnings:
        print_text(f"\n{' '.join(warnings)}", "yellow")


def print_report(report: Report, max_misses: int | None) -> None:
    """Print the scores and up to `max_misses` wrong replies of each kind. None prints all."""
    print_text(f"\n{format_headline(report)}", "bold")
    print_text()
    print_table(("", "Before", "After"), format_score_rows(report))
    document_rows = format_document_rows(report)
    shown_rows = document_rows if max_misses is None else document_rows[: 2 * max_misses]
    if len(shown_rows) > 1:
        print_text()
        title = "By document" if shown_rows == document_rows else "By document (the weakest)"
        print_table((title, "Before", "After"), shown_rows)

    misses = [answer for answer in report.answers if not answer.right_after]
    if shown := misses[:max_misses]:
        suffix = "" if shown == misses else f" ({len(shown)} of {len(misses)}; `pit quiz` lists all)"
        print_text(f"\nMissed{suffix}", "bold")
    for answer in shown:
        print_text(f"  {answer.question}")
        _print_reply(answer.after, answer.support, truncate=max_misses is not None)
        expected = " ".join(answer.expected.split()) if max_misses is None else truncate_line(answer.expected)
        print_text(f"    expected: {expected}" + (f"  ({answer.source})" if answer.source else ""), "dim")
    if answered := [item for item in report.unanswerable if not item.declined][:max_misses]:
        print_text("\nAnswered, though the documents don't say", "bold")
    for item in answered:
        print_text(f"  {item.question}")
        _print_reply(item.reply, item.support, truncate=max_misses is not None)


def print_learned_answers(report: Report) -> None:
    """Print a few answers that only the fine-tuned model gets right, each from a different source."""
    learned = {answer.source: answer for answer in report.answers if answer.right_after and not answer.right_before}
    if learned:
        print_text("\nWrong before, right now (wordings that it never trained on)", "bold")
    for answer in list(learned.values())[:: len(learned) // _MAX_LEARNED_EXAMPLES + 1]:
        print_text(f"  {answer.question}")
        print_text(f"    before: {truncate_line(answer.before)}", "red")
        print_text(f"    after:  {' '.join(answer.after.split())}", "green")


def _print_reply(reply: str, support: Support | None, *, truncate: bool) -> None:
    verb = "made up" if support == "unsupported" else "said"
    print_text(f"    {verb}: {truncate_line(reply) if truncate else ' '.join(reply.split())}", "red")
