"""The requests that the CLI and the app send to the worker: one class for each action."""

import json
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field

from pit_tui.common.records import Record
from pit_tui.schemas.chat import Message
from pit_tui.schemas.events import LONG_JOB_SECONDS, CostEstimated, Event
from pit_tui.schemas.export_options import AUTO
from pit_tui.schemas.recipe import Weights

type UserPath = Annotated[Path, AfterValidator(Path.expanduser)]

REQUEST_TYPES: dict[str, type[Request]] = {}
"""Each subclass of `Request` that sets `action`, by that action."""


class Request(Record):
    action: ClassVar[str]
    workspace: Path

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "action" in vars(cls):
            REQUEST_TYPES[cls.action] = cls

    def needs_confirmation(self, event: Event) -> bool:
        """Return whether the worker pauses after `event`, until the client resumes or stops the job."""
        return False

    def to_line(self) -> str:
        # Unlike pydantic's encoder, json accepts the surrogates in a file name that is not valid Unicode.
        return json.dumps({"action": self.action, **self.model_dump()}, default=str) + "\n"

    @staticmethod
    def from_line(line: str | bytes) -> Request:
        fields = json.loads(line)
        return REQUEST_TYPES[fields.pop("action")].model_validate(fields)


class SettingsOverrides(Record):
    """Values that replace the workspace's stored settings. None keeps the stored value."""

    model: str | None = None
    recipe: str | None = None
    writer: str | None = None
    weights: Weights | None = None
    training_split: str | None = None


class AddRequest(Request):
    action = "add"
    paths: tuple[Path, ...] = ()
    include: tuple[str, ...] = ()
    """Glob patterns of the configuration files and scripts to read in the directories."""
    omit_secrets: bool | None = None
    """Whether lines that look like passwords are left out. None keeps the remembered choice."""


class RemoveRequest(Request):
    action = "remove"
    paths: tuple[Path, ...]


class QuestionsRequest(AddRequest, SettingsOverrides):
    action = "questions"
    questions_path: UserPath | None = None
    """A question set to import."""
    output_path: UserPath | None = None
    """Where to export the questions."""
    layout: Literal["table", "messages", "alpaca"] = "table"
    force: bool = False


class TrainingOptions(SettingsOverrides):
    max_minutes: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """A limit on training time. None trains for as long as the recipe asks."""


class EstimateRequest(Request, TrainingOptions):
    action = "estimate"


class TrainRequest(AddRequest, TrainingOptions):
    action = "train"
    confirm_long_job: bool = False
    """Whether an estimate above `LONG_JOB_SECONDS` needs the user's confirmation."""

    def needs_confirmation(self, event: Event) -> bool:
        return self.confirm_long_job and isinstance(event, CostEstimated) and event.seconds > LONG_JOB_SECONDS


class QuizRequest(Request):
    action = "quiz"
    questions_path: UserPath | None = None
    """A question set to use in place of the run's exam."""


class ExportRequest(Request):
    action = "export"
    quant: str = AUTO
    format: str = "gguf"
    output_path: UserPath | None = None
    ollama: str | None = None
    """The name under which Ollama registers the model."""
    force: bool = False


class LearnRequest(TrainRequest, ExportRequest):
    action = "learn"


class ReplyRequest(Request):
    action = "reply"
    messages: tuple[Message, ...]
    compare: bool = False
    """Whether the base model replies too."""
    open_book: bool = False
    """Whether the best-matching excerpts go into the prompt."""
    model: str | None = None
    """The base model for an open-book reply. None is the workspace's."""
    max_new_tokens: int | None = None
    stop_sequences: tuple[str, ...] = ()


class DoctorRequest(Request):
    action = "doctor"


class BenchmarkRequest(Request, SettingsOverrides):
    action = "bench"
    data_directory: UserPath
    recipes: tuple[str, ...]
    limit: int | None = None
    """The number of test documents."""
    train_limit: int | None = None
    """The number of documents in the training split."""
    seed: int | None = None
    retention_path: UserPath | None = None
    """A general-knowledge question set to use in place of the bundled probes."""
