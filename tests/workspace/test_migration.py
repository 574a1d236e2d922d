import json
import shutil
from pathlib import Path

import pytest
from tiny import PAIRS, run_job
from workspace_helpers import add, find_word, remove, write_file, write_questions

from pit_tui.common.errors import PitError
from pit_tui.schemas.events import ReplyChunk
from pit_tui.schemas.settings import FORMAT_VERSION
from pit_tui.workspace import migration
from pit_tui.workspace.cleanup import prune_workspace
from pit_tui.workspace.edits import read_current_questions, read_edits, undo_edit
from pit_tui.workspace.library import read_library
from pit_tui.workspace.outputs import is_own_ollama_model, is_own_output
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.status import read_status
from pit_tui.workspace.user_questions import read_imported_questions
from pit_tui.workspace.workspace import Workspace

VERSIONS = range(1, FORMAT_VERSION + 1)


@pytest.fixture
def copy_workspace(tmp_path, monkeypatch, request):
    stored_directory = request.config.rootpath / "tests/workspaces"
    shutil.copytree(stored_directory / "model", tmp_path / "model")
    monkeypatch.chdir(tmp_path)  # the stored runs name their model by a relative path
    return lambda version: Workspace(shutil.copytree(stored_directory / f"format-{version}", tmp_path / "workspace"))


@pytest.fixture
def edited_workspace(copy_workspace):
    """A format 5 workspace with one edit of each kind, as the app stored them, and an imported question."""
    workspace = copy_workspace(5)
    rows = {row["text"]: row for row in map(json.loads, workspace.questions_path.read_text().splitlines())}
    code, key = rows["What is the shed code?"], rows["Who holds the spare key?"]
    lapsed = code | {"text": "What was the code?", "answer": "1111", "passage": "0" * 16}
    edits = [
        {"old": code, "new": code | {"answer": "4417#"}, "every_wording": True},
        {"old": key, "new": key | {"text": "Who can let me in?"}},
        {"old": rows["Who has the key?"]},
        {"old": lapsed, "new": lapsed | {"answer": "1111#"}},
        {"new": {"text": "Where is the spare key?", "answer": "Under the pot", "clue": "", "topics": []}},
    ]
    write_lines(workspace.edits_path, edits)
    write_lines(
        workspace.imported_path, [{"text": "Who built it?", "answer": "Ida", "source": "shed.md", "fresh": False}]
    )
    return workspace


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def read_files(workspace):
    return {path: path.read_bytes() for path in workspace.directory.rglob("[!.]*") if path.is_file()}


def read_contents(workspace):
    run = get_current_run(workspace)
    questions = read_current_questions(workspace), read_imported_questions(workspace), read_edits(workspace)
    return read_library(workspace), questions, run.config, run.questions, run.report, run.exports


def ask_about_key(workspace):
    events = run_job(workspace, "reply", messages=[{"role": "user", "content": PAIRS["Olga"][0]}])
    return "".join(event.text for event in events if isinstance(event, ReplyChunk))


def migrate(workspace):
    with workspace.lock():
        assert workspace.settings.format == FORMAT_VERSION


@pytest.mark.parametrize("version", VERSIONS)
def test_each_format_is_read_without_a_write_as_it_is_after_migration(copy_workspace, version):
    workspace = copy_workspace(version)
    files, contents = read_files(workspace), read_contents(workspace)
    assert read_status(workspace).current.exports
    assert read_files(workspace) == files
    migrate(workspace)
    assert read_contents(Workspace(workspace.directory)) == contents
    [entry], run = read_library(workspace), get_current_run(workspace)
    assert run.config.document_versions == {entry.id: entry.text_hash}
    assert {question.document for question in run.questions} == {entry.id}
    assert len(run.read_events()) > 10


@pytest.mark.parametrize("version", VERSIONS)
def test_each_format_answers_read_only_and_exports_after_migration(copy_workspace, monkeypatch, version):
    workspace = copy_workspace(version)
    expected = "Olga" if version < 6 else get_current_run(workspace).questions[0].answer
    files = read_files(workspace)
    with monkeypatch.context() as read_only:
        read_only.setattr("os.access", lambda *_: False)  # root may write anywhere
        assert ask_about_key(workspace) == expected
    assert read_files(workspace) == files
    assert {answer.source for answer in run_job(workspace, "quiz")[-1].report.answers} == {"shed.md, line 3"}
    assert run_job(workspace, "export", quant="F16")[-1].export.quant == "F16"
    assert ask_about_key(workspace) == expected
    assert workspace.settings.format == FORMAT_VERSION


def test_edits_and_imports_survive_new_written_questions(edited_workspace):
    migrate(edited_workspace)
    own = [question for question in write_questions(edited_workspace) if not question.excerpt]
    assert {question.text: question.answer for question in own} == {
        "Who built it?": "Ida",
        "Who can let me in?": "Olga",
        "Where is the spare key?": "Under the pot",
    } | dict.fromkeys(PAIRS["4417"][:4], "4417#")
    assert {question.split for question in own} == {"train"}
    assert [edit.old.text for edit in read_edits(edited_workspace) if not edit.new] == ["Who has the key?"]


def test_a_migrated_edit_lapses_with_its_sentence(edited_workspace, tmp_path):
    add(
        edited_workspace,
        write_file(tmp_path / "shed.md", "# Shed\n\nThe code for the shed is 9052. Olga has the spare key."),
    )
    answers = {question.text: question.answer for question in write_questions(edited_workspace)}
    assert ("4417#" in answers.values(), answers["Who can let me in?"]) == (False, "Olga")


def test_migrated_edits_and_imports_go_with_their_document(edited_workspace):
    remove(edited_workspace, Path("/notes/shed.md"))
    for word in ("4417#", "let me in", "Under the pot", "Who built", "shed.md"):
        assert find_word(edited_workspace.directory, word) == []


def test_a_write_without_the_lock_migrates_first(edited_workspace):
    edits = read_edits(edited_workspace)
    undo_edit(edited_workspace)
    assert (edited_workspace.settings.format, read_edits(edited_workspace)) == (FORMAT_VERSION, edits[:-1])


@pytest.mark.parametrize("write_count", range(1, 6))
def test_an_interrupted_migration_is_repeated_with_the_same_result(edited_workspace, monkeypatch, write_count):
    expected, write_records, remaining = read_contents(edited_workspace), migration.write_records, [None] * write_count

    def write_then_fail(*arguments):
        write_records(*arguments)
        remaining.pop()
        if not remaining:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(migration, "write_records", write_then_fail)
        migrate(edited_workspace)
    migrate(workspace := Workspace(edited_workspace.directory))
    assert read_contents(workspace) == expected


def test_a_damaged_file_is_named_and_nothing_is_migrated(edited_workspace):
    edited_workspace.imported_path.write_text("{oops\n")
    files = read_files(edited_workspace)
    with pytest.raises(PitError, match=r"Line 1 of .*imported\.jsonl"):
        migrate(edited_workspace)
    assert read_files(edited_workspace) == files


def test_earlier_exports_stay_known_and_only_unchanged_ones_count_as_own(copy_workspace, tmp_path):
    workspace = copy_workspace(5)
    (model := tmp_path / "model.gguf").write_text("weights")
    (card := tmp_path / "model.card.md").write_text("A card.")
    modelfile = write_file(tmp_path / "model.Modelfile", "edited at another time")
    write_lines(workspace.runs_directory / "1/copies.jsonl", [{"place": str(model)}, {"place": "Ollama's shed"}])
    own_split = write_file(workspace.directory / "training-split/notes.md", "Roses like sun.")
    migrate(workspace)
    assert [is_own_output(workspace, path) for path in (model, card, modelfile)] == [True, True, False]
    assert is_own_ollama_model(workspace, "shed")
    assert own_split.exists()
    assert {str(model), "Ollama's shed"} <= set(remove(workspace, Path("/notes/shed.md")).elsewhere)


def test_a_remembered_recipe_that_is_no_longer_bundled_becomes_the_default(copy_workspace):
    workspace = copy_workspace(5)
    workspace.update_settings(recipe="thorough")
    assert workspace.settings.recipe == "default"
    migrate(workspace)
    assert workspace.settings.recipe == "default"


def test_removal_and_pruning_delete_every_file_of_a_real_run(copy_workspace):
    workspace = copy_workspace(FORMAT_VERSION)
    remove(workspace, Path("/notes/shed.md"))
    with pytest.raises(PitError, match="learned a document that has been removed"):
        run_job(workspace, "export")
    prune_workspace(workspace)
    assert [list(directory.iterdir()) for directory in workspace.subdirectories] == [[], [], []]
    assert find_word(workspace.directory, "Olga") == find_word(workspace.directory, "shed") == []
