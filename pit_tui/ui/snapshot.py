"""Everything that the app shows of a workspace. It is read in a thread, so that the app stays responsive."""

from collections.abc import Sequence
from dataclasses import dataclass

from pit_tui.exam.assessment import Grade, grade_report
from pit_tui.schemas.document import Document, Passage
from pit_tui.schemas.library import collect_passages
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import ExportResult, Report
from pit_tui.schemas.settings import Settings
from pit_tui.ui.training_history import TrainingHistory
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import Run, list_runs
from pit_tui.workspace.status import Status, read_status
from pit_tui.workspace.workspace import Workspace

_MAX_PLOTTED_RUNS = 4


@dataclass(frozen=True)
class Snapshot:
    settings: Settings
    status: Status
    documents: dict[str, Document]
    """By path."""
    passages: dict[str, Passage]
    """By id."""
    questions: list[Question]
    search_texts: list[str]
    """One for each of `questions`."""
    report: Report | None
    export_results: list[ExportResult]
    histories: dict[int, TrainingHistory]
    """By run number."""
    is_stale: bool
    """Whether the documents or the questions have changed since the current run."""
    rejected_run: int | None
    """The latest run, if it failed its exam and so did not become the current run."""

    @property
    def grade(self) -> Grade | None:
        return grade_report(self.report) if self.report else None

    @property
    def knows_removed(self) -> bool:
        return bool(self.status.current and self.status.current.knows_removed)

    @property
    def has_unfinished_run(self) -> bool:
        return bool(self.status.runs) and not self.status.runs[-1].scores


def read_snapshot(workspace: Workspace) -> Snapshot:
    entries, questions, runs = read_library(workspace), read_current_questions(workspace), list_runs(workspace)
    status = read_status(workspace)
    current_run = next((run for run in runs if status.current and run.number == status.current.run), None)
    has_changed_documents = any(document.state in ("new", "changed") for document in status.documents)
    return Snapshot(
        settings=workspace.settings,
        status=status,
        documents={entry.path: entry.document for entry in entries},
        passages={passage.id: passage for passage in collect_passages(entries)},
        questions=questions,
        search_texts=list(map(build_search_text, questions)),
        report=current_run.report if current_run else None,
        export_results=current_run.export_results if current_run else [],
        histories={run.number: TrainingHistory.from_events(run.read_events()) for run in runs[-_MAX_PLOTTED_RUNS:]},
        is_stale=has_changed_documents
        or not current_run
        or _get_training_keys(current_run.questions) != _get_training_keys(questions),
        rejected_run=runs[-1].number if runs and runs[-1] is not current_run and _has_failed(runs[-1]) else None,
    )


def build_search_text(question: Question) -> str:
    return f"{question.text} {question.answer} {question.source}".casefold()


def _get_training_keys(questions: Sequence[Question]) -> set[tuple[str, str, int]]:
    return {(question.text, question.answer, question.again) for question in questions}


def _has_failed(run: Run) -> bool:
    report = run.report
    return report is not None and grade_report(report) == "failed"
