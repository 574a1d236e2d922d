"""How the CLI runs a job and reports its outcome."""

import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
import scripted_worker
from rich.console import Console
from tiny import run_cli
from typer.testing import CliRunner

from pit_tui.cli import learn
from pit_tui.cli.display import ProgressDisplay
from pit_tui.cli.main import app
from pit_tui.common.errors import PitError
from pit_tui.schemas.events import StepCompleted

COMMAND = [sys.executable, scripted_worker.__file__]


def run_job(job, *arguments, command="learn"):
    arguments = [*COMMAND, command, "--model", job, *arguments]
    return subprocess.run(arguments, input="", capture_output=True, text=True, timeout=120, check=False)


def run_on_terminal(job, *arguments, typed=""):
    """Return the exit code and the terminal's output."""
    controller, terminal = pytest.importorskip("pty").openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*COMMAND, "learn", "--model", job, *arguments], **streams) as process:
        os.close(terminal)
        os.write(controller, typed.encode())
        output = b""
        with suppress(OSError):  # Linux reports the end of a terminal's output as EIO
            while chunk := os.read(controller, 4096):
                output += chunk
    os.close(controller)
    return process.returncode, output.decode()


@pytest.mark.parametrize(
    ("job", "grade", "exit_code"),
    [("good", "good", 0), ("poor", "poor", 0), ("failed", "failed", 1), ("rejected", "failed", 1)],
)
def test_exit_code_and_json_give_the_grade(job, grade, exit_code):
    result = run_job(job, "--json")
    output = json.loads(result.stdout)
    assert (result.returncode, output["grade"], bool(output["warnings"])) == (exit_code, grade, grade != "good")


@pytest.mark.parametrize(("command", "job", "expected"), [("train", "poor", "poor"), ("learn", "failed", "failed")])
def test_the_last_line_names_a_bad_result(command, job, expected):
    assert expected in run_job(job, command=command).stdout.splitlines()[-1]


@pytest.mark.parametrize(("typed", "is_started"), [("y\n", True), ("\n", False), ("\x04", False)])
def test_a_long_job_starts_only_if_confirmed(typed, is_started):
    exit_code, output = run_on_terminal("long", typed=typed)
    assert "Estimate: 3 days" in output and "Start it?" in output
    assert (exit_code, "Questions" in output) == (0 if is_started else 1, is_started)


@pytest.mark.parametrize("arguments", [("good",), ("long", "--yes")])
def test_no_confirmation_for_a_short_job_or_with_yes(arguments):
    exit_code, output = run_on_terminal(*arguments)
    assert (exit_code, "Start it?" in output) == (0, False)


def test_a_script_gets_the_estimate_and_no_prompt():
    result = run_job("long")
    assert (result.returncode, result.stderr.count("Estimate: 3 days")) == (0, 1)


def test_the_estimate_is_erased_at_the_first_step():
    console = Console(file=io.StringIO(), force_terminal=True, width=80, _environ={"TERM": "xterm"})
    with ProgressDisplay(console) as display:
        for event in scripted_worker.train():
            if isinstance(event, StepCompleted):
                assert "Estimate: 60 s" in console.file.getvalue().splitlines()[-1]
            display.handle_event(event)
    output = console.file.getvalue()
    assert "\x1b[2K" in output.rpartition("Estimate")[2].partition("57 s left")[0]  # "erase line"
    assert "Estimate" not in output.partition("57 s left")[2]


def test_a_second_interrupt_stops_a_blocked_job():
    with subprocess.Popen([*COMMAND, "train", "--model", "blocked"], stderr=subprocess.PIPE, text=True) as process:
        assert "blocked" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "Ctrl-C again" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        stderr = process.stderr.read()
    assert (process.returncode, stderr.strip()) == (130, "Stopped. Run the same command to resume.")


def test_the_device_option_overrides_the_environment(monkeypatch):
    monkeypatch.setenv("PIT_DEVICE", "cuda")
    assert "device cpu" in run_job("device", "--device", "cpu").stderr


@pytest.mark.parametrize(("failing_job", "job_count"), [(1, 1), (2, 3)])
def test_watching_ends_only_at_an_error_in_the_first_job(monkeypatch, tmp_path, failing_job, job_count):
    requests = []

    def run_training_job(request, *_):
        requests.append(request)
        if len(requests) == failing_job:
            raise PitError("The disk is full.")

    def watch_documents(*_):
        yield from range(3)
        raise KeyboardInterrupt

    monkeypatch.setattr(learn, "run_training_job", run_training_job)
    monkeypatch.setattr(learn, "watch_documents", watch_documents)
    result = CliRunner().invoke(app, ["learn", str(tmp_path), "--watch"])
    assert result.exit_code == (1 if failing_job == 1 else 130)
    assert [request.paths for request in requests] == [(tmp_path,), (), ()][:job_count]


def test_a_crashed_worker_is_reported():
    result = run_job("crash")
    assert result.returncode == 1
    assert "exited unexpectedly (exit code 7)" in result.stderr


def test_libraries_in_the_worker_cannot_use_the_request_and_event_pipes():
    result = run_job("streams")
    assert result.returncode == 0
    assert "stdin holds ''" in result.stderr


@pytest.mark.parametrize("arguments", [["\x1b[2Jlern"], ["status", "\x1b[2J"], ["status", "--\x1b[2J"]])
def test_a_usage_error_prints_no_escape_sequence(arguments):
    result = run_cli(*arguments)
    assert (result.returncode, "[2J" in result.stderr, "\x1b" in result.stderr) == (2, True, False)


@pytest.mark.parametrize("value", ["0", "-1", "nan", "inf"])
def test_max_minutes_must_be_positive(value):
    result = run_cli("train", f"--max-minutes={value}")
    assert (result.returncode, "not a positive number" in result.stderr) == (2, True)
