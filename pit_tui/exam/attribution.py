"""Checking a finished reply against the documents. The model never sees the result."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from pit_tui.exam.alignment import TokenizedText, compute_overlap, find_differences, tokenize_text
from pit_tui.exam.intent import build_query, is_general_request, is_task
from pit_tui.exam.metrics import is_abstention
from pit_tui.exam.sources import SourceIndex
from pit_tui.questions.search import Match, extract_terms
from pit_tui.questions.writing_tasks import DRAFT_SEPARATOR, extract_message_topic
from pit_tui.schemas.attribution import Attribution, Difference, Source, Verdict

_MAX_SUGGESTIONS = 3
_CANDIDATE_COUNT = 12
_MIN_COVERAGE = 0.3
"""The share of a question that an excerpt must match to be shown for it."""
_MIN_RELATIVE_SCORE = 0.6
"""A further excerpt is shown if it scores at least this share of the best one's score."""
_MIN_OVERLAP = 0.6
_MAX_UNLABELLED_DIFFERENCES = 2
"""A reply without a label and with more differences is a paraphrase."""
_MIN_SENTENCE_TOKENS = 5
"""A shorter reply without a label occurs in unrelated excerpts by chance."""
_MIN_SUBJECT_COVERAGE = 0.5
"""The share of a request that an excerpt must match for the request to be about the documents."""
_MAX_REFUSAL_TOKENS = 25
_LABEL = re.compile(r"[^:\n]{1,80}: ")
"""The start of a reply that has the form of a quotation."""


@dataclass(frozen=True)
class _Candidate:
    """A source that the reply may quote. `quotation` has its label and its text, which starts at `text_start`."""

    source: Source
    quotation: TokenizedText
    text_start: int


def check_reply(
    index: SourceIndex, question: str, reply: str, previous_question: str = "", *, is_open_book: bool = False
) -> Attribution:
    """Return what supports `reply`. `previous_question` supplies the subject of a follow-up question."""
    quotation, _, draft = reply.strip().partition(DRAFT_SEPARATOR)
    if draft and is_task(question):
        attribution = check_reply(index, question, quotation, previous_question, is_open_book=is_open_book)
        if attribution.verdict in ("quoted", "altered"):
            return attribution.replace(has_draft=True)
    topic = extract_message_topic(question) if is_task(question) else ""
    query = topic or build_query(question, previous_question)
    matches = index.search(query)
    is_known_subject = bool(matches) and matches[0].coverage >= _MIN_SUBJECT_COVERAGE
    suggestions = _select_suggestions(matches)
    tokens = tokenize_text(reply)
    candidates = _find_candidates(index, tokens, suggestions)

    def build_attribution(
        verdict: Verdict, sources: Sequence[Source], differences: Sequence[Difference] = ()
    ) -> Attribution:
        ranked = [index.sources[match.index] for match in suggestions]
        related = list(takewhile(lambda item: not _is_part_of(item, sources), ranked))
        is_related = not extract_terms(query) or any(
            _is_part_of(index.sources[match.index], sources) for match in matches
        )
        if not sources:
            sources, related = related, []
        return Attribution(
            verdict=verdict,
            sources=tuple(index.annotate_source(source, query) for source in sources),
            related=tuple(index.annotate_source(source, query) for source in related),
            differences=tuple(differences),
            is_unrelated=verdict == "quoted" and not is_related,
            is_open_book=is_open_book,
        )

    has_label = _starts_with_label(tokens, candidates)
    if sources := _match_quotation(tokens, candidates):
        return build_attribution("quoted", sources)
    if not has_label:
        if is_abstention(reply) and not (is_task(question) and len(tokens.keys) > _MAX_REFUSAL_TOKENS):
            return build_attribution("declined", [])
        if topic and is_known_subject:
            return build_attribution("unsupported", [])
        if is_task(question):
            return Attribution(verdict="unchecked")
    if sources := _match_span(index, question, tokens, suggestions):
        return build_attribution("quoted", sources)
    if near_quotation := _match_near_quotation(tokens, candidates):
        sources, differences = near_quotation
        # An open-book reply is expected to reword its source, but not to change a number.
        if not is_open_book or any(re.search(r"\d", difference.reply) for difference in differences):
            return build_attribution("altered", sources, differences)
    if is_general_request(question) and not (has_label or _LABEL.match(reply) or is_known_subject):
        return Attribution(verdict="unchecked")
    return build_attribution("unsupported", [])


def _select_suggestions(matches: Sequence[Match]) -> list[Match]:
    """Return those of the best `matches` that are good enough to show as a possible answer."""
    return [
        match
        for match in matches[:_MAX_SUGGESTIONS]
        if matches[0].coverage >= _MIN_COVERAGE and match.score >= _MIN_RELATIVE_SCORE * matches[0].score
    ]


def _is_part_of(item: Source, sources: Sequence[Source]) -> bool:
    """Return whether `item` is one of `sources`, or is in the section of an overview among them."""
    return any(
        item == source
        or (source.excerpt and source.excerpt.is_overview and (item.file, item.label) == (source.file, source.label))
        for source in sources
    )


def _find_candidates(index: SourceIndex, reply: TokenizedText, suggestions: Sequence[Match]) -> list[_Candidate]:
    """Return the question's best matches first, so that they win when several sources have the same text."""
    matches = index.search(reply.text, _CANDIDATE_COUNT, variants=False)
    positions = dict.fromkeys(match.index for match in (*suggestions, *matches))
    sources = [index.sources[position] for position in positions]
    overviews = [source for match in matches[:3] for source in index.get_overviews(index.sources[match.index])]
    return [
        _Candidate(source, tokenize_text(f"{source.label}: {source.text}"), len(tokenize_text(source.label).keys))
        for source in dict.fromkeys([*sources, *overviews[:_CANDIDATE_COUNT]])
    ]


def _match_quotation(reply: TokenizedText, candidates: Sequence[_Candidate]) -> list[Source]:
    """Return the sources of a reply that consists of whole sentences, or else nothing.

    A label must be the source's own. Every part after the first must start where an excerpt starts and carry a label
    or continue the last one: otherwise one row's name could be joined to another row's price.
    """
    sources: list[Source] = []
    position = 0
    while position < len(reply.keys):
        best_length, best_source = 0, None
        for candidate in candidates:
            quotation, source = candidate.quotation, candidate.source
            has_label = reply.has_tokens(quotation.keys[: candidate.text_start], position)
            for offset in {0, candidate.text_start * has_label}:
                if not offset and sources and (source.file, source.label) != (sources[-1].file, sources[-1].label):
                    continue
                for start in range(candidate.text_start, candidate.text_start + 1 if sources else len(quotation.keys)):
                    length = _count_sentence_tokens(reply, position + offset, quotation, start)
                    if length and offset + length > best_length:
                        best_length, best_source = offset + length, source
        if not best_source:
            return []
        sources.append(best_source)
        position += best_length
    is_distinctive = len(reply.keys) >= _MIN_SENTENCE_TOKENS or _starts_with_label(reply, candidates)
    return list(dict.fromkeys(sources)) if is_distinctive else []


def _count_sentence_tokens(reply: TokenizedText, position: int, source: TokenizedText, start: int) -> int:
    """Return the length of the longest run of whole sentences that both texts have at these indices."""
    length = 0
    while position + length < len(reply.keys) and source.has_tokens((reply.keys[position + length],), start + length):
        length += 1
    if not length or not source.is_sentence_boundary(start):
        return 0
    while length and not (
        source.is_sentence_boundary(start + length) and reply.is_sentence_boundary(position + length)
    ):
        length -= 1
    return length


def _match_span(index: SourceIndex, question: str, reply: TokenizedText, suggestions: Sequence[Match]) -> list[Source]:
    """Return the source of a bare answer, such as a name: a good match of the question that contains the reply."""
    if not reply.keys or tokenize_text(question).contains_span(reply):
        return []
    for match in suggestions:
        source = index.sources[match.index]
        text = tokenize_text(source.text)
        if text.keys == reply.keys or (extract_terms(reply.text) and text.contains_span(reply)):
            return [source]
    return []


def _match_near_quotation(
    reply: TokenizedText, candidates: Sequence[_Candidate]
) -> tuple[list[Source], list[Difference]] | None:
    if len(reply.keys) < _MIN_SENTENCE_TOKENS or not candidates:
        return None
    has_label = _starts_with_label(reply, candidates)
    texts = [candidate.quotation if has_label else tokenize_text(candidate.source.text) for candidate in candidates]
    overlaps = [compute_overlap(reply, text) for text in texts]
    # The length penalty keeps an overview from winning over the excerpt that it contains.
    best = max(range(len(texts)), key=lambda item: overlaps[item] - 0.03 * len(texts[item].keys) / len(reply.keys))
    if overlaps[best] < _MIN_OVERLAP:
        return None
    differences = find_differences(reply, texts[best], candidates[best].text_start if has_label else 0)
    if not differences or (not has_label and len(differences) > _MAX_UNLABELLED_DIFFERENCES):
        return None
    return [candidates[best].source], differences


def _starts_with_label(reply: TokenizedText, candidates: Sequence[_Candidate]) -> bool:
    return any(
        reply.has_tokens(candidate.quotation.keys[: candidate.text_start], 0)
        and reply.is_sentence_boundary(candidate.text_start)
        for candidate in candidates
        if 0 < candidate.text_start < len(reply.keys)
    )
