"""Bringing a workspace's questions up to date with its library."""

from collections.abc import Sequence

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_records
from pit_tui.common.formatting import format_count
from pit_tui.common.text import normalize_text
from pit_tui.pipeline.drafts import load_drafts
from pit_tui.pipeline.ingest import add_documents
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.pipeline.settings import resolve_settings
from pit_tui.questions.conflicts import format_conflicts
from pit_tui.questions.excerpts import build_excerpts, build_overviews
from pit_tui.questions.routing import build_fallback_question, route_questions
from pit_tui.questions.splits import assign_splits
from pit_tui.questions.subjects import map_passage_subjects
from pit_tui.schemas.events import EventStream, Note, StageStarted
from pit_tui.schemas.library import Entry
from pit_tui.schemas.question import Excerpt, Question
from pit_tui.schemas.recipe import Recipe
from pit_tui.schemas.requests import QuestionsRequest
from pit_tui.schemas.settings import Settings
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.library import read_library
from pit_tui.workspace.outputs import check_output_path, record_output
from pit_tui.workspace.user_questions import import_questions, read_imported_questions
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.questions.exchange import check_export_format, read_question_set, write_question_set


def run_questions(workspace: Workspace, request: QuestionsRequest) -> EventStream[None]:
    settings = resolve_settings(workspace.settings, request)
    recipe = load_recipe(settings.recipe)
    if request.output_path:
        check_export_format(request.output_path, request.layout)
        check_output_path(workspace, request.output_path, request.force)
    yield from add_documents(workspace, request)
    if request.questions_path:
        count = import_questions(workspace, read_question_set(request.questions_path))
        yield Note(text=f"Imported {format_count(count, 'question')}.")
    questions = yield from write_questions(workspace, read_library(workspace), recipe, settings)
    if request.output_path:
        document_ids = [entry.id for entry in read_library(workspace, include_empty=True)]
        write_question_set(questions, request.output_path, request.layout)
        record_output(workspace, request.output_path, documents=document_ids)
        yield Note(text=f"Wrote {request.output_path}.")


def list_excerpts(entry: Entry, recipe: Recipe) -> list[Excerpt]:
    passages = entry.document.passages
    return [*build_excerpts(passages), *(build_overviews(passages) if recipe.quotes_excerpts else ())]


def write_questions(
    workspace: Workspace, entries: Sequence[Entry], recipe: Recipe, settings: Settings
) -> EventStream[list[Question]]:
    """Store the written and imported questions with their splits, and return them with the user's edits applied."""
    yield StageStarted(stage="questions")
    owners = {excerpt: entry for entry in entries for excerpt in list_excerpts(entry, recipe)}
    sources = {excerpt: f"{entry.name}, {excerpt.location}" for excerpt, entry in owners.items()}
    drafts = yield from load_drafts(workspace, sources, recipe, settings, sum(entry.word_count for entry in entries))
    if settings.writer != workspace.settings.writer:  # only now that it is known to work
        workspace.update_settings(writer=settings.writer)
    if recipe.quotes_excerpts:
        for excerpt, draft in drafts.items():
            draft.append(build_fallback_question(excerpt))
    written = [
        question.replace(source=sources[excerpt], document=owners[excerpt].id)
        for excerpt, draft in drafts.items()
        for question in draft
    ]
    subjects = map_passage_subjects(entry.document for entry in entries)
    written = route_questions(written, list(owners), subjects)
    imported = read_imported_questions(workspace)
    replaced = {normalize_text(question.text) for question in imported}
    written = [question for question in written if normalize_text(question.text) not in replaced]
    config = recipe.questions
    written = assign_splits(written, config.exam_share, config.exam_limit, train_on_rest=not recipe.is_blind)
    write_records(workspace.questions_path, [*written, *imported])

    questions = read_current_questions(workspace)
    if not any(question.is_natural for question in questions):
        raise PitError(
            "The writer wrote no usable question.",
            "Choose another with --writer, or bring questions with `pit questions --import FILE`.",
        )
    yield from (Note(text=text, warning=True) for text in format_conflicts(entries))
    exam_count = sum(question.split == "exam" for question in questions)
    counts = f"{format_count(len(questions), 'question')} about {format_count(len(owners), 'excerpt')}"
    yield Note(text=f"{counts}; {exam_count} held out for the exam.")
    return questions
