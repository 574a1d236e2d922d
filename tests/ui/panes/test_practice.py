import re

from ui_harness import get_screen_text, open_app, press_keys, submit_text

from pit_tui.workspace.workspace import Workspace


async def test_the_reply_and_the_source_appear_side_by_side_after_an_answer(trained_workspace, worker):
    worker.reply = "Perhaps in the attic."
    async with open_app(trained_workspace, "f4", "m") as pilot:
        pane = pilot.app.visible_pane
        first_question = pane.question
        source_name = first_question.source.split(",")[0]
        assert first_question.text in get_screen_text(pilot)
        assert source_name not in get_screen_text(pilot)
        assert not worker.requests

        await submit_text(pilot, "no idea")
        assert re.search(rf"Not what the source says.*{source_name}.*\n.*Perhaps in the attic", get_screen_text(pilot))
        assert pilot.app.focused.label == "I missed it"

        await press_keys(pilot, "enter")
        assert pane.question.excerpt != first_question.excerpt
        await press_keys(pilot, "enter")
        await press_keys(pilot, "y")
        assert pane.question.excerpt == first_question.excerpt
        assert "1 of 2 learned" in get_screen_text(pilot)


async def test_a_workspace_without_questions_says_so(worker, tmp_path):
    async with open_app(Workspace(tmp_path / "workspace"), "f4", "m") as pilot:
        await press_keys(pilot, "enter")
        assert "no questions" in get_screen_text(pilot)
        await press_keys(pilot, "escape")
        assert pilot.app.visible_pane.TITLE == "Quiz"
