import pytest
from workspace_helpers import export_model, export_questions, learn, remove, write_file

from pit_tui.common.errors import PitError
from pit_tui.workspace.cleanup import prune_workspace
from pit_tui.workspace.outputs import check_output_path, is_own_ollama_model, record_ollama_model, record_output


def test_only_an_unchanged_export_is_overwritten_without_force(workspace, notes, tmp_path):
    learn(workspace, notes)
    export_questions(workspace, path := tmp_path / "questions.csv")
    check_output_path(workspace, path)
    with pytest.raises(PitError, match="pit didn't write it"):
        check_output_path(workspace, write_file(tmp_path / "mine.csv", path.read_text()))
    path.write_text(path.read_text().replace("4417", "9052"))
    with pytest.raises(PitError, match="has changed since pit wrote it"):
        check_output_path(workspace, path)
    check_output_path(workspace, path, force=True)


def test_no_export_replaces_a_file_of_the_workspace(workspace, notes):
    learn(workspace, notes)
    with pytest.raises(PitError, match="workspace's own files"):
        check_output_path(workspace, workspace.questions_path, force=True)


def test_removal_lists_every_export_that_knows_the_document_and_no_other(workspace, notes, tmp_path):
    learn(workspace, notes / "bins.md")
    export_model(workspace, tmp_path / "before.gguf")
    run = learn(workspace, notes)
    export_model(workspace, tmp_path / "moved.gguf")
    (tmp_path / "moved.gguf").rename(tmp_path / "elsewhere.gguf")
    export_questions(workspace, tmp_path / "questions.csv")
    for name in ("README.md", "adapter_model.safetensors"):
        record_output(workspace, write_file(tmp_path / "peft" / name, name), run, directory=tmp_path / "peft")
    record_ollama_model(workspace, "notes", run)
    assert (is_own_ollama_model(workspace, "notes"), is_own_ollama_model(workspace, "other")) == (True, False)
    removal = remove(workspace, notes / "shed.md")
    assert removal.elsewhere == [str(tmp_path / "questions.csv"), str(tmp_path / "peft"), "Ollama's notes"]
    assert removal.moved == [str(tmp_path / "moved.gguf")]


def test_an_export_is_still_listed_after_its_run_was_deleted(workspace, notes, tmp_path):
    learn(workspace, notes)
    export_model(workspace, tmp_path / "model.gguf")
    remove(workspace, notes / "shed.md")
    prune_workspace(workspace)
    assert learn(workspace, write_file(tmp_path / "roses.md", "Prune the roses in March.")).number == 1
    assert remove(workspace, tmp_path / "roses.md").elsewhere == []
    assert remove(workspace, notes / "bins.md").elsewhere == [str(tmp_path / "model.gguf")]
