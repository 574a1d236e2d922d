"""Running a job that trains, and reporting its outcome."""

from collections.abc import Sequence

from pit_tui.cli.export import print_export
from pit_tui.cli.output import print_json, print_text
from pit_tui.cli.progress import JobFailedError, run_request, select_events
from pit_tui.cli.quiz import print_learned_answers, print_report
from pit_tui.exam.assessment import find_warnings, grade_report
from pit_tui.schemas.events import Event, ExamCompleted, ExportCompleted
from pit_tui.schemas.requests import TrainRequest

MAX_MISSES = 5


def run_training_job(request: TrainRequest, device: str | None, as_json: bool, is_demo: bool = False) -> int:
    """Run `request`, print its report and export, and return the exit code for the run's grade."""
    try:
        events = run_request(request, device)
    except JobFailedError as error:
        if select_events(ExamCompleted, error.events):  # the exam explains a rejected run, and outlives a failed export
            print_results(error.events, as_json, is_demo)
        raise
    return print_results(events, as_json, is_demo)


def print_results(events: Sequence[Event], as_json: bool, is_demo: bool = False) -> int:
    """Print the last report in `events` and any export, and return the exit code for the run's grade."""
    report, exports = select_events(ExamCompleted, events)[-1].report, select_events(ExportCompleted, events)
    grade, warnings = grade_report(report), find_warnings(report)
    exit_code = 1 if grade == "failed" else 0  # a poor run is usable, and a small exam is noisy
    if as_json:
        fields = {key: value for record in (report, *exports) for key, value in record}
        print_json(fields | {"grade": grade, "warnings": warnings})
        return exit_code
    print_report(report, 0 if is_demo else MAX_MISSES)
    if is_demo:
        print_learned_answers(report)
    for export in exports:
        print_export(export)
    if grade == "failed":
        print_text(f"\nRun {report.run} failed its exam. {' '.join(warnings)}", "bold red", wrap=True)
    elif warnings:
        print_text(f"\n{' '.join(warnings)}", "yellow", wrap=True)
    return exit_code
