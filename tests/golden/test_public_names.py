"""Commands, options, JSON keys, recipe keys and stored event names keep their spelling. New ones may be added."""

import json
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from pit_tui.cli.main import app
from pit_tui.schemas.benchmark import BenchmarkResult
from pit_tui.schemas.document import Document
from pit_tui.schemas.events import DiagnosticReported, Event, ExportCompleted, StepCompleted, ValidationCompleted
from pit_tui.schemas.library import IngestResult
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.report import Report
from pit_tui.schemas.requests import REQUEST_TYPES
from pit_tui.worker.dispatch import HANDLERS
from pit_tui.workspace.removal import Removal
from pit_tui.workspace.status import RunStatus, Status

EXPECTED = tomllib.loads(Path(__file__).with_name("public_names.toml").read_text("utf-8"))
JSON_MODELS = {
    "add": IngestResult,
    "remove": Removal,
    "read": Document,
    "quiz": Report,
    "export": ExportCompleted,
    "status": Status,
    "runs": RunStatus,
    "doctor": DiagnosticReported,
    "bench": BenchmarkResult,
}


def list_keys(model, mode):
    """Return the dotted path of every key in the JSON schema of `model`."""
    root = model.model_json_schema(mode=mode)

    def walk(schema, prefix):
        if "$ref" in schema:
            yield from walk(root["$defs"][schema["$ref"].rpartition("/")[2]], prefix)
        for name, child in schema.get("properties", {}).items():
            yield prefix + name
            yield from walk(child, f"{prefix}{name}.")
        for child in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
            if isinstance(child, dict):
                yield from walk(child, prefix)

    return set(walk(root, ""))


@pytest.mark.parametrize("command", EXPECTED["options"])
def test_command_options(command):
    options = {option for parameter in get_command(app).commands[command].params for option in parameter.opts}
    assert set(EXPECTED["options"][command]) - options == set()


@pytest.mark.parametrize("command", EXPECTED["json_keys"])
def test_json_keys(command):
    assert set(EXPECTED["json_keys"][command]) - list_keys(JSON_MODELS[command], "serialization") == set()


def test_question_row_keys():
    assert {"question", "answer", "split", "source"} <= set(Question(text="Who?", answer="Olga").row)


def test_recipe_keys():
    assert set(EXPECTED["recipe_keys"]) - list_keys(Recipe, "validation") == set()


def test_stored_events_are_read_and_written_with_the_same_names(request):
    lines = (request.config.rootpath / "tests/workspaces/format-5/runs/1/events.jsonl").read_text().splitlines()
    events = list(map(Event.from_line, lines))
    assert set(map(type, events)) == {StepCompleted, ValidationCompleted}
    for line, event in zip(lines, events, strict=True):
        assert json.loads(line).items() <= json.loads(event.to_line()).items()


def test_every_request_type_has_a_handler():
    assert set(HANDLERS) == set(REQUEST_TYPES.values())
