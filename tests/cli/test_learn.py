import os
import signal
import subprocess
import sys

import psutil
import pytest
from tiny import NOTE, make_workspace, run_cli, run_cli_json

from pit_tui.workspace.runs import list_runs
from pit_tui.workspace.workspace import Workspace


def test_learning_again_trains_nothing_and_copies_the_file(trained_directory, tmp_path):
    result = run_cli_json("learn", "--out", tmp_path / "my model.gguf")
    assert result["run"] == 1
    assert (tmp_path / "my model.gguf").read_bytes() == (
        trained_directory / f"runs/1/{result['export']['quant']}.gguf"
    ).read_bytes()
    assert 'FROM "./my model.gguf"' in (tmp_path / "my model.Modelfile").read_text()
    assert (
        run_cli_json("export", "--quant", "q4_k_m", "--out", tmp_path / "my model.gguf")["export"]["quant"] == "Q4_K_M"
    )


def test_imported_questions_are_learned_with_nf4_and_use_restores_the_first_run(trained_directory, tmp_path):
    (tmp_path / "own.csv").write_text("question,answer\nWho has the spare key?,Olga the user\n")
    rows = run_cli_json("questions", "--import", tmp_path / "own.csv")
    assert [row["answer"] for row in rows if row["question"] == "Who has the spare key?"] == ["Olga the user"]
    assert run_cli_json("train", "--weights", "nf4")["run"] == 2
    assert run_cli_json("quiz", "--questions", tmp_path / "own.csv")["after"]["exact"] == 100
    assert run_cli("ask", "Who has the spare key?").stdout == "Olga the user\n"
    assert run_cli_json("use", 1) == {"current": 1}
    assert [(run["current"], "NF4" in run["summary"]) for run in run_cli_json("runs")] == [(True, False), (False, True)]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_run_saves_and_leaves_no_process(models, tmp_path, signal_number):
    workspace = make_workspace(tmp_path, models["smollm"], epochs=5000)
    with subprocess.Popen([sys.executable, "-m", "pit_tui", "train"], stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Training: " in line)
        [worker] = psutil.Process(process.pid).children()
        os.kill(process.pid, signal_number)
        process.communicate()
    worker.wait(60)
    [run] = list_runs(workspace)
    assert process.returncode == (130 if signal_number == signal.SIGINT else -signal_number)
    assert (run.directory / "checkpoint.safetensors").exists()
    assert Workspace(workspace.directory).settings.current is None


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_file_name_in_another_encoding_is_reported_and_skipped(trained_directory, tmp_path):
    (directory := tmp_path / "notes").mkdir()
    (note := directory / os.fsdecode(b"caf\xe9.txt")).write_text("Bins go out on Monday.")
    assert "not valid Unicode" in run_cli("learn", note).stderr
    (directory / "copy.md").write_text(NOTE)
    assert run_cli_json("learn", directory)["run"] == 1
