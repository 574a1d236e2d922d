"""Step 3: the choice of model and recipe, and live plots of training."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Container, Horizontal
from textual.message import Message
from textual.widgets import Button, Static

from pit_tui.common.formatting import format_bytes, format_duration, to_literal_text
from pit_tui.models.catalog import CATALOG
from pit_tui.pipeline.formatting import format_estimate
from pit_tui.schemas.events import CostEstimated, Event, JobEnded, RunOpened, StepCompleted
from pit_tui.schemas.requests import EstimateRequest, Request, TrainRequest
from pit_tui.ui.panes.base import Pane
from pit_tui.ui.screens.picker import Picker
from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import StepState
from pit_tui.ui.training_choices import (
    MODEL_COLUMNS,
    RECIPE_COLUMNS,
    build_model_choices,
    build_recipe_choices,
    read_recipe_description,
)
from pit_tui.ui.training_history import TrainingHistory
from pit_tui.ui.widgets.metric_plot import MetricPlot
from pit_tui.worker.client import Worker
from pit_tui.workspace.runs import open_run

_LEGEND_TEXT = (
    "Loss and perplexity fall as it learns. Accuracy is a quick check that it picks the right text. "
    "The Quiz marks whole replies to other questions."
)
_REDRAW_INTERVAL_SECONDS = 3
_EMPTY_PLOT_STEPS = 100


class TrainPane(Pane):
    TITLE = "Train"
    BINDINGS: ClassVar = [
        ("m", "choose_model", "Model"),
        ("r", "choose_recipe", "Recipe"),
        ("p", "app.toggle_pause", "Pause"),
        ("o", "toggle_overlay", "Earlier runs"),
    ]

    class EstimateReceived(Message):
        def __init__(self, worker: Worker, model: str | None, event: Event) -> None:
            super().__init__()
            self.worker, self.model, self.event = worker, model, event

    def compose(self) -> ComposeResult:
        settings = self.workspace.settings
        self.model, self.recipe = settings.model, settings.recipe
        self.stored_choice = self.model, self.recipe
        self.histories: dict[int, TrainingHistory] = {}
        self.run_number: int | None = None
        self.is_run_live = self.shows_earlier_runs = False
        self.estimates: dict[str | None, Event] = {}
        """By model, where None is the recommended one. A failed estimate is its `JobEnded`."""
        self.estimate_inputs: object = None
        self.estimate_worker: Worker | None = None
        self.model_picker: Picker | None = None
        with Horizontal(classes="controls"):
            yield Button("Train", id="train", variant="primary", compact=True)
            yield Button("Stop", id="stop", compact=True, action="app.stop_job", disabled=True)
            yield Button(id="model", compact=True)
            yield Button(id="recipe", compact=True)
        yield Static(id="recipe-description", classes="line muted")
        yield Static(id="estimate", classes="muted")
        with Container(id="plots"):
            yield MetricPlot("Loss", y_min=0)
            yield MetricPlot("Perplexity", y_min=1, value_format="{:.1f}")
            yield MetricPlot("Accuracy", y_min=0, y_max=100, value_format="{:.0f}%")
        yield Static(id="phases")
        yield Static(id="run-summary", classes="line")
        yield Static(_LEGEND_TEXT, id="legend-text", classes="muted")

    def on_mount(self) -> None:
        self.show_settings()
        self.set_interval(_REDRAW_INTERVAL_SECONDS, self.redraw_plots)

    def on_show(self) -> None:
        self.call_after_refresh(self.redraw_plots)
        self.show_estimate()

    def on_unmount(self) -> None:
        self._cancel_estimates()

    def show_snapshot(self, snapshot: Snapshot) -> None:
        stored_choice = snapshot.settings.model, snapshot.settings.recipe
        if stored_choice != self.stored_choice:  # a job has stored them, perhaps in another process
            self.model, self.recipe = self.stored_choice = stored_choice
            self.show_settings()
        if self.is_run_live and self.run_number:
            self.histories = snapshot.histories | {self.run_number: self.histories[self.run_number]}
        else:
            self.histories, self.run_number = dict(snapshot.histories), max(snapshot.histories, default=None)
        self.redraw_plots()
        self.show_estimate()

    def get_state(self, snapshot: Snapshot) -> StepState:
        current = snapshot.status.current
        if snapshot.knows_removed:
            return StepState("must forget", "warning")
        if snapshot.has_unfinished_run:
            return StepState("stopped")
        if not current:
            return StepState("not yet")
        if snapshot.rejected_run or snapshot.grade == "failed":
            return StepState(f"run {snapshot.rejected_run or current.run} failed", "error")
        if snapshot.is_stale:
            return StepState("out of date")
        return StepState(f"run {current.run}", "success" if snapshot.grade == "good" else "warning")

    def handle_job_started(self, request: Request, is_origin: bool) -> None:
        if isinstance(request, TrainRequest):
            self._cancel_estimates()  # its process would compete with the job for memory and cores
            self._set_estimate_text("")
        self.show_controls(is_paused=False)

    def handle_event(self, event: Event) -> None:
        match event:
            case CostEstimated():
                self._set_estimate_text(format_estimate(event))
            case RunOpened():
                self.run_number, self.is_run_live = event.run, True
                stored_events = open_run(self.workspace, event.run).read_events()
                self.histories[event.run] = TrainingHistory.from_events(stored_events)
            case JobEnded():
                self.is_run_live = False
                self.show_controls(is_paused=False)
            case _ if self.is_run_live and self.run_number:
                self.histories[self.run_number].add_event(event)
                if isinstance(event, StepCompleted):
                    self._set_estimate_text("")  # the live time replaces it

    def show_controls(self, is_paused: bool) -> None:
        label = "Resume" if is_paused else "Pause" if self.is_job_running else "Train"
        self.query_one("#train", Button).label = label
        self.query_one("#stop").disabled = not self.is_job_running
        for button in self.query("#model, #recipe"):
            button.disabled = self.is_job_running

    def show_settings(self) -> None:
        model = self._get_model_name() or "recommended"
        self.query_one("#model", Button).label = to_literal_text(f"Model: {Path(model).name} ▾")
        self.query_one("#recipe", Button).label = to_literal_text(f"Recipe: {Path(self.recipe).name} ▾")
        self.query_one("#recipe-description", Static).update(to_literal_text(read_recipe_description(self.recipe)))
        self.query("#model, #recipe").refresh(layout=True)

    def _get_model_name(self) -> str:
        """Return the chosen model, or else the recommended one once an estimate has named it."""
        estimate = self.estimates.get(None)
        return self.model or (estimate.model if isinstance(estimate, CostEstimated) else "")

    @on(Button.Pressed, "#train")
    async def action_toggle_training(self) -> None:
        if self.is_job_running:
            await self.app.run_action("toggle_pause")
        else:
            self.submit_request(TrainRequest(workspace=self.workspace.directory))

    # Plots

    def action_toggle_overlay(self) -> None:
        self.shows_earlier_runs = not self.shows_earlier_runs
        if self.shows_earlier_runs and len(self.histories) < 2:
            self.notify("There is no earlier run yet.")
        self.redraw_plots()

    def redraw_plots(self) -> None:
        if not self.display:
            return
        current = self.histories.get(self.run_number or 0, TrainingHistory())
        earlier = [history for history in self.histories.values() if history is not current]
        histories = [*earlier, current] if self.shows_earlier_runs else [current]
        last_steps = [history.latest_step.step for history in histories if history.latest_step]
        if self.is_run_live and current.latest_step:
            last_steps.append(current.latest_step.steps)
        metrics = zip(*((item.losses, item.perplexities, item.accuracies) for item in histories), strict=True)
        for plot, runs in zip(self.query(MetricPlot), metrics, strict=True):
            plot.draw_series(runs, max(last_steps, default=_EMPTY_PLOT_STEPS), list(current.phase_starts.values()))
        phases = "  ".join(f"{number} {name}" for number, name in enumerate(current.phase_starts, 1))
        phases_label, phases_text = (
            self.query_one("#phases", Static),
            to_literal_text(f"Phases: {phases}" if phases else ""),
        )
        if phases_label.content != phases_text:  # it may wrap, so an update needs a layout pass
            phases_label.update(phases_text)
        summary = self._format_run_summary(current.latest_step) if current.latest_step else ""
        self.query_one("#run-summary", Static).update(summary, layout=False)

    def _format_run_summary(self, latest: StepCompleted) -> str:
        parts = [f"Run {self.run_number}", f"step {latest.step}/{latest.steps}"]
        if self.is_run_live and latest.step < latest.steps:
            parts.append(f"{format_duration(latest.seconds_left)} left")
        parts.append(f"{latest.tokens_per_second:.0f} tokens/s")
        if latest.memory:
            parts.append(f"{format_bytes(latest.memory)} of memory")
        return " · ".join(parts)

    # Model and recipe

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not (self.is_job_running and action in ("choose_model", "choose_recipe"))

    @on(Button.Pressed, "#model")
    def action_choose_model(self) -> None:
        def set_model(name: str | None) -> None:
            self.model, self.model_picker = name or self.model, None
            self.show_settings()
            self.show_estimate()

        self._request_estimates()
        choices = build_model_choices(self._get_successful_estimates())
        placeholder = "Or another chat model: its Hugging Face name, or a folder"
        self.model_picker = Picker("The model to teach", MODEL_COLUMNS, choices, self._get_model_name(), placeholder)
        self.app.push_screen(self.model_picker, set_model)

    @on(Button.Pressed, "#recipe")
    def action_choose_recipe(self) -> None:
        def set_recipe(name: str | None) -> None:
            self.recipe = name or self.recipe
            self.show_settings()
            self.show_estimate()

        choices, placeholder = build_recipe_choices(self.recipe), "Or a recipe file of your own (.toml)"
        self.app.push_screen(Picker("How to train", RECIPE_COLUMNS, choices, self.recipe, placeholder), set_recipe)

    # Estimates

    def show_estimate(self) -> None:
        """Show the cost of the next run. During a job, the job's own events set the text."""
        if not self.display or not (snapshot := self.snapshot) or self.is_job_running:
            return
        has_work = snapshot.is_stale or snapshot.knows_removed or snapshot.has_unfinished_run
        if not snapshot.status.documents:
            self._set_estimate_text("Add documents first (F1).")
        elif not has_work and (self.model, self.recipe) == self.stored_choice:
            self._set_estimate_text("")
        else:
            self._request_estimates()
            match self.estimates.get(self.model):
                case CostEstimated() as estimate:
                    text = format_estimate(estimate)
                    self._set_estimate_text(text if estimate.fits else f"Too large for this computer. {text}")
                case JobEnded() as failure:
                    self._set_estimate_text(f"{failure.cause} {failure.remedy}")
                case _:
                    self._set_estimate_text("Measuring this computer…")

    def _set_estimate_text(self, text: str) -> None:
        label = self.query_one("#estimate", Static)
        if text or label.display:
            label.update(to_literal_text(text))
            label.display = bool(text)

    def _get_successful_estimates(self) -> dict[str, CostEstimated]:
        return {event.model: event for event in self.estimates.values() if isinstance(event, CostEstimated)}

    def _request_estimates(self) -> None:
        """Start estimating the chosen model and the catalogue, unless that was done for the same inputs."""
        models = list(dict.fromkeys([self.model, *(entry.name for entry in CATALOG)]))
        status = self.snapshot.status if self.snapshot else None
        inputs = (self.recipe, set(models), status and (status.documents, status.questions, status.runs))
        if inputs != self.estimate_inputs:
            self._cancel_estimates()
            self.estimate_inputs, self.estimate_worker = inputs, Worker()
            self._load_estimates(self.estimate_worker, models, self.recipe)

    def _cancel_estimates(self) -> None:
        if self.estimate_worker:
            self.estimate_worker.kill()
        self.estimates, self.estimate_inputs, self.estimate_worker = {}, None, None

    @work(thread=True, group="estimates")
    def _load_estimates(self, worker: Worker, models: Sequence[str | None], recipe: str) -> None:
        with closing(worker):
            for model in models:
                events = list(
                    worker.run(EstimateRequest(workspace=self.workspace.directory, model=model, recipe=recipe))
                )
                result = next((event for event in events if isinstance(event, CostEstimated)), events[-1])
                self.post_message(self.EstimateReceived(worker, model, result))

    @on(EstimateReceived)
    def store_estimate(self, message: EstimateReceived) -> None:
        if message.worker is self.estimate_worker:
            self.estimates[message.model] = message.event
            self.show_settings()
            self.show_estimate()
            if self.model_picker:
                self.model_picker.set_choices(
                    build_model_choices(self._get_successful_estimates()), self._get_model_name()
                )
