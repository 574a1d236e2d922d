"""Marking both models' replies to make an exam report."""

from collections.abc import Mapping, Sequence

from pit_tui.exam.attribution import check_reply
from pit_tui.exam.metrics import compute_percent, is_correct, score_replies
from pit_tui.exam.probes import score_probes
from pit_tui.exam.responses import TRUNCATION_MARK
from pit_tui.exam.sources import SourceIndex
from pit_tui.exam.stopping import drop_last_word
from pit_tui.schemas.attribution import Support
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Answer, Report, Unanswerable


def build_report(
    run_number: int,
    index: SourceIndex,
    questions: Sequence[Question],
    unanswerable_questions: Sequence[str],
    base_replies: Mapping[str, str],
    finetuned_replies: Mapping[str, str],
) -> Report:
    """Both mappings hold a reply to each question, to each unanswerable question and to each probe."""
    file_names = {source.excerpt.passage: source.file for source in index.sources if source.excerpt}
    answers = []
    for question in questions:
        before, after = base_replies[question.text], finetuned_replies[question.text]
        support = _get_support(index, question.text, after)
        answers.append(
            Answer(
                question=question.text,
                expected=question.answer,
                source=question.source,
                before=before,
                after=after,
                right_before=is_correct(before, question),
                right_after=is_correct(after, question),
                document=file_names.get(question.passage, ""),
                declined=support == "declined",
                support=support,
            )
        )
    unanswerable = []
    for text in unanswerable_questions:
        support = _get_support(index, text, finetuned_replies[text])
        unanswerable.append(
            Unanswerable(question=text, reply=finetuned_replies[text], declined=support == "declined", support=support)
        )
    unsupported_marks = [answer.support == "unsupported" and not answer.right_after for answer in answers]
    return Report(
        run=run_number,
        questions=len(questions),
        before=score_replies([answer.before for answer in answers], questions),
        after=score_replies([answer.after for answer in answers], questions),
        probes_before=score_probes(base_replies, unanswerable_questions),
        probes_after=score_probes(finetuned_replies, unanswerable_questions),
        answers=tuple(answers),
        unanswerable=tuple(unanswerable),
        unsupported=compute_percent(unsupported_marks + [item.support == "unsupported" for item in unanswerable]),
    )


def _get_support(index: SourceIndex, question: str, reply: str) -> Support:
    """Check a reply to a factual question. A quotation that the token limit cut short still counts as quoted."""
    is_truncated = reply.endswith(TRUNCATION_MARK)
    text = drop_last_word(reply.removesuffix(TRUNCATION_MARK)) if is_truncated else reply
    attribution = check_reply(index, question, text)
    if is_truncated and [difference.reply for difference in attribution.differences] == [""]:
        return "quoted"
    return attribution.support or "unsupported"
