"""When a run may continue from the previous run's adapter, and what it then has left to learn."""

from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from pit_tui.common.text import normalize_text, split_words
from pit_tui.documents.sentences import split_sentences
from pit_tui.exam.assessment import find_failures
from pit_tui.questions.splits import group_by_target
from pit_tui.schemas.question import Question, TargetKey
from pit_tui.schemas.report import Report
from pit_tui.schemas.run import RunConfig
from pit_tui.workspace.runs import Run

MAX_DRIFT = 3
"""The points that updates may cost earlier documents in all, before the library is learned from the base model."""
_MIN_RETAINED_GENERAL = 0.9
_MIN_EDIT_SIMILARITY = 0.5


def can_warm_start(run: Run, config: RunConfig, questions: Sequence[Question]) -> bool:
    """A changed value can be trained over the old one. Nothing makes a model forget text that is deleted."""
    if run.config.knows_removed or not config.recipe.quotes_excerpts or not run.config.excerpts:
        return False
    if (run.config.base_model_hash, run.config.recipe) != (config.base_model_hash, config.recipe):
        return False
    if not run.adapter_path.exists() or not (report := run.report) or find_failures(report):
        return False
    previous = run.questions
    if run.config.max_minutes != config.max_minutes or has_deletions(previous, questions):
        return False
    known = {question.answer for question in previous}
    sentences = {sentence for document in _collect_sentences(previous).values() for sentence in document}
    new_count = sum(len(document - sentences) for document in _collect_sentences(questions).values())
    return new_count + sum(not one.excerpt and one.answer not in known for one in questions) <= len(sentences)


def has_deletions(previous: Sequence[Question], questions: Sequence[Question]) -> bool:
    """Return whether a sentence, a part of one, or one of the user's answers is gone, with nothing in its place."""
    texts = {normalize_text(question.text) for question in questions}
    if any(not one.excerpt and one.split == "train" and normalize_text(one.text) not in texts for one in previous):
        return True
    current = _collect_sentences(questions)
    for document, sentences in _collect_sentences(previous).items():
        added = current[document] - sentences
        for sentence in sentences - current[document]:
            if not (replacement := next((one for one in added if _replaces_values(sentence, one)), None)):
                return True
            added.remove(replacement)
    return False


def find_learned_targets(previous: Sequence[Question], questions: Sequence[Question]) -> set[TargetKey]:
    """Return the targets that a run on `previous` has learned, and for which the user has asked nothing new."""
    known = {(normalize_text(question.text), question.answer, question.again) for question in previous}
    answers = {question.answer for question in previous if question.excerpt}
    return {
        key
        for key, group in group_by_target(questions).items()
        if all(
            (normalize_text(one.text), one.answer, one.again) in known
            or (one.kind and not one.again and one.answer in answers)
            for one in group
        )
    }


def has_general_regression(report: Report, previous: Report | None) -> bool:
    """Return whether an update has lowered general knowledge further, to under nine tenths of the base model's."""
    retained = report.probes_after.general
    is_low = retained < _MIN_RETAINED_GENERAL * report.probes_before.general
    return is_low and (not previous or retained < previous.probes_after.general)


def move_seen_to_train(previous: Sequence[Question], questions: Sequence[Question]) -> list[Question]:
    """A question that the previous run trained on can no longer be held out."""
    seen = {normalize_text(question.text) for question in previous if question.split == "train"}
    return [one.replace(split="train") if normalize_text(one.text) in seen else one for one in questions]


def _collect_sentences(questions: Sequence[Question]) -> dict[str, set[tuple[str, ...]]]:
    """Map each document's id to the words of its quoted sentences, table cells and labels."""
    sentences: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    quoted = {(one.document, text) for one in questions if one.excerpt for text in (one.label, one.quoted_text)}
    for document, text in quoted:
        parts = (part for span in text.split(" … ") for one in split_sentences(span) for part in one.split("; "))
        sentences[document] |= {tuple(split_words(part)) for part in parts} - {()}
    return sentences


def _replaces_values(old: Sequence[str], new: Sequence[str]) -> bool:
    """Return whether `new` is `old` with a few words changed or added, and none deleted."""
    matcher = SequenceMatcher(None, old, new)
    edits = [(end - start, new_end - new_start) for _, start, end, new_start, new_end in matcher.get_opcodes()]
    return matcher.ratio() >= _MIN_EDIT_SIMILARITY and all(0 < added >= removed - 1 for removed, added in edits)
