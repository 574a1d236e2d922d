"""Training one run's adapter, from its beginning or from its checkpoint."""

from collections.abc import Sequence
from pathlib import Path

from pit_tui.common.records import compute_hash
from pit_tui.exam.probes import GENERAL_PROBES, INSTRUCTION_PROBES
from pit_tui.models.embeddings import EMBEDDING_MODEL, EmbeddingModel
from pit_tui.models.hub import download_model
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.models.precision import get_weight_format
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.pipeline.updates import find_learned_targets
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.corpus import Corpus
from pit_tui.questions.subjects import map_passage_subjects
from pit_tui.questions.unanswerable import UnanswerableSampler
from pit_tui.schemas.events import EventStream, Note, Progress
from pit_tui.training.curriculum import Curriculum
from pit_tui.training.example_builder import ExampleBuilder
from pit_tui.training.loop import TrainingLoop
from pit_tui.training.preconditioner import InputPreconditioner
from pit_tui.training.replay import RecordedReply, ReplyRecorder
from pit_tui.training.requests import build_hard_negatives
from pit_tui.training.trainer import Trainer
from pit_tui.workspace.runs import Run, open_run
from pit_tui.workspace.workspace import Workspace


def finetune_run(
    workspace: Workspace, run: Run, model_directory: Path, library: Corpus, split: Corpus
) -> EventStream[None]:
    config, library = run.config, Corpus(library.entries, run.questions)
    model = load_model(model_directory, get_weight_format(config.nf4, config.int8), trainable=True)
    tokenizer = ChatTokenizer(model_directory)
    recipe = config.recipe.scale_to(model.config.hidden_size, library.word_count + split.word_count)
    subjects = map_passage_subjects(entry.document for entry in (*library.entries, *split.entries))
    text = "\n".join(passage.titled_text for passage in (*library.passages, *split.passages))
    questions = [*library.questions, *split.questions]
    augmenter = QuestionAugmenter(recipe.augmentation, questions, subjects)

    unanswerable, replies, preconditioner = None, [], None
    if any(phase.unknown for phase in recipe.phases):
        similarities = EmbeddingModel((yield from download_model(EMBEDDING_MODEL))).compute_max_similarities
        words = tokenizer.list_whole_words()
        unanswerable = UnanswerableSampler(
            recipe.unanswerable, text, questions, subjects, words, augmenter, similarities
        )
    if any(phase.replay for phase in recipe.phases):
        recorder = ReplyRecorder(model, tokenizer, recipe.replay)
        topics = unanswerable.topics if unanswerable else []
        negatives = build_hard_negatives(recipe.replay.near_misses, run.questions, subjects, text, topics, recipe.seed)
        replies = yield from _record_replay(workspace, run, recorder, negatives, text)
        if replies and recipe.replay.shield:
            yield Progress(task="Measuring what all its replies have in common", done=0, total=1)
            preconditioner = InputPreconditioner(model, recorder.build_calibration_set(replies), recipe.replay.shield)

    adapter, learned = LoRAAdapter(model, recipe.adapter.rank, recipe.adapter.alpha, recipe.seed), set()
    if parent := open_run(workspace, config.parent) if config.parent else None:
        adapter.load(parent.adapter_path)
        learned = find_learned_targets(parent.questions, library.questions)
    elif preconditioner:
        preconditioner.project_weights(adapter)
    curriculum = Curriculum(recipe, library, len(replies), learned, config.most_steps, split)
    builder = ExampleBuilder(recipe, tokenizer, questions, augmenter, replies, unanswerable)
    yield from TrainingLoop(Trainer(model, adapter, preconditioner), curriculum, builder).train(run.checkpoint_path)
    if config.most_steps and config.most_steps < curriculum.unlimited_steps:
        steps = f"{curriculum.step_count} of the recipe's {curriculum.unlimited_steps} steps"
        yield Note(text=f"The time limit allowed {steps}, so the model has learned less.", warning=True)
    run.update_config(
        drift=max(0, curriculum.drift + parent.config.drift) if parent else 0,
        coverage=None if curriculum.coverage is None else round(100 * curriculum.coverage, 1),
    )
    adapter.save(run.adapter_path)
    run.delete_temporary_files()


def _record_replay(
    workspace: Workspace, run: Run, recorder: ReplyRecorder, hard_negatives: Sequence[str], library_text: str
) -> EventStream[list[RecordedReply]]:
    def get_cache_path(*key: str) -> Path:
        return workspace.base_model_directory / f"{compute_hash(run.config.base_model_hash, *key)}.jsonl"

    probes = [*GENERAL_PROBES, *INSTRUCTION_PROBES]
    general = yield from recorder.record_general_replies(library_text, probes, get_cache_path)
    return general + (yield from recorder.record_replies(hard_negatives, run.replay_path))
