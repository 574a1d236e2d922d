"""Scoring a GGUF file in llama.cpp, with the chat template inside it."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pit_tui.exam.metrics import get_reply_token_limit, score_replies
from pit_tui.exam.probes import GENERAL_PROBES, INSTRUCTION_PROBES, score_probes
from pit_tui.exam.stopping import StopCondition
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.events import EventStream, Progress
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import ExportResult, Report
lazy from pit_tui.models.llama import GGUFModel
lazy from pit_tui.models.llama_batch import generate_batch

_MAX_VALIDATION_QUESTIONS = 64
_MAX_CHANCE_FLIPS = 2
"""How many answers a change of arithmetic may flip in a short exam."""


def select_validation_questions(questions: Sequence[Question]) -> list[Question]:
    """Return an evenly spaced sample of the validation split."""
    validation = [question for question in questions if question.split == "check"]
    count = min(len(validation), _MAX_VALIDATION_QUESTIONS)
    return [validation[index * len(validation) // count] for index in range(count)]


def validate_gguf(path: Path, quant: str, questions: Sequence[Question]) -> EventStream[float]:
    """Return the percentage of the validation split of a run's `questions` that the file answers correctly."""
    validation = select_validation_questions(questions)
    with closing(GGUFModel(path)) as model:
        replies = yield from _generate_replies(model, validation, [], questions, f"Validating {quant} in llama.cpp")
    return score_replies([replies[question.text] for question in validation], validation).recall


def examine_gguf(
    path: Path, quant: str, questions: Sequence[Question], report: Report, base_path: Path | None = None
) -> EventStream[ExportResult]:
    """Give the file the exam and the probes of `report`. With `base_path`, the file is an adapter for that model."""
    adapter_replies = {answer.question: answer.after for answer in report.answers}
    exam = [question for question in questions if question.split == "exam" and question.text in adapter_replies]
    unanswerable = [item.question for item in report.unanswerable]
    probes = [*unanswerable, *GENERAL_PROBES, *INSTRUCTION_PROBES]
    with closing(GGUFModel(base_path, path) if base_path else GGUFModel(path)) as model:
        replies = yield from _generate_replies(model, exam, probes, questions, f"Examining {quant} in llama.cpp")
    return ExportResult(
        quant=quant,
        size=path.stat().st_size,
        questions=len(exam),
        scores=score_replies([replies[question.text] for question in exam], exam),
        adapter_recall=score_replies([adapter_replies[question.text] for question in exam], exam).recall,
        probes=score_probes(replies, unanswerable),
    )


def get_lost_points(export: ExportResult) -> float:
    return 0 if export.adapter_recall is None else export.adapter_recall - export.scores.recall


def has_lost_most_answers(export: ExportResult) -> bool:
    lost_points = get_lost_points(export)
    return lost_points > export.scores.recall and round(lost_points * export.questions / 100) > _MAX_CHANCE_FLIPS


def _generate_replies(
    model: GGUFModel, scored: Sequence[Question], probes: Sequence[str], questions: Sequence[Question], task: str
) -> EventStream[dict[str, str]]:
    """Return the reply to each of `scored` and `probes`, ending each as soon as the adapter's exam would."""
    texts = list(dict.fromkeys([*(question.text for question in scored), *probes]))
    condition = StopCondition(scored, {question.answer for question in questions if question.excerpt})
    longest_answer = max((len(model.llama.tokenize(question.answer.encode())) for question in scored), default=0)
    replies: dict[str, str] = {}
    yield Progress(task=task, done=0, total=len(texts))
    batch = generate_batch(
        model.llama,
        [model.encode_prompt(build_user_messages(text)) for text in texts],
        get_reply_token_limit(longest_answer),
        should_stop=lambda index, reply: condition.should_stop(texts[index], reply, is_base_model=False),
    )
    with closing(batch):  # its context must be freed before the model
        for index, reply in batch:
            replies[texts[index]] = reply.strip()
            yield Progress(task=task, done=len(replies), total=len(texts))
    return replies
