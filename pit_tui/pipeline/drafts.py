"""The writer's questions about each excerpt, cached in the workspace so that only new excerpts cost time."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_records
from pit_tui.common.records import compute_hash
from pit_tui.common.text import contains_phrase
from pit_tui.models.catalog import CHAT_WRITER, SEQ2SEQ_WRITER, find_catalog_entry
from pit_tui.questions.languages import is_english
from pit_tui.questions.routing import build_question
from pit_tui.questions.writers import Draft, Writer, load_writer
from pit_tui.schemas.events import EventStream, Note, Progress, QuestionsGenerated
from pit_tui.schemas.question import Excerpt, Question
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.settings import Settings
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.hardware import detect_hardware
lazy from pit_tui.models.selection import choose_base_model, count_parameters

GENERATOR_VERSION = "2"
"""Part of the cache key. Raise it when a prompt or the parsing of replies changes."""
_WORDINGS_PER_PASS = 4
_MAX_SMALL_LIBRARY_FACTOR = 3
_MIN_WRITER_PARAMETERS = 3 * 10**9
_MIN_WRITER_MEMORY_BYTES = {"cpu": 7e9, "mps": 12e9, "cuda": 3.5e9}
_MAX_SHORT_ANSWER_WORDS = 10


def count_passes(recipe: Recipe, word_count: int) -> int:
    """Return how many times the writer goes over a library of `word_count` words."""
    config = recipe.questions
    factor = min(_MAX_SMALL_LIBRARY_FACTOR, max(1, config.min_words / max(1, word_count)))
    return max(1, round(factor * config.wordings / _WORDINGS_PER_PASS)) if recipe.quotes_excerpts else 1


def get_draft_path(workspace: Workspace, excerpt: Excerpt, recipe: Recipe, writer: str | None, pass_index: int) -> Path:
    config = recipe.questions
    options = writer or config.writer, config.temperature, recipe.quotes_excerpts, pass_index
    key = compute_hash(GENERATOR_VERSION, excerpt.id, excerpt.context, excerpt.author, *map(str, options))
    return workspace.drafts_directory / f"{excerpt.passage}-{key}.jsonl"


def choose_writer(settings: Settings, recipe: Recipe, excerpts: Sequence[Excerpt]) -> str:
    """Return the user's writer, or else the best one for the recipe, the language and the memory."""
    if settings.writer:
        return settings.writer
    hardware, base_model = detect_hardware(), choose_base_model(settings.model)
    prefers_small = recipe.questions.writer == "small" or not recipe.quotes_excerpts
    if hardware.total_bytes < _MIN_WRITER_MEMORY_BYTES[hardware.device] or (prefers_small and _are_english(excerpts)):
        return SEQ2SEQ_WRITER
    is_able = find_catalog_entry(base_model) and (count_parameters(base_model) or 0) >= _MIN_WRITER_PARAMETERS
    return base_model if is_able else CHAT_WRITER


def load_drafts(
    workspace: Workspace, sources: Mapping[Excerpt, str], recipe: Recipe, settings: Settings, word_count: int
) -> EventStream[dict[Excerpt, list[Question]]]:
    """Return the questions about each excerpt of `sources`, writing those that are not cached."""
    paths = {
        (excerpt, pass_index): get_draft_path(workspace, excerpt, recipe, settings.writer, pass_index)
        for pass_index in range(count_passes(recipe, word_count))
        for excerpt in sources
    }
    if missing := [(excerpt, path) for (excerpt, _), path in paths.items() if not path.exists()]:
        name = choose_writer(settings, recipe, excerpts := [excerpt for excerpt, _ in missing])
        if name == SEQ2SEQ_WRITER and not _are_english(excerpts):
            remedy = f"Name a writer that knows their language, as in `--writer {CHAT_WRITER}`, or a server's URL."
            raise PitError(f"The documents are not in English, the only language of the writer {name}.", remedy)
        writer = yield from load_writer(name)
        task, done = "Writing questions (excerpts)", 0
        yield Progress(task=task, done=0, total=len(missing))
        for index, draft in writer.write_drafts(excerpts, recipe.questions.temperature, recipe.seed):
            excerpt, path = missing[index]
            questions = _build_questions(excerpt, draft, recipe, writer)
            write_records(path, questions)
            done += 1
            yield QuestionsGenerated(questions=[one.replace(source=sources[excerpt]) for one in questions])
            yield Progress(task=task, done=done, total=len(missing))
        if not done:
            raise PitError(
                f"The writer {name} gave only empty replies.", "Choose a model that answers without thinking."
            )
        if done < len(missing):
            yield Note(
                text=f"The writer gave {len(missing) - done} empty replies. The next job asks again.", warning=True
            )
    drafts: dict[Excerpt, list[Question]] = {excerpt: [] for excerpt in sources}
    for (excerpt, _), path in paths.items():
        drafts[excerpt] += workspace.read_records(path, Question)
    return drafts


def _build_questions(excerpt: Excerpt, draft: Draft, recipe: Recipe, writer: Writer) -> list[Question]:
    questions = [build_question(excerpt, text, kind) for kind, text in dict.fromkeys(draft) if text]
    if recipe.quotes_excerpts:
        return questions
    questions = [question for question in questions if question.kind == "detail"]
    answers = writer.extract_answers([(excerpt, question.text) for question in questions])
    return [
        question.replace(answer=answer, excerpt="")
        for question, answer in zip(questions, answers, strict=True)
        if len(answer.split()) <= _MAX_SHORT_ANSWER_WORDS
        and contains_phrase(excerpt.text, answer)
        and not contains_phrase(question.text, answer)
    ]


def _are_english(excerpts: Sequence[Excerpt]) -> bool:
    return is_english(" ".join(excerpt.text for excerpt in excerpts))
