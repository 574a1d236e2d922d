"""Comparing recipes: each trains the base model on a data set's test documents, and is scored on their questions."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pit_tui import __version__
from pit_tui.common.files import read_record, write_record
from pit_tui.common.formatting import format_count
from pit_tui.common.records import compute_hash
from pit_tui.pipeline.benchmark_scoring import evaluate_closed_book, evaluate_open_book
from pit_tui.pipeline.generate_questions import write_questions
from pit_tui.pipeline.plan import find_or_plan_run
from pit_tui.pipeline.recipes import expand_recipes, load_recipe
from pit_tui.pipeline.settings import resolve_settings
from pit_tui.pipeline.train import finish_training
from pit_tui.questions.corpus import EMPTY_CORPUS, Corpus, read_corpus
from pit_tui.questions.exchange import read_question_set
from pit_tui.schemas.benchmark import BenchmarkResult
from pit_tui.schemas.events import BenchmarkCompleted, EventStream, Note, StageStarted
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.requests import BenchmarkRequest
from pit_tui.schemas.settings import Settings
from pit_tui.workspace.runs import Run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.exam.probes import GENERAL_PROBES
lazy from pit_tui.models.causal_lm import CausalLM
lazy from pit_tui.models.hardware import detect_hardware
lazy from pit_tui.models.hub import download_model, get_revision
lazy from pit_tui.models.loading import load_model
lazy from pit_tui.models.lora import LoRAAdapter
lazy from pit_tui.models.precision import choose_weight_format, get_weight_format
lazy from pit_tui.models.selection import choose_base_model
lazy from pit_tui.models.tokenizer import ChatTokenizer
lazy from pit_tui.models.weights import StoredWeights

type Evaluator = Callable[[CausalLM, ChatTokenizer], EventStream[BenchmarkResult]]


def run_benchmark(parent_workspace: Workspace, request: BenchmarkRequest) -> EventStream[None]:
    """Yield the two baselines and each recipe's result.

    Each set of test documents has its own workspace inside `parent_workspace`, so a repeated request resumes.
    """
    settings = resolve_settings(Settings(), request)
    recipes = {name: load_recipe(name) for name in expand_recipes(request.recipes)}
    test_corpus = read_corpus(request.data_directory / "test", "exam", request.limit, request.seed)
    training_split = EMPTY_CORPUS
    if any(recipe.needs_split for recipe in recipes.values()):
        training_split = read_corpus(request.data_directory / "train", "train", request.train_limit, request.seed)
        training_split = training_split.exclude_documents(test_corpus)
    retention_set = GENERAL_PROBES
    if request.retention_path:
        retention_set = {
            question.text: question.accepted_answers for question in read_question_set(request.retention_path)
        }
    for name, corpus in (("Test split", test_corpus), ("Training split", training_split)):
        if corpus.entries:
            documents = format_count(len(corpus.entries), "document")
            yield Note(text=f"{name}: {documents}, {format_count(len(corpus.questions), 'question')}.")

    model_directory = yield from download_model(model_name := choose_base_model(settings.model))
    parameter_count = StoredWeights(model_directory).parameter_count
    corpus_hash = compute_hash(*(passage.id for passage in test_corpus.passages))
    workspace = Workspace(parent_workspace.directory / "bench" / corpus_hash)
    with workspace.lock():
        workspace.update_settings(model=model_name, weights=settings.weights)
        benchmark = _Benchmark(
            workspace=workspace,
            model_directory=model_directory,
            base_model_hash=compute_hash(model_name, get_revision(model_name, model_directory)),
            nf4=choose_weight_format(settings.weights, parameter_count, detect_hardware()) == "nf4",
            test_corpus=test_corpus,
            retention_set=retention_set,
        )
        baselines: dict[str, Evaluator] = {
            "untrained": benchmark.build_closed_book_evaluator(test_corpus),
            "open-book": partial(evaluate_open_book, test_corpus=test_corpus),
        }
        for name, evaluator in baselines.items():
            yield BenchmarkCompleted(result=(yield from benchmark.evaluate_model(name, evaluator)))
        for name, recipe in recipes.items():
            seeded_recipe = recipe if request.seed is None else recipe.replace(seed=request.seed)
            split = training_split if recipe.needs_split else EMPTY_CORPUS
            yield BenchmarkCompleted(result=(yield from benchmark.run_recipe(name, seeded_recipe, split)))


def follows_paper_protocol(recipe: Recipe) -> bool:
    """Return whether training uses no question about the test documents, and no answer to weight their tokens."""
    uses_test_answers = any("passages" in phase.sources and phase.unasked_weight < 1 for phase in recipe.phases)
    return recipe.is_blind and not uses_test_answers


@dataclass(frozen=True)
class _Benchmark:
    workspace: Workspace
    model_directory: Path
    base_model_hash: str
    nf4: bool
    test_corpus: Corpus
    retention_set: Mapping[str, list[str]]

    def run_recipe(self, name: str, recipe: Recipe, training_split: Corpus) -> EventStream[BenchmarkResult]:
        workspace, library = self.workspace, self.test_corpus
        workspace.update_settings(recipe=name)
        if not recipe.is_blind:  # as in `pit learn`: generated questions replace the data set's
            entries = library.split_into_passages()
            library = Corpus(entries, (yield from write_questions(workspace, entries, recipe, Settings())))
        run = find_or_plan_run(workspace, library, training_split, recipe, self.model_directory)
        yield from finish_training(workspace, run, self.model_directory, library, training_split)
        result = yield from self.evaluate_model(name, self.build_closed_book_evaluator(library), run)
        steps = run.steps
        return result.replace(
            tokens=sum(step.tokens for step in steps),
            seconds=round(sum(step.seconds for step in steps), 1),
            protocol="paper" if follows_paper_protocol(recipe) else "own",
        )

    def build_closed_book_evaluator(self, library: Corpus) -> Evaluator:
        return partial(
            evaluate_closed_book,
            test_corpus=self.test_corpus,
            trained_passages=library.passages,
            retention_set=self.retention_set,
        )

    def evaluate_model(self, name: str, evaluator: Evaluator, run: Run | None = None) -> EventStream[BenchmarkResult]:
        """Score `run`, or the base model if it is None. Results are cached in the workspace."""
        nf4, rows = run.config.nf4 if run else self.nf4, [question.row for question in self.test_corpus.questions]
        inputs = json.dumps([nf4, rows, self.retention_set])
        cache_key = compute_hash(__version__, run.config.key if run else name, self.base_model_hash, inputs)
        if not (cache_path := self.workspace.directory / f"{cache_key}.json").exists():
            yield StageStarted(stage="exam")
            model = load_model(self.model_directory, get_weight_format(nf4))
            if run:
                adapter_config = run.config.recipe.adapter
                LoRAAdapter(model, adapter_config.rank, adapter_config.alpha).load(run.adapter_path)
            write_record(cache_path, (yield from evaluator(model, ChatTokenizer(self.model_directory))))
        result = read_record(cache_path, BenchmarkResult).replace(recipe=name)
        yield Note(text=f"{name}: exact match {result.exact:.1f}, answer recall {result.recall:.1f}.")
        return result
