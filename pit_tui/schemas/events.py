"""The events that the pipeline yields to the CLI and the app. Each is serialised as one line of JSON."""

import json
from collections.abc import Generator
from typing import ClassVar, Literal

from pit_tui.common.records import Record
from pit_tui.schemas.attribution import Attribution
from pit_tui.schemas.benchmark import BenchmarkResult
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import ExportResult, Report

Stage = Literal["documents", "questions", "training", "exam", "export"]

LONG_JOB_SECONDS = 2 * 3600
"""The user is asked before a job whose estimate exceeds this."""


class Event(Record):
    tag: ClassVar[str] = ""
    """The value of the "event" key, where it is not the class name."""

    def to_line(self) -> str:
        return json.dumps({"event": self.tag or type(self).__name__, **self.model_dump()}) + "\n"

    @staticmethod
    def from_line(line: str | bytes) -> Event:
        fields = json.loads(line)
        event_types = {subclass.tag or subclass.__name__: subclass for subclass in Event.__subclasses__()}
        return event_types[fields.pop("event")].model_validate(fields)


type EventStream[T] = Generator[Event, None, T]
"""A generator that yields events as it runs, and returns a result."""


class StageStarted(Event):
    stage: Stage


class Progress(Event):
    task: str
    done: int
    total: int


class Note(Event):
    text: str
    warning: bool = False


class FileSkipped(Event):
    path: str
    reason: str


class QuestionsGenerated(Event):
    """Newly generated questions, before filtering and splitting."""

    questions: list[Question]


class RunOpened(Event):
    """The training and validation events that follow belong to this run."""

    run: int


class StepCompleted(Event):
    tag = "Stepped"  # stored in events.jsonl
    step: int
    steps: int
    phase: str
    loss: float
    tokens_per_second: float
    seconds_left: float
    memory: int = 0
    """Bytes in use, on the GPU if there is one."""
    tokens: int = 0
    seconds: float = 0
    """The duration of this step."""


class ValidationCompleted(Event):
    tag = "Measured"  # stored in events.jsonl
    step: int
    perplexity: float
    """On a fixed sample of passages. It measures memorisation, not recall."""
    accuracy: float | None = None
    """The percentage of validation questions that are answered correctly."""


class CostEstimated(Event):
    """The estimated cost of a job, in seconds and bytes. With a model of unknown size, the figures are 0."""

    hardware: str
    recommended: str
    model: str
    seconds: float = 0
    memory: int = 0
    disk: int = 0
    download: int = 0
    fits: bool = True
    """Whether this computer has the memory."""


class ExamCompleted(Event):
    report: Report


class ExportCompleted(Event):
    export: ExportResult | None
    """The scores of a GGUF file."""
    path: str
    modelfile: str | None = None
    card: str
    commands: list[str] = []  # noqa: RUF012 (pydantic copies it)
    exam_failures: tuple[str, ...] = ()
    """Why the run failed its exam. Empty if it passed."""


class ReplyChunk(Event):
    """The next chunk of a streamed reply."""

    text: str
    untrained: bool = False


class ReplyCompleted(Event):
    """A whole reply with its check. When comparing, the base model's chunks follow it."""

    reply: str
    attribution: Attribution
    run: int | None = None
    """The run that replied, or None for an open-book reply."""
    finish_reason: Literal["stop", "length"] = "stop"
    prompt_token_count: int = 0
    completion_token_count: int = 0


class BenchmarkCompleted(Event):
    """A row of `pit bench`."""

    result: BenchmarkResult


class DiagnosticReported(Event):
    """One result of `pit doctor`. `remedy` is set if it is a problem."""

    subject: str
    finding: str
    remedy: str = ""


class JobEnded(Event):
    """The last event of every job."""

    outcome: Literal["done", "stopped", "failed"]
    cause: str = ""
    remedy: str = ""
    resumable: bool = False
    """Whether repeating the same request may succeed."""
