from textual.widgets import Input
from ui_harness import SHED_QUOTATION, get_screen_text, open_app, press_keys, submit_text, wait_for_text

from pit_tui.workspace.edits import read_current_questions


def get_highlighted_text(pilot):
    strips = pilot.app.screen._compositor.render_strips()
    return " ".join(segment.text for strip in strips for segment in strip if segment.style and segment.style.underline)


async def test_every_reply_is_checked_without_a_key_press(trained_workspace, worker):
    async with open_app(trained_workspace, "f5") as pilot:

        async def ask_question(question, reply):
            worker.reply = reply
            await pilot.press("ctrl+n")
            await submit_text(pilot, question)
            await wait_for_text(pilot, reply[:15])
            return get_screen_text(pilot)

        screen_text = await ask_question("What is the padlock code?", SHED_QUOTATION)
        assert "Quoted from shed.md, line 3" in screen_text
        assert screen_text.count("4417") == 1
        assert "padlock" in get_highlighted_text(pilot)
        assert "Olga" not in get_highlighted_text(pilot)

        screen_text = await ask_question("What is the padlock code?", SHED_QUOTATION.replace("4417", "4471"))
        assert 'The reply says "4471"; the source says "4417"' in screen_text

        for reply in ("I don't know.", "Your landlord keeps it."):
            screen_text = await ask_question("Who has the spare key?", reply)
            assert "Best match: shed.md" in screen_text
            assert "Olga has the spare key." in screen_text

        await ask_question("Write a poem about the sea.", "Waves roll on and on.")
        assert not pilot.app.query_one(".check").display


async def test_a_new_chat_stops_the_running_reply(trained_workspace, worker):
    worker.blocks_reply = True
    async with open_app(trained_workspace, "f5") as pilot:
        await pilot.press(*"padlock", "enter")
        await wait_for_text(pilot, "4417")
        await press_keys(pilot, "ctrl+n")
        assert worker.stop_event.is_set()


async def test_one_key_queues_a_missed_question_and_another_corrects_it(trained_workspace, worker):
    worker.reply = "I don't know."
    async with open_app(trained_workspace, "f5") as pilot:

        def read_answers():
            return {question.text: question.answer for question in read_current_questions(trained_workspace)}

        await submit_text(pilot, "Who keeps a spare key?")
        await press_keys(pilot, "f7")
        assert read_answers()["Who keeps a spare key?"] == SHED_QUOTATION
        assert "Ctrl+R teaches what has changed" in get_screen_text(pilot)

        await submit_text(pilot, "Who painted it?")
        await press_keys(pilot, "f8")
        await submit_text(pilot, "Ida did.")
        assert read_answers()["Who painted it?"] == "Ida did."


async def test_open_book_is_off_by_default_and_its_replies_stay_out_of_closed_book_prompts(trained_workspace, worker):
    async with open_app(trained_workspace, "f5") as pilot:
        for question in ("First?", "Second?", "Third?"):
            await submit_text(pilot, question)
            await press_keys(pilot, "ctrl+o")
        assert [request.open_book for request in worker.requests] == [False, True, False]
        assert [message.content for message in worker.requests[-1].messages] == ["First?", SHED_QUOTATION, "Third?"]

        await pilot.press("up", "up")
        assert pilot.app.query_one("#message", Input).value == "Second?"


async def test_without_a_run_only_open_book_sends_the_question(library, worker):
    async with open_app(library[0], "f5") as pilot:
        await submit_text(pilot, "Who has the spare key?")
        assert not worker.requests
        await press_keys(pilot, "ctrl+o", "enter")
        assert worker.requests[0].messages[-1].content == "Who has the spare key?"


async def test_markup_tags_and_escape_codes_in_a_comparison_are_text(trained_workspace, worker):
    worker.reply = "**Bold** [red]x[/red] <b>y</b> \x1b[2J"
    async with open_app(trained_workspace, "f5", "f9") as pilot:
        await submit_text(pilot, "[b]Hi")
        await wait_for_text(pilot, "Bold [red]x[/red] <b>y</b> \ufffd[2J")
        await wait_for_text(pilot, "No idea.")
        assert "[b]Hi" in get_screen_text(pilot)
