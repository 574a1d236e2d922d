"""The training split: other documents, whose questions show the model how facts are asked for."""

from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.formatting import format_count
from pit_tui.documents.finding import find_files
from pit_tui.questions.corpus import DOCUMENTS, EMPTY_CORPUS, Corpus, read_corpus
from pit_tui.questions.splits import group_by_target
from pit_tui.schemas.events import EventStream, Note, Progress
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.settings import Settings
from pit_tui.workspace.library import save_library
from pit_tui.workspace.scanning import read_entry
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.pipeline.generate_questions import write_questions

_REMEDY = "Give --training-split a directory of other documents, or a data set with doc.jsonl and qa.jsonl."


def read_training_split(settings: Settings, recipe: Recipe, library: Corpus) -> tuple[Corpus, list[str]]:
    """Return the split that the recipe needs, and notices of what was left out."""
    if not recipe.needs_split:
        return EMPTY_CORPUS, []
    if not settings.training_split:
        raise PitError(f"The recipe {settings.recipe} needs a training split.", _REMEDY)
    if not (path := Path(settings.training_split)).exists():
        raise PitError(f"The training split {path} doesn't exist.", _REMEDY)
    dataset_directory = next((one for one in (path / "train", path) if (one / DOCUMENTS).is_file()), None)
    corpus, notices = (read_corpus(dataset_directory, "train"), []) if dataset_directory else _read_directory(path)
    split = corpus.exclude_documents(library)
    if overlap_count := len(corpus.entries) - len(split.entries):
        documents = format_count(overlap_count, "document")
        notices.append(f"Left out of the training split, for being in the library: {documents}.")
    return split, notices


def add_split_questions(workspace: Workspace, split: Corpus, recipe: Recipe) -> EventStream[Corpus]:
    """Write one question for each short answer, unless the split has its own or the recipe trains on none."""
    if split.questions or "training-questions" not in recipe.sources:
        return split
    with (split_workspace := Workspace(workspace.training_split_directory)).lock():
        save_library(split_workspace, split.entries)
        for event in write_questions(split_workspace, split.entries, recipe, workspace.settings):
            if isinstance(event, Progress) or (isinstance(event, Note) and event.warning):
                yield event
    groups = group_by_target(split_workspace.read_records(split_workspace.questions_path, Question))
    questions = [group[0].replace(split="train") for group in groups.values()]
    counts = f"{format_count(len(split.entries), 'document')}, {format_count(len(questions), 'question')}"
    yield Note(text=f"Training split: {counts}.")
    return Corpus(split.entries, questions)


def _read_directory(path: Path) -> tuple[Corpus, list[str]]:
    files, skipped = find_files([path])
    entries, notices = [], [skip.notice for skip in skipped]
    for file in files:
        try:
            entries.append(entry := read_entry(file))
            notices += [f"{file.name}: {warning}" for warning in entry.document.warnings]
        except PitError as error:
            notices.append(str(error))
    if not entries:
        raise PitError(" ".join([f"The training split {path} has no document to read.", *notices[:1]]), _REMEDY)
    return Corpus(entries), notices
