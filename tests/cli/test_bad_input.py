import socket

import pytest
from tiny import run_cli

from pit_tui.workspace.workspace import Workspace


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "exit_code", "cause"),
    [
        ("learn nowhere", 1, "nowhere: it doesn't exist"),
        ("learn empty", 1, "no document to read"),
        ("learn broken.pdf", 1, "Can't read broken.pdf"),
        ("add broken.pdf", 1, "Can't read broken.pdf"),
        ("remove broken.pdf", 1, "not in the library"),
        ("learn --recipe quik", 1, "no recipe 'quik'"),
        ("learn --recipe typo.toml", 1, "Did you mean 'epochs'?"),
        ("learn --model ./no/such/model", 1, "No model './no/such/model'"),
        ("learn --model empty", 1, "has no config.json"),
        ("learn --model nobody/nothing", 1, "can't be reached"),
        ("learn --out theirs.gguf", 1, "pit didn't write it"),
        ("learn --out nowhere/model.gguf", 1, "directory doesn't exist"),
        ("export --format peft", 1, "Give --out DIRECTORY"),
        ("questions --writer nothing.gguf", 1, "There is no file nothing.gguf"),
        ("use 7", 1, "no finished run 7"),
        ("ask why --workspace empty", 1, "No model has been taught"),
        ("bench empty", 1, "doc.jsonl"),
        ("learn --recipe paper/pit++", 1, "needs a training split"),
        ("learn --recipe paper/pit++ --training-split nowhere", 1, "nowhere doesn't exist"),
        ("learn --recipe paper/pit++ --training-split empty", 1, "no document to read"),
        ("learn --training-split empty", 1, "uses no training split"),
        ("export --quant Q9", 2, "Q9"),
        ("lern", 2, "neither a command nor a path"),
        ("", 1, "needs a terminal"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(
    trained_directory, tmp_path, monkeypatch, arguments, exit_code, cause
):
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken.pdf").write_text("not a PDF")
    (tmp_path / "theirs.gguf").write_text("someone else's")
    (tmp_path / "typo.toml").write_text(
        '[[phases]]\nname = "a"\nsources = ["passages"]\nepoch = 1\nlearning_rate = 1e-3'
    )
    before = read_files(tmp_path)
    with socket.socket() as closed_socket:  # bound but not listening: the network is down
        closed_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_socket.getsockname()[1]}")
        result = run_cli(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (exit_code, "")
    assert cause in " ".join(result.stderr.split())
    assert result.stderr.count("Error:") == 1
    assert "Traceback" not in result.stderr
    after = read_files(tmp_path)
    if "broken.pdf" in cause:  # the workspace records an unreadable file, so as not to parse it again
        sources_path = Workspace(trained_directory).sources_path
        before[sources_path] = after[sources_path]
    assert after == before
