import re

from textual.widgets import Input
from ui_harness import get_screen_text, open_app, press_keys, submit_text

from pit_tui.workspace.edits import read_edits
from pit_tui.workspace.runs import get_current_run


async def test_the_report_shows_unsupported_replies_coverage_and_manual_marks(trained_workspace):
    async with open_app(trained_workspace, "f4") as pilot:
        screen_text = get_screen_text(pilot)
        assert re.search(r"Unsupported replies +25%", screen_text)
        assert re.search(r"can quote +50%", screen_text)
        assert "Turn the dial. (not in your documents)" in screen_text

        await press_keys(pilot, "o")
        screen_text = get_screen_text(pilot)
        assert "4 of 4*" in screen_text
        assert "✓*" in screen_text
        assert "* marked by you" in screen_text
        assert sum(answer.overruled for answer in get_current_run(trained_workspace).report.answers) == 1


async def test_exam_misses_and_own_misses_are_trained_again(trained_workspace, worker):
    async with open_app(trained_workspace, "f4") as pilot:
        pilot.app.query_one("#expected", Input).value = "Ida"
        pilot.app.query_one("#own-question").focus()
        await pilot.pause()
        await submit_text(pilot, "Who keeps the spare key?")
        assert "Expected  Ida" in get_screen_text(pilot)
        await press_keys(pilot, "f4", "t", "enter")
        assert [edit.new.text for edit in read_edits(trained_workspace)] == [
            "Who keeps the spare key?",
            "Which light do I wait for?",
        ]
        assert worker.requests[-1].action == "train"
