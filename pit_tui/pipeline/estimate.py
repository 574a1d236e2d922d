"""What a job will cost on this computer, and how many steps a time limit allows."""

import math
import shutil

from pit_tui.models.catalog import SEQ2SEQ_WRITER, find_catalog_entry
from pit_tui.models.precision import DTYPE_BYTES, WeightFormat, choose_weight_format
from pit_tui.pipeline.drafts import choose_writer, count_passes, get_draft_path
from pit_tui.pipeline.generate_questions import list_excerpts
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.pipeline.settings import resolve_settings
from pit_tui.pipeline.training_split import read_training_split
from pit_tui.questions.corpus import Corpus
from pit_tui.questions.writers import is_server_url
from pit_tui.schemas.events import CostEstimated, EventStream
from pit_tui.schemas.question import WORDS_PER_FACT, Excerpt
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.requests import EstimateRequest
from pit_tui.schemas.settings import Settings
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import find_current_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.hardware import detect_hardware
lazy from pit_tui.models.hub import find_cached_model
lazy from pit_tui.models.selection import choose_base_model, choose_default_model, count_parameters
lazy from pit_tui.models.throughput import estimate_forward_seconds

_PASSES_PER_TRAINING_TOKEN = 2
"""LoRA needs one product forwards and one backwards for each frozen weight."""

# Measured with the bundled recipes on a CPU.
_TOKENS_PER_WORD = 1.5
_TOKENS_PER_EXAMPLE = 34
_EXAM_AND_EXPORT_TOKENS = 10_000
_TOKENS_PER_REPLAY_REQUEST = 60
"""This and the other stages' counts are the tokens of a forward pass that takes as long."""
_WRITER_TOKENS_PER_WORD = 27
_SEQ2SEQ_TOKENS_PER_WORD = 25
_SEQ2SEQ_PARAMETERS = 250_000_000
_LIBRARY_OVERHEAD_BYTES = 10**9
_DISK_BYTES_PER_PARAMETER = 3.5


def run_estimate(workspace: Workspace, request: EstimateRequest) -> EventStream[None]:
    settings, library = resolve_settings(workspace.settings, request), Corpus(read_library(workspace))
    recipe = load_recipe(settings.recipe)
    split, _ = read_training_split(settings, recipe, library)
    yield estimate_cost(workspace, settings, recipe, library, split, request.max_minutes)


def compute_max_steps(
    recipe: Recipe, word_count: int, parameter_count: int, weight_format: WeightFormat, max_minutes: float | None
) -> int | None:
    """Return the steps that fit `max_minutes` and the recipe's own limit, or None if neither is set."""
    limits = [limit for limit in (max_minutes, recipe.minutes and recipe.minutes * word_count / 1000) if limit]
    if not limits:
        return None
    step_tokens = _PASSES_PER_TRAINING_TOKEN * recipe.examples_per_step * _TOKENS_PER_EXAMPLE
    step_seconds = step_tokens * estimate_forward_seconds(parameter_count, weight_format)
    return math.ceil(60 * min(limits) / step_seconds)


def estimate_cost(
    workspace: Workspace, settings: Settings, recipe: Recipe, library: Corpus, split: Corpus, max_minutes: float | None
) -> CostEstimated:
    """Estimate the work that is left, without a download."""
    hardware, model = detect_hardware(), choose_base_model(settings.model)
    estimate = CostEstimated(hardware=hardware.name, recommended=choose_default_model(hardware), model=model)
    if not (parameter_count := count_parameters(model)):
        return estimate
    weight_format = choose_weight_format(settings.weights, parameter_count, hardware)
    excerpts = [excerpt for entry in library.entries for excerpt in list_excerpts(entry, recipe)]
    seconds, download = _estimate_writing(workspace, settings, recipe, excerpts, library.word_count)
    if token_count := _count_training_tokens(workspace, model, recipe, library, split, excerpts):
        word_count = library.word_count + split.word_count
        max_steps = compute_max_steps(recipe, word_count, parameter_count, weight_format, max_minutes) or math.inf
        token_count = min(token_count, max_steps * recipe.examples_per_step * _TOKENS_PER_EXAMPLE)
        other_tokens = _EXAM_AND_EXPORT_TOKENS + _TOKENS_PER_REPLAY_REQUEST * recipe.replay.requests
        forward_tokens = _PASSES_PER_TRAINING_TOKEN * token_count + other_tokens
        seconds += forward_tokens * estimate_forward_seconds(parameter_count, weight_format)
    if entry := find_catalog_entry(model):
        memory = entry.estimate_memory_bytes(weight_format, hardware.dtype_name) + _LIBRARY_OVERHEAD_BYTES
    else:
        bytes_per_parameter = 0.8 if weight_format == "nf4" else 1.5 * DTYPE_BYTES[hardware.dtype_name]
        memory = int(parameter_count * bytes_per_parameter) + 2 * _LIBRARY_OVERHEAD_BYTES
    download += 0 if find_cached_model(model) else 2 * parameter_count
    disk = int(_DISK_BYTES_PER_PARAMETER * parameter_count)
    existing = next(path for path in (workspace.directory, *workspace.directory.parents) if path.exists())
    fits = memory <= hardware.total_bytes and disk + download <= shutil.disk_usage(existing).free
    return estimate.replace(seconds=seconds, memory=memory, disk=disk, download=download, fits=fits)


def _estimate_writing(
    workspace: Workspace, settings: Settings, recipe: Recipe, excerpts: list[Excerpt], word_count: int
) -> tuple[float, int]:
    """Return the writer's seconds and the bytes to download, for the excerpts that have no draft."""
    missing = [
        excerpt
        for pass_index in range(count_passes(recipe, word_count))
        for excerpt in excerpts
        if not get_draft_path(workspace, excerpt, recipe, settings.writer, pass_index).exists()
    ]
    if not missing or is_server_url(writer := choose_writer(settings, recipe, missing)) or writer.endswith(".gguf"):
        return 0, 0
    is_small = writer == SEQ2SEQ_WRITER
    parameter_count = _SEQ2SEQ_PARAMETERS if is_small else count_parameters(writer) or 0
    missing_words = sum(len(excerpt.text.split()) for excerpt in missing if not excerpt.is_overview)
    token_count = missing_words * (_SEQ2SEQ_TOKENS_PER_WORD if is_small else _WRITER_TOKENS_PER_WORD)
    weight_format = choose_weight_format("auto", parameter_count, detect_hardware(), trainable=False)
    is_available = writer == choose_base_model(settings.model) or find_cached_model(writer)
    download = 0 if is_available else parameter_count * (4 if is_small else 2)
    return token_count * estimate_forward_seconds(parameter_count, weight_format), download


def _count_training_tokens(
    workspace: Workspace, model: str, recipe: Recipe, library: Corpus, split: Corpus, excerpts: list[Excerpt]
) -> float:
    if not excerpts:
        return 0
    passage_examples = _TOKENS_PER_WORD / _TOKENS_PER_EXAMPLE
    counts = {
        "questions": library.word_count / WORDS_PER_FACT,
        "passages": len(excerpts) if recipe.quotes_excerpts else library.word_count * passage_examples,
        "training-questions": len(split.questions) or split.word_count / WORDS_PER_FACT,
        "training-passages": split.word_count * passage_examples,
    }
    example_count = sum(
        phase.epochs * phase.repeats * counts[source] / max(0.1, 1 - phase.replay - phase.unknown)
        for phase in recipe.phases
        for source in phase.sources
        if not phase.coverage
    )
    min_count = recipe.least_steps * recipe.examples_per_step
    run = find_current_run(workspace)
    if run and (run.config.model, run.config.recipe) == (model, recipe) and not run.config.knows_removed:
        new_share = len({excerpt.id for excerpt in excerpts} - set(run.config.excerpts)) / len(excerpts)
        if not new_share and len(run.config.excerpts) == len(excerpts):
            return 0
        if 0 < new_share <= 0.5:
            example_count *= new_share + recipe.update.revision * (1 - new_share)
            min_count = round(min_count * recipe.update.min_steps_factor)
    return max(example_count, min_count) * _TOKENS_PER_EXAMPLE
