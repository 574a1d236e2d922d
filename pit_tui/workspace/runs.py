"""A run: one training of one model on the library as it then stood."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_record, write_records
from pit_tui.schemas.export_options import LORA
from pit_tui.schemas.library import Entry
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import ExportResult, Report
from pit_tui.schemas.run import RunConfig
from pit_tui.workspace.layout import RUN_CONFIG_FILE, RUN_FILES, RUN_RESULT_FILES, RUN_SCRATCH_FILES
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.schemas.events import Event, StepCompleted


@dataclass
class Run:
    workspace: Workspace
    number: int

    @property
    def directory(self) -> Path:
        return self.workspace.runs_directory / str(self.number)

    @property
    def config_path(self) -> Path:
        return self.directory / RUN_CONFIG_FILE

    @property
    def checkpoint_path(self) -> Path:
        return self.directory / "checkpoint.safetensors"

    @property
    def replay_path(self) -> Path:
        return self.directory / "replay.jsonl"

    @property
    def adapter_path(self) -> Path:
        return self.directory / "adapter.safetensors"

    def get_gguf_path(self, quant: str) -> Path:
        return self.directory / f"{quant}.gguf"

    @cached_property
    def config(self) -> RunConfig:
        return self.workspace.read_record(self.config_path, RunConfig)

    def update_config(self, **changes: object) -> None:
        write_record(self.config_path, self.config.replace(**changes))
        del self.config

    @property
    def questions(self) -> list[Question]:
        return self.workspace.read_records(self.directory / "questions.jsonl", Question)

    @property
    def exam_questions(self) -> list[Question]:
        return [question for question in self.questions if question.split == "exam"]

    def save_questions(self, questions: Iterable[Question]) -> None:
        write_records(self.directory / "questions.jsonl", questions)

    @property
    def report(self) -> Report | None:
        path = self.directory / "report.json"
        return self.workspace.read_record(path, Report) if path.exists() else None

    def save_report(self, report: Report) -> None:
        with self.workspace.lock_edits():  # the app saves a user's marks without the write lock
            write_record(self.directory / "report.json", report)

    @property
    def export_results(self) -> list[ExportResult]:
        """The scores of every quantisation that was tried, oldest first."""
        return self.workspace.read_records(self.directory / "exports.jsonl", ExportResult)

    @property
    def exports(self) -> list[ExportResult]:
        """The results whose file exists and has the recorded size. A truncated file counts as absent."""
        paths = ((export, self.get_gguf_path(export.quant)) for export in self.export_results)
        return [export for export, path in paths if path.exists() and path.stat().st_size == export.size]

    @property
    def active_gguf_path(self) -> Path | None:
        """The merged model that was exported last."""
        quants = [export.quant for export in self.exports if export.quant != LORA]
        return self.get_gguf_path(quants[-1]) if quants else None

    def save_export(self, export: ExportResult) -> None:
        others = [other for other in self.export_results if other.quant != export.quant]
        write_records(self.directory / "exports.jsonl", [*others, export])

    def log_event(self, event: Event) -> None:
        path = self.directory / "events.jsonl"
        path.touch(mode=0o600)
        with path.open("a", encoding="utf-8") as file:
            file.write(event.to_line())

    def read_events(self) -> list[Event]:
        path, events = self.directory / "events.jsonl", []
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(ValueError):  # a line truncated by a crash costs a plot one point
                events.append(Event.from_line(line))
        return events

    @property
    def steps(self) -> list[StepCompleted]:
        """One event for each step, although a resumed run may have logged some twice."""
        return list({event.step: event for event in self.read_events() if isinstance(event, StepCompleted)}.values())

    def delete_files(self, names: Iterable[str]) -> None:
        for path in (*self.directory.glob(".*.part"), *(self.directory / name for name in names)):
            path.unlink(missing_ok=True)

    def delete_temporary_files(self) -> None:
        """Delete the files that only unfinished training needs."""
        self.delete_files(RUN_SCRATCH_FILES)

    def delete_results(self) -> None:
        self.delete_files((*RUN_SCRATCH_FILES, *RUN_RESULT_FILES))

    def list_foreign_files(self) -> list[Path]:
        """Return the files in the run's directory that pit didn't write."""
        return sorted(path for path in self.directory.glob("[!.]*") if path.name not in RUN_FILES)


def open_run(workspace: Workspace, number: int) -> Run:
    return Run(workspace, number)


def list_runs(workspace: Workspace) -> list[Run]:
    runs = (Run(workspace, int(directory.name)) for directory in workspace.list_run_directories())
    return [run for run in runs if run.config_path.exists()]


def create_run(workspace: Workspace, config: RunConfig, questions: Sequence[Question]) -> Run:
    """Store a new run, with the ids of the documents that it and its parent learn. The caller holds the lock."""
    run = Run(workspace, max((run.number for run in list_runs(workspace)), default=0) + 1)
    run.directory.mkdir(mode=0o700, exist_ok=True)
    run.delete_files(RUN_FILES)
    run.save_questions(questions)
    versions = dict.fromkeys(Run(workspace, config.parent).config.document_versions, "") if config.parent else {}
    entries = workspace.read_records(workspace.library_path, Entry)
    versions |= {entry.id: entry.text_hash for entry in entries if entry.path in config.documents}
    # The configuration is written last, since it makes the directory a run.
    write_record(run.config_path, config.replace(document_versions=versions))
    return run


def find_current_run(workspace: Workspace) -> Run | None:
    number = workspace.settings.current
    return run if number and (run := Run(workspace, number)).config_path.exists() else None


def get_current_run(workspace: Workspace) -> Run:
    if run := find_current_run(workspace):
        return run
    if number := workspace.settings.current:
        remedy = "Run `pit learn`, or choose another with `pit use`."
        raise PitError(f"Run {number} is gone from the workspace.", remedy)
    raise PitError("No model has been taught in this workspace yet.", "Run `pit learn PATH` first.")


def set_current_run(workspace: Workspace, number: int) -> None:
    if not Run(workspace, number).report:
        raise PitError(f"There is no finished run {number}.", "`pit runs` lists them.")
    with workspace.lock():
        workspace.update_settings(current=number)


def check_exportable(run: Run) -> None:
    if run.config.knows_removed:
        raise PitError(
            f"Run {run.number} learned a document that has been removed, so it can't be exported.",
            "Run `pit learn` to train a model without it.",
        )
