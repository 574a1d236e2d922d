import pytest
from textual.widgets import Input
from tiny import make_workspace
from ui_harness import (
    add_finished_run,
    get_screen_text,
    open_app,
    press_keys,
    submit_text,
    wait_for_text,
    wait_until,
)

from pit_tui.schemas.events import CostEstimated, JobEnded, Note, StageStarted
from pit_tui.ui.screens.help import HelpScreen
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.libraries import list_libraries


async def test_a_real_worker_survives_a_kill_runs_every_step_and_replies(models, tmp_path):
    workspace = make_workspace(tmp_path, models["smollm"])
    async with open_app(workspace) as pilot:
        app = pilot.app
        await pilot.press("ctrl+r")
        await wait_until(pilot, lambda: app.job)
        app.worker._process.kill()  # as the kernel does when memory runs out
        await wait_for_text(pilot, "was killed")
        assert app.focused.label == "Resume"

        await pilot.press("enter")
        await wait_until(pilot, lambda: app.snapshot.report and not app.job, timeout_seconds=300)
        await press_keys(pilot)
        assert app.visible_pane.TITLE == "Quiz"
        assert app.snapshot.status.current.exports
        assert not app.snapshot.is_stale

        await pilot.press("f5")
        await submit_text(pilot, "Who has the spare key?")
        await wait_for_text(pilot, "shed.md")
    assert not app.worker.is_alive


async def test_a_conflict_between_documents_is_shown_at_start_up(library, tmp_path):
    workspace, _ = library
    (tmp_path / "memo.txt").write_text("Note to self. The padlock code is 9052.")
    with workspace.lock():
        add_paths(workspace, [tmp_path / "memo.txt"])
    async with open_app(workspace, "f2", size=(120, 36)) as pilot:
        await wait_for_text(pilot, "Documents may disagree")
        assert "9052" in get_screen_text(pilot)


async def test_an_open_book_reply_uses_the_model_that_was_picked(library, worker):
    async with open_app(library[0], "f5", "ctrl+o") as pilot:
        pilot.app.panes["Train"].model = "example/picked"
        await submit_text(pilot, "Who has the spare key?")
    assert (worker.requests[-1].open_book, worker.requests[-1].model) == (True, "example/picked")


async def test_an_error_stays_on_its_step(library, worker):
    worker.events = [StageStarted(stage="questions"), JobEnded(outcome="failed", cause="The writer broke.")]
    async with open_app(library[0], "ctrl+r") as pilot:
        assert pilot.app.visible_pane.TITLE == "Questions"
        assert "The writer broke." in get_screen_text(pilot)

        await press_keys(pilot, "f5", "escape")
        screen_text = get_screen_text(pilot)
        assert "The writer broke." not in screen_text
        assert "✗ Questions" in screen_text
        assert "error on Questions (F2)" in screen_text

        await press_keys(pilot, "f2")
        assert "The writer broke." in get_screen_text(pilot)
        await press_keys(pilot, "escape")
        assert "✓ Questions" in get_screen_text(pilot)


async def test_a_warning_is_announced_after_the_job_has_left_its_step(trained_workspace, worker):
    conflict = Note(text="Two documents disagree about the code.", warning=True)
    worker.events = [StageStarted(stage="questions"), conflict, StageStarted(stage="training")]
    async with open_app(trained_workspace, "ctrl+r") as pilot:
        assert "read the warning on Questions (F2)" in get_screen_text(pilot)
        await press_keys(pilot, "f2")
        assert conflict.text in get_screen_text(pilot)


@pytest.mark.parametrize(
    ("correct_count", "general_count", "expected_hint", "expected_tab"),
    [(1, 10, "It gets most answers wrong", "! Quiz"), (4, 0, "This run failed its quiz", "✗ Quiz")],
)
async def test_a_poor_or_failed_run_gets_no_success_mark(
    library, correct_count, general_count, expected_hint, expected_tab
):
    add_finished_run(*library, correct_count, general_count)
    async with open_app(library[0]) as pilot:
        screen_text = get_screen_text(pilot)
        assert expected_hint in screen_text
        assert expected_tab in screen_text
        assert "✓ Train" not in screen_text


async def test_a_failed_update_is_reported_beside_the_run_that_still_answers(library, trained_workspace):
    add_finished_run(*library, general_count=0, is_current=False)
    async with open_app(trained_workspace) as pilot:
        assert "Run 2 failed its quiz, so run 1 still answers." in get_screen_text(pilot)
        assert "✗ Train" in get_screen_text(pilot)


@pytest.mark.parametrize(("key", "expected_pauses"), [("enter", [False]), ("escape", [])])
async def test_a_job_of_over_two_hours_waits_for_confirmation(library, worker, key, expected_pauses):
    worker.events = [CostEstimated(hardware="", recommended="", model="", seconds=3 * 3600), worker.stop_event]
    async with open_app(library[0]) as pilot:
        await pilot.press("ctrl+r")
        await wait_for_text(pilot, "This will take about 3.0 h")
        await pilot.press(key)
        await wait_until(pilot, lambda: not pilot.app.has_dialog)
        await pilot.pause()
        assert worker.requests[0].confirm_long_job
        assert worker.pause_calls == expected_pauses
        assert worker.stop_event.is_set() == (key == "escape")
        worker.stop()


async def test_a_running_job_pauses_refuses_another_and_asks_before_quitting(trained_workspace, worker):
    worker.events = [worker.stop_event]
    async with open_app(trained_workspace, "f3") as pilot:
        await pilot.press("enter", "p", "p", "f5", "h", "i", "enter")
        assert worker.pause_calls == [True, False]
        assert pilot.app.query_one("#message", Input).value == "hi"
        await pilot.press("ctrl+q")
        await wait_for_text(pilot, "Save and quit")
        await press_keys(pilot, "escape", "ctrl+s")
        assert "Stopped. Finished work is kept." in get_screen_text(pilot)


async def test_switching_libraries_replaces_the_documents_and_the_chat(trained_workspace, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    async with open_app(trained_workspace, "f5") as pilot:
        await submit_text(pilot, "What is the padlock code?")
        await press_keys(pilot, "ctrl+l", "tab")
        await submit_text(pilot, "work")
        await wait_for_text(pilot, "0 documents")
        assert "work ▾" in get_screen_text(pilot)
        assert not pilot.app.panes["Chat"].turns

        await submit_text(pilot, str(tmp_path / "shed.md"))
        assert list_libraries() == ["default", "work"]
        await press_keys(pilot, "ctrl+l")
        await press_keys(pilot, "down", "enter")
        await wait_for_text(pilot, "2 documents")


async def test_help_the_command_palette_and_the_stored_theme(trained_workspace):
    async with open_app(trained_workspace, "question_mark") as pilot:
        assert isinstance(pilot.app.screen, HelpScreen)
        initial_theme = pilot.app.theme
        await pilot.press("escape", "ctrl+t", "ctrl+p", *"quiz me")
        await wait_until(pilot, lambda: "Quiz me" in get_screen_text(pilot) and "Go to" not in get_screen_text(pilot))
        await pilot.press("enter")
        await wait_for_text(pilot, "Your turn")
    async with open_app(trained_workspace) as pilot:
        assert pilot.app.theme != initial_theme
