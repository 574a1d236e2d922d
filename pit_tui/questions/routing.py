"""Deciding which excerpt answers each written question, and which questions cannot stand alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from pit_tui.common.text import get_stems, normalize_text
from pit_tui.questions.search import SearchIndex
from pit_tui.questions.subjects import QUESTION_MARKS, add_subject, list_keywords
from pit_tui.schemas.question import Excerpt, Question

_MIN_RIVAL_RATIO = 0.95
_MIN_AMBIGUOUS_RIVALS = 2
_MIN_MISDIRECTED_RATIO = 3
_MIN_NARROW_RATIO = 1.3
_FULL_COVERAGE = 0.99


def build_question(excerpt: Excerpt, text: str, kind: str) -> Question:
    """Return the question `text`, answered by quoting `excerpt`."""
    stems = get_stems(text)
    return Question(
        text=text,
        answer=excerpt.quotation,
        passage=excerpt.passage,
        excerpt=excerpt.id,
        evidence=max(excerpt.sentences, key=lambda sentence: len(stems & get_stems(sentence))),
        kind=kind,
    )


def build_fallback_question(excerpt: Excerpt) -> Question:
    """Return a query that needs no writer, so that every excerpt is trained on."""
    if excerpt.is_overview:
        return build_question(excerpt, excerpt.label, "overview")
    keywords = dict.fromkeys(list_keywords(f"{excerpt.label} {excerpt.context} {excerpt.text}"))
    return build_question(excerpt, ", ".join(keywords) or excerpt.quotation, "keywords")


def route_questions(
    questions: Sequence[Question], excerpts: Sequence[Excerpt], subjects: Mapping[str, str]
) -> list[Question]:
    """Return `questions` with distinct texts.

    One that fits several excerpts equally gets its article's subject, or else becomes a follow-up. One whose every
    term is in another excerpt, and few in its own, is dropped: the writer strayed, and that excerpt has its own. So is
    a question about an overview that one excerpt matches far better than the rest, or that is about an article.
    """
    excerpts = [excerpt for excerpt in excerpts if not excerpt.is_overview]
    indices = {excerpt.id: index for index, excerpt in enumerate(excerpts)}
    index = SearchIndex([f"{excerpt.label} {excerpt.context} {excerpt.text}" for excerpt in excerpts])
    routed = []
    for question in questions:
        if question.kind == "overview" and question.text.endswith(QUESTION_MARKS):
            best, second, *_ = [*(match.score for match in index.search(question.text, 2, variants=False)), 0, 0]
            if best > _MIN_NARROW_RATIO * second or question.passage in subjects:
                continue
        elif question.is_natural and question.excerpt in indices:
            matches = index.search(question.text, 8, variants=False)
            own_index = indices[question.excerpt]
            own_score = next((match.score for match in matches if match.index == own_index), 0)
            rivals = [
                match
                for match in matches
                if match.index != own_index
                and match.coverage >= _FULL_COVERAGE
                and match.score >= _MIN_RIVAL_RATIO * own_score
            ]
            if len(rivals) >= _MIN_AMBIGUOUS_RIVALS or not get_stems(question.text):
                subject = subjects.get(question.passage)
                changes = {"text": add_subject(question.text, subject)} if subject else {"kind": "follow-up"}
                question = question.replace(**changes)
            elif rivals and rivals[0].score > _MIN_MISDIRECTED_RATIO * own_score:
                continue
        routed.append(question)
    return _disambiguate_duplicates(routed)


def _disambiguate_duplicates(questions: Sequence[Question]) -> list[Question]:
    """Add the label to a text that was written under several labels. Under one label, the first excerpt keeps it."""
    labels = defaultdict(set)
    for question in questions:
        labels[normalize_text(question.text)].add(question.label)
    unique: dict[str, Question] = {}
    for question in questions:
        if len(labels[normalize_text(question.text)]) > 1:
            question = question.replace(text=add_subject(question.text, question.label))
        unique.setdefault(normalize_text(question.text), question)
    return list(unique.values())
