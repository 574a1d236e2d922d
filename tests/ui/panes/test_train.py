import re
import threading

from ui_harness import build_step_events, get_screen_text, open_app, press_keys, wait_for_text

from pit_tui.models.catalog import CATALOG
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.schemas.events import CostEstimated, RunOpened, StageStarted


async def test_the_pickers_show_costs_and_descriptions_and_set_the_request(library, worker):
    async with open_app(library[0], "f3", "m") as pilot:
        screen_text = get_screen_text(pilot)
        assert re.search(r"› SmolLM2-360M-Instruct +700 MB +3.0 GB +10 min +recommended", screen_text)
        assert re.search(r"Qwen3-4B.* too large", screen_text)
        await press_keys(pilot, "home", "enter")

        await press_keys(pilot, "r")
        assert load_recipe("default").description[:30] in get_screen_text(pilot)
        await press_keys(pilot, "down", "enter")
        assert load_recipe("quick").description[:30] in get_screen_text(pilot)

        await press_keys(pilot, "ctrl+r")
        [request] = [request for request in worker.requests if request.action == "learn"]
        assert (request.model, request.recipe) == (CATALOG[0].name, "quick")


async def test_the_live_time_replaces_the_estimate(library, worker):
    training_started = threading.Event()
    worker.events = [
        CostEstimated(hardware="", recommended="", model="", seconds=720),
        StageStarted(stage="training"),
        RunOpened(run=1),
        training_started,
        *build_step_events(5, 100),
        worker.stop_event,
    ]
    async with open_app(library[0]) as pilot:
        await pilot.press("ctrl+r")
        await wait_for_text(pilot, "12 min")
        training_started.set()
        await wait_for_text(pilot, "57 s left")
        assert "12 min" not in get_screen_text(pilot)
        worker.stop()


async def test_plots_end_at_the_last_step_and_name_the_phases(trained_workspace, worker):
    async with open_app(trained_workspace, "f3") as pilot:
        await wait_for_text(pilot, "Phases: 1 questions  2 documents")
        await wait_for_text(pilot, "137 │")
        assert get_screen_text(pilot).count("137 │") == 3
        assert "left" not in get_screen_text(pilot)
        assert not worker.requests  # an up-to-date run needs no estimate
