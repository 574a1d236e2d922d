import shutil

from workspace_helpers import add, find_word, learn, remove, write_file

from pit_tui.schemas.report import ExportResult
from pit_tui.workspace.cleanup import prune_workspace
from pit_tui.workspace.runs import list_runs, set_current_run
from pit_tui.workspace.status import read_status
from pit_tui.workspace.workspace import Workspace


def save_export(run):
    write_file(run.get_gguf_path("F16"), "x" * 5000)
    run.save_export(ExportResult(quant="F16", size=5000, questions=1, scores=run.report.after))


def test_pruning_keeps_finished_runs_and_the_current_export(workspace, notes):
    for _ in range(3):
        save_export(learn(workspace, notes))
    list_runs(workspace)[0].adapter_path.unlink()
    write_file(workspace.base_model_directory / "0123456789abcdef.gguf", "cache")
    add(Workspace(workspace.training_split_directory), write_file(notes.parent / "split.md", "Roses like sun."))
    assert prune_workspace(workspace) > 10_000
    assert [(run.number, bool(run.exports)) for run in list_runs(workspace)] == [(2, False), (3, True)]
    assert find_word(workspace.directory, "cache") == find_word(workspace.directory, "Roses") == []
    set_current_run(workspace, 2)
    assert read_status(workspace).current.run == 2


def test_a_truncated_export_counts_as_absent(workspace, notes):
    save_export(run := learn(workspace, notes))
    run.get_gguf_path("F16").write_text("x")
    assert (run.exports, run.active_gguf_path) == ([], None)


def test_no_file_of_the_user_is_deleted_from_the_workspace_directory(workspace, notes):
    learn(workspace, notes)
    learn(workspace)
    names = ["training-split/a.md", "drafts/letter.jsonl", "untrained/mine.gguf", "runs/1/ggml-model.gguf"]
    paths = [write_file(workspace.directory / name, "mine") for name in [*names, "runs/7/log", ".mine.jsonl.part"]]
    prune_workspace(workspace)
    assert remove(workspace, notes / "shed.md").elsewhere == [str(workspace.runs_directory / "1/ggml-model.gguf")]
    prune_workspace(workspace)
    assert list_runs(workspace) == []
    assert all(path.exists() for path in paths)


def test_a_stray_copy_of_a_run_is_no_run_and_is_listed_at_removal(workspace, notes):
    copy = shutil.copytree(learn(workspace, notes).directory, workspace.runs_directory / "1 copy")
    assert [run.run for run in read_status(workspace).runs] == [1]
    assert remove(workspace, notes / "shed.md").elsewhere == [str(copy)]
    prune_workspace(workspace)
    assert (copy / "adapter.safetensors").exists()
