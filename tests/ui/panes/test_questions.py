import re

from ui_harness import SHED_QUOTATION, get_screen_text, open_app, press_keys, submit_text, wait_for_text

from pit_tui.schemas.events import QuestionsGenerated
from pit_tui.schemas.question import Question
from pit_tui.workspace.edits import read_current_questions


async def test_the_list_has_headings_and_stays_at_its_first_row_while_questions_arrive(library):
    async with open_app(library[0], "f2") as pilot:
        questions = [Question(text=f"Question {index}?", answer="Yes") for index in range(50)]
        pilot.app.visible_pane.handle_event(QuestionsGenerated(questions=questions))
        await wait_for_text(pilot, "56 questions")
        assert re.search(r"For +Question +Answer.*\n.*› study +What is the padlock code\?", get_screen_text(pilot))
        await press_keys(pilot, "end")
        assert re.search(r"For +Question +Answer(?s:.*)› study +Question 49\?", get_screen_text(pilot))


async def test_questions_are_searched_edited_rejected_added_and_restored(library):
    workspace, questions = library
    async with open_app(workspace, "f2", "slash", *"olga", "enter") as pilot:
        assert "3 questions of 6" in get_screen_text(pilot)
        await press_keys(pilot, "e", "tab", "ctrl+j", *"Ok", "enter")
        await press_keys(pilot, "down", "r")
        await press_keys(pilot, "a", *"Why", "tab")
        await submit_text(pilot, "So")
        answers = {question.text: question.answer for question in read_current_questions(workspace)}
        assert answers["What is the padlock code?"] == f"{SHED_QUOTATION}\nOk"
        assert "Who has the spare key?" not in answers
        assert answers["Why"] == "So"
        await press_keys(pilot, *"uuu")
        assert read_current_questions(workspace) == questions
