"""The closed-book exam: the same questions to the model without and with its adapter."""

from collections.abc import Sequence
from functools import partial

from pit_tui.exam.metrics import get_reply_token_limit
from pit_tui.exam.probes import GENERAL_PROBES, INSTRUCTION_PROBES, build_unanswerable_questions
from pit_tui.exam.report import build_report
from pit_tui.exam.responses import generate_responses
from pit_tui.exam.stopping import StopCondition
from pit_tui.pipeline.search import load_index
from pit_tui.schemas.events import EventStream, ExamCompleted, StageStarted
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Report
from pit_tui.schemas.requests import QuizRequest
from pit_tui.workspace.library import read_library
from pit_tui.workspace.runs import Run, get_current_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.hub import download_model
lazy from pit_tui.models.loading import load_model
lazy from pit_tui.models.lora import LoRAAdapter
lazy from pit_tui.models.precision import get_weight_format
lazy from pit_tui.models.tokenizer import ChatTokenizer
lazy from pit_tui.questions.exchange import read_question_set


def run_quiz(workspace: Workspace, request: QuizRequest) -> EventStream[None]:
    """Report the current run's exam. A report on the user's own question set is not stored."""
    run = get_current_run(workspace)
    if request.questions_path:
        questions = read_question_set(request.questions_path)
        report = yield from evaluate_run(workspace, run, questions)
    else:
        report = yield from load_or_create_report(workspace, run)
    yield ExamCompleted(report=report)


def load_or_create_report(workspace: Workspace, run: Run) -> EventStream[Report]:
    """Return the run's stored report, or else examine it and store the report."""
    if report := run.report:
        return report
    report = (yield from evaluate_run(workspace, run, run.exam_questions)).replace(coverage=run.config.coverage)
    run.save_report(report)
    return report


def evaluate_run(workspace: Workspace, run: Run, questions: Sequence[Question]) -> EventStream[Report]:
    yield StageStarted(stage="exam")
    config = run.config
    model_directory = yield from download_model(config.model, revision=config.revision)
    model, tokenizer = load_model(model_directory, get_weight_format(config.nf4)), ChatTokenizer(model_directory)
    index = load_index(workspace)
    unanswerable = build_unanswerable_questions(
        [entry.document for entry in read_library(workspace)], run.exam_questions
    )
    texts = [question.text for question in questions]
    prompts = list(dict.fromkeys([*texts, *unanswerable, *GENERAL_PROBES, *INSTRUCTION_PROBES]))
    longest_answer = max((len(tokenizer.encode_reply(question.answer)) for question in questions), default=0)
    max_new_tokens = get_reply_token_limit(longest_answer)
    condition = StopCondition(questions, (source.excerpt.quotation for source in index.sources if source.excerpt))
    generate = partial(generate_responses, model, tokenizer, prompts, max_new_tokens=max_new_tokens)

    base_replies = yield from generate(
        "Examining the base model", should_stop=partial(condition.should_stop, is_base_model=True)
    )
    LoRAAdapter(model, config.recipe.adapter.rank, config.recipe.adapter.alpha).load(run.adapter_path)
    finetuned_replies = yield from generate(
        "Examining the fine-tuned model", should_stop=partial(condition.should_stop, is_base_model=False)
    )
    return build_report(run.number, index, questions, unanswerable, base_replies, finetuned_replies)
