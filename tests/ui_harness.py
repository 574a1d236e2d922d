"""Helpers for the app's tests: a workspace with a finished run, and a worker that needs no model."""

import asyncio
import threading
from contextlib import asynccontextmanager
from datetime import UTC, datetime

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_records
from pit_tui.exam.attribution import check_reply
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.pipeline.search import load_index
from pit_tui.questions.excerpts import build_excerpts
from pit_tui.schemas.events import (
    CostEstimated,
    JobEnded,
    ReplyChunk,
    ReplyCompleted,
    StepCompleted,
    ValidationCompleted,
)
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Answer, ProbeResults, Report, Scores
from pit_tui.schemas.run import RunConfig
from pit_tui.ui.app import PitApp
from pit_tui.worker.dispatch import dispatch_request
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import create_run
from pit_tui.workspace.workspace import Workspace

NOTES = {
    "shed.md": "# Shed\n\nThe padlock code is 4417. Olga has the spare key.\n",
    "boiler.md": "# Boiler\n\nTo restart it:\n\n- Hold the *red* button for 5 seconds.\n- Wait for the green light.\n",
}
QUESTIONS = {
    "shed.md": ("What is the padlock code?", "Who has the spare key?", "How do I open the shed?"),
    "boiler.md": ("How do I restart the boiler?", "How long do I hold the button?", "Which light do I wait for?"),
}
SHED_QUOTATION = "Shed: The padlock code is 4417. Olga has the spare key."
RECOMMENDED_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def create_library(directory):
    workspace, questions = Workspace(directory / "workspace"), []
    for name, text in NOTES.items():
        (directory / name).write_text(text)
    with workspace.lock():
        add_paths(workspace, [directory / name for name in NOTES])
        for entry in sorted(read_library(workspace), key=lambda entry: entry.name, reverse=True):
            excerpt = build_excerpts(entry.document.passages)[0]
            questions += [
                Question(
                    text=text,
                    answer=excerpt.quotation,
                    passage=excerpt.passage,
                    document=entry.id,
                    excerpt=excerpt.id,
                    source=f"{entry.name}, {excerpt.location}",
                    split="exam" if index else "train",
                )
                for index, text in enumerate(QUESTIONS[entry.name])
            ]
        write_records(workspace.questions_path, questions)
    return workspace, questions


def build_step_events(last_step, total_steps):
    for step in range(1, last_step + 1):
        phase = "questions" if step <= total_steps // 4 else "documents"
        fields = {"loss": 3 / step**0.5, "tokens_per_second": 300, "seconds_left": 57}
        yield StepCompleted(step=step, steps=total_steps, phase=phase, **fields)
        if step % 20 == 0:
            yield ValidationCompleted(step=step, perplexity=1 + 200 / step, accuracy=90 * step / total_steps)


def add_finished_run(workspace, questions, correct_count=3, general_count=10, is_current=True):
    """Add a run that answers `correct_count` of the 4 exam questions and `general_count` of 10 general ones."""
    config = RunConfig(
        key=f"{correct_count} {general_count}",
        began=datetime.now(UTC),
        model=RECOMMENDED_MODEL,
        revision="0",
        nf4=False,
        dtype="float32",
        recipe_name="default",
        recipe=load_recipe("default"),
        documents={entry.path: entry.digest for entry in read_library(workspace)},
    )
    answers = [
        Answer(
            question=question.text,
            expected=question.answer,
            source=question.source,
            before="I can't say.",
            after=question.answer if index < correct_count else "Boiler: Turn the dial.",
            right_before=False,
            right_after=index < correct_count,
            support="quoted" if index < correct_count else "unsupported",
        )
        for index, question in enumerate(question for question in questions if question.split == "exam")
    ]
    percent = 100 * correct_count / len(answers)
    with workspace.lock():
        run = create_run(workspace, config, questions)
        run.adapter_path.touch()
        for event in build_step_events(137, 137):
            run.log_event(event)
        report = Report(
            run=run.number,
            questions=len(answers),
            before=Scores(exact=0, recall=0, rouge_l=0),
            after=Scores(exact=percent, recall=percent, rouge_l=percent),
            probes_before=ProbeResults(general=10, general_of=10, chat=4, chat_of=4),
            probes_after=ProbeResults(general=general_count, general_of=10, chat=4, chat_of=4),
            answers=answers,
            unsupported=100 - percent,
            coverage=50,
        )
        run.save_report(report)
        if is_current:
            workspace.update_settings(current=run.number)
    return run


class FakeWorker:
    """Stands in for every `Worker`. Adding and removing documents is real; other jobs are scripted."""

    is_alive = True

    def __init__(self):
        self.requests, self.pause_calls = [], []
        self.reply = SHED_QUOTATION
        self.blocks_reply = False
        self.events = []
        """What a job yields. At a `threading.Event`, it waits until that is set."""
        self.stop_event = threading.Event()

    def run(self, request):
        self.requests.append(request)
        match request.action:
            case "add" | "remove":
                try:
                    yield from dispatch_request(request)
                except PitError as error:
                    yield JobEnded(outcome="failed", cause=error.cause, remedy=error.remedy)
                    return
            case "estimate":
                model = request.model or RECOMMENDED_MODEL
                figures = {"seconds": 600, "memory": 3 * 10**9, "disk": 10**9, "download": 7 * 10**8}
                yield CostEstimated(
                    hardware="2 cores", recommended=RECOMMENDED_MODEL, model=model, fits="4B" not in model, **figures
                )
            case "reply":
                yield ReplyChunk(text=self.reply)
                if self.blocks_reply:
                    self.stop_event.wait(30)
                index = load_index(Workspace(request.workspace))
                attribution = check_reply(index, request.messages[-1].content, self.reply)
                yield ReplyCompleted(reply=self.reply, attribution=attribution)
                if request.compare:
                    yield ReplyChunk(text="No idea.", untrained=True)
            case _:
                for event in self.events:
                    if isinstance(event, threading.Event):
                        event.wait(30)
                    else:
                        yield event
                        if isinstance(event, JobEnded):
                            return
        yield JobEnded(outcome="stopped" if self.stop_event.is_set() else "done")

    def pause(self, is_paused):
        self.pause_calls.append(is_paused)

    def stop(self):
        self.stop_event.set()

    def close(self):
        pass

    kill = close


@asynccontextmanager
async def open_app(workspace, *keys, size=(80, 24)):
    async with PitApp(workspace).run_test(size=size) as pilot:
        await press_keys(pilot)
        await press_keys(pilot, *keys)
        yield pilot


async def wait_until(pilot, condition, timeout_seconds=30):
    await pilot.pause()
    async with asyncio.timeout(timeout_seconds):
        while not condition():
            await pilot.pause(0.02)


async def press_keys(pilot, *keys):
    """Press `keys`, then wait until no job or thread runs and the app shows the workspace's current state."""
    app = pilot.app
    await pilot.press(*keys)
    for _ in range(2):
        await wait_until(pilot, lambda: app.snapshot and not app.job and not len(app.workers))


async def submit_text(pilot, text):
    widget = pilot.app.focused
    setattr(widget, "text" if hasattr(widget, "document") else "value", text)
    await press_keys(pilot, "enter")


def get_screen_text(pilot):
    return "\n".join(strip.text for strip in pilot.app.screen._compositor.render_strips())


async def wait_for_text(pilot, text):
    await wait_until(pilot, lambda: text in get_screen_text(pilot))
