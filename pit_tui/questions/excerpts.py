"""Splitting a document into excerpts: the spans that the fine-tuned model quotes.

Boundaries minimise a cost that follows the document's structure. Text is never rewritten: context that an excerpt
needs is copied into it, and an ellipsis marks the gap.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, groupby, pairwise
from typing import Literal

from pit_tui.common.text import get_stems, split_words
from pit_tui.documents.cleaning import starts_item
from pit_tui.documents.sentences import insert_missing_spaces, split_sentences
from pit_tui.schemas.document import Passage
from pit_tui.schemas.question import Excerpt

type Boundary = Literal["paragraph", "line", "sentence", "clause"]

MAX_WORDS = 42
"""The length limit of a quotation, label included."""
MAX_OVERVIEW_WORDS = 130
_MIN_OVERVIEW_RATIO = 1.3
_MAX_GROUP_SIZE = 6
_MAX_LABEL_CHARACTERS = 70
_MAX_LEAD_WORDS = 14
_MIN_CLAUSE_WORDS = 8
_CONDITION = re.compile(r"\b(?:if|unless|except|provided|only|not|never|no|neither|until)\b", re.IGNORECASE)
_CLAUSE_BREAK = re.compile(r"(?:;|,(?= [a-z]))(?![^(]*\)) ")
"""Outside brackets, and not between the names of a list."""
_SPLIT_COSTS: dict[Boundary, float] = {"paragraph": -0.6, "line": 0.3, "sentence": 1.0, "clause": 2.0}
_DEPENDENT_SPLIT_COST = 3.0
_FORBIDDEN_SPLIT_COST = 100.0
_OVERFLOW_COST_PER_WORD = 1.0
_ANAPHORA = re.compile(
    r"(?:He|She|It|They|His|Her|Its|Their|This|That|These|Those|Then|Otherwise|But|So|If (?:it|that))\b"
)
_CORRECTION = re.compile(
    r"\b(?:actually|correction|corrected|update|is now|are now|no longer|instead|(?:changed|moved|postponed) to)\b",
    re.I,
)


@dataclass(eq=False)
class _Sentence:
    index: int
    text: str
    boundary: Boundary
    """What separates it from the preceding sentence."""
    passage: Passage
    lead: _Sentence | None = None
    """The introduction of its list, or else the first sentence of its paragraph."""
    is_item: bool = False
    is_cut: bool = False
    """Whether another clause of the same sentence follows."""
    corrections: list[_Sentence] = field(default_factory=list)

    @cached_property
    def word_count(self) -> int:
        return len(split_words(self.text))

    @property
    def is_dependent(self) -> bool:
        return self.boundary == "sentence" and bool(_ANAPHORA.match(self.text))


@lru_cache(2**12)  # a job needs them for its estimate, its questions, its conflicts and its exam
def build_excerpts(passages: tuple[Passage, ...]) -> tuple[Excerpt, ...]:
    """Return excerpts that together hold every sentence of one document's `passages`, in reading order."""
    excerpts = []
    for label, sentences in _read_sections(passages):
        for span in _segment(sentences, max(MAX_WORDS // 2, MAX_WORDS - len(split_words(label)))):
            excerpts.append(_build_excerpt(label, span))
    return tuple({excerpt.id: excerpt for excerpt in excerpts}.values())


def format_label(passage: Passage) -> str:
    """Return the title and the innermost heading, without a colon, since a colon ends a quotation's label."""
    parts = [
        re.sub(r":\s+", " - ", part).replace(":", ".").rstrip(".") for part in (passage.title, *passage.heading[-1:])
    ]
    label = ", ".join(parts)
    if len(label) > _MAX_LABEL_CHARACTERS:
        limit = _MAX_LABEL_CHARACTERS // len(parts)
        label = ", ".join(part if len(part) <= limit else part[:limit].rsplit(" ", 1)[0] + "…" for part in parts)
    return label


def _read_sections(passages: Sequence[Passage]) -> list[tuple[str, list[_Sentence]]]:
    """Group sentences into runs of prose under one label. A table row is a run of its own."""
    sentences = list(_read_sentences(passages))
    _link_corrections(sentences)
    runs = groupby(
        sentences, lambda item: (format_label(item.passage), item.passage.kind != "prose" and item.passage.id)
    )
    return [(label, list(run)) for (label, _), run in runs]


def _read_sentences(passages: Sequence[Passage]) -> Iterator[_Sentence]:
    previous: _Sentence | None = None
    for passage in passages:
        for boundary, text, is_item in _split_passage(passage):
            sentence = _Sentence(previous.index + 1 if previous else 0, text, boundary, passage, is_item=is_item)
            if previous and format_label(previous.passage) == format_label(passage):
                if previous.text.endswith(":") and passage.kind == "prose":
                    sentence.lead, sentence.boundary = previous, "line" if boundary == "paragraph" else boundary
                elif is_item and boundary in ("paragraph", "line"):
                    has_introduction = previous.is_item and previous.lead and not previous.lead.is_item
                    sentence.lead = previous.lead if has_introduction else None
                elif boundary != "paragraph":
                    sentence.lead = previous.lead or previous
            if previous:
                previous.is_cut = boundary == "clause"
            yield (previous := sentence)


def _split_passage(passage: Passage) -> Iterator[tuple[Boundary, str, bool]]:
    """Yield each sentence with the boundary before it, and whether it belongs to a list item."""
    if passage.kind != "prose":
        for index, cell in enumerate(re.split(r"(?<=;) (?=[^;:]+: )", passage.text)):
            yield "sentence" if index else "paragraph", cell, False
        return
    for paragraph in passage.text.split("\n\n"):
        for line_index, line in enumerate(filter(str.strip, paragraph.split("\n"))):
            is_item = bool(starts_item(line.lstrip()))
            first, *rest = split_sentences(insert_missing_spaces(line))
            boundary: Boundary = "line" if line_index else "paragraph"
            for sentence in (first.rstrip(), *map(str.strip, rest)):
                for index, clause in enumerate(_split_clauses(sentence)):
                    yield "clause" if index else boundary, clause, is_item
                boundary = "sentence"


def _split_clauses(sentence: str) -> list[str]:
    """Halve a sentence that exceeds an excerpt. One with a condition or a negation stays whole, to keep its meaning."""
    if len(split_words(sentence)) <= MAX_WORDS - _MIN_CLAUSE_WORDS // 2 or _CONDITION.search(sentence):
        return [sentence]
    halves = [(sentence[: match.end() - 1], sentence[match.end() :]) for match in _CLAUSE_BREAK.finditer(sentence)]
    halves = [pair for pair in halves if min(len(half.split()) for half in pair) >= _MIN_CLAUSE_WORDS]
    if not halves:
        return [sentence]
    best = min(halves, key=lambda pair: (not pair[0].endswith(";"), abs(len(pair[0]) - len(pair[1]))))
    return [clause for half in best for clause in _split_clauses(half)]


def _link_corrections(sentences: Sequence[_Sentence]) -> None:
    """Attach each correction to the earlier sentence that shares most of its terms, if both state a number."""
    terms = [get_stems(sentence.text) for sentence in sentences]
    for correction in sentences:
        if not _CORRECTION.search(correction.text) or not re.search(r"\d", correction.text):
            continue
        start = correction.index - correction.is_dependent
        query = terms[start] | terms[correction.index]
        candidates = [item for item in sentences[max(0, start - 200) : start] if re.search(r"\d", item.text)]
        best = max(reversed(candidates), key=lambda item: len(query & terms[item.index]), default=None)
        if best and 2 * len(query & terms[best.index]) >= max(1, len({t for t in terms[best.index] if t.isalpha()})):
            best.corrections.append(correction)


def _segment(sentences: Sequence[_Sentence], max_words: int) -> list[Sequence[_Sentence]]:
    """Return the cheapest partition of `sentences`, by dynamic programming."""
    costs, starts = [0.0], [0]
    for end in range(1, len(sentences) + 1):
        options: list[tuple[float, int]] = []
        for start in range(end - 1, -1, -1):
            word_count = _count_words(_add_context(sentences[start:end]))
            if options and word_count > 3 * max_words:
                break
            cost = (word_count / max_words) ** 2 * 0.5 + max(0, word_count - max_words) * _OVERFLOW_COST_PER_WORD
            options.append((costs[start] + 0.5 + cost + _get_split_cost(sentences, start), start))
        cost, start = min(options)
        costs.append(cost)
        starts.append(start)
    ends = [len(sentences)]
    while ends[-1]:
        ends.append(starts[ends[-1]])
    return [sentences[start:end] for start, end in pairwise(reversed(ends))]


def _get_split_cost(sentences: Sequence[_Sentence], index: int) -> float:
    """Return the cost of a boundary before `sentences[index]`."""
    if index == 0:
        return 0
    previous, sentence = sentences[index - 1], sentences[index]
    continues_item = previous.is_item and not sentence.is_item and sentence.boundary == "line"  # a step's command
    if previous.text.endswith(":") or continues_item:
        return _FORBIDDEN_SPLIT_COST
    if sentence.is_dependent or (sentence.is_item and sentence.boundary == "sentence"):
        return _DEPENDENT_SPLIT_COST
    is_fragment = sentence.word_count < 4 or (previous.boundary == "paragraph" and previous.word_count < 4)
    return _SPLIT_COSTS[sentence.boundary] + is_fragment


def _add_context(span: Sequence[_Sentence]) -> list[_Sentence]:
    """Return `span` after the lead that it depends on, and before the corrections of its sentences."""
    first = span[0]
    needs_lead = first.is_item or first.is_dependent or first.passage.kind != "prose"
    leads = [first.lead] if needs_lead and first.lead and first.lead.word_count <= _MAX_LEAD_WORDS else []
    corrections = [item for sentence in span for item in sentence.corrections if item.index > span[-1].index]
    return [*leads, *span, *corrections]


def _build_excerpt(label: str, span: Sequence[_Sentence], is_overview: bool = False) -> Excerpt:
    sentences, first = _add_context(span), span[0]
    text = ("… " if sentences[0].boundary == "clause" else "") + sentences[0].text
    for previous, sentence in pairwise(sentences):
        separator = "\n" if sentence.boundary in ("paragraph", "line") else " "
        if sentence.index != previous.index + 1:
            separator = " …\n" if is_overview and separator == "\n" else " … "
        text += separator + sentence.text
    return Excerpt(
        label=label,
        text=f"{text} …" if sentences[-1].is_cut else text,
        passage=first.passage.id,
        location=first.passage.place,
        sentences=tuple(sentence.text for sentence in span),
        context=first.lead.text if first.lead and first.lead not in sentences else "",
        author=first.passage.author,
        is_overview=is_overview,
    )


def build_overviews(passages: Sequence[Passage]) -> list[Excerpt]:
    """Return the excerpts that answer broad requests: of each table and long section, and of a sectioned document."""
    overviews = []
    sentences = [sentence for sentence in _read_sentences(passages) if sentence.passage.kind != "fields"]
    _link_corrections(sentences)
    runs = groupby(sentences, lambda item: (format_label(item.passage), item.passage.kind == "row"))
    sections = [(label, is_table, list(run)) for (label, is_table), run in runs]
    for label, is_table, section in sections:
        if _count_words(section) > _MIN_OVERVIEW_RATIO * MAX_WORDS or (is_table and len(section) > 8):
            rows = [list(cells) for _, cells in groupby(section, lambda cell: cell.passage.id)]
            candidates = _list_truncations(rows) if is_table else _list_prose_summaries(section)
            overviews.append(_build_overview(label, candidates))
    if len(sections) > 1 and _count_words(sentences) > _MIN_OVERVIEW_RATIO * MAX_WORDS:
        title = format_label(sentences[0].passage.replace(heading=()))
        if all(overview.label != title for overview in overviews):
            groups = [section for _, is_table, section in sections if not is_table] or [sentences]
            overviews.append(_build_overview(title, _list_truncations(groups)))
    return overviews


def _list_truncations(groups: Sequence[Sequence[_Sentence]]) -> list[Sequence[_Sentence]]:
    """Return the first cells of each row, or the first sentences of each section, with fewer and fewer of them."""
    return [[one for group in groups for one in group[:count]] for count in range(_MAX_GROUP_SIZE, 0, -1)]


def _list_prose_summaries(section: Sequence[_Sentence]) -> list[Sequence[_Sentence]]:
    """Return the whole section, its list items, and the opening of each paragraph."""
    items = [sentence for sentence in section if sentence.is_item]
    openings = [one for one in section if one.boundary in ("paragraph", "line") and one.word_count > 3]
    return [span for span in (section, items if _count_words(items) > MAX_WORDS else [], openings) if span]


def _build_overview(label: str, candidates: Sequence[Sequence[_Sentence]]) -> Excerpt:
    """Use the first of `candidates` that fits `MAX_OVERVIEW_WORDS`, or else the beginning of the last."""
    span = next((one for one in candidates if _count_words(one) <= MAX_OVERVIEW_WORDS), candidates[-1])
    totals = accumulate(sentence.word_count for sentence in span)
    return _build_excerpt(label, span[: max(1, sum(total <= MAX_OVERVIEW_WORDS for total in totals))], is_overview=True)


def _count_words(sentences: Sequence[_Sentence]) -> int:
    return sum(sentence.word_count for sentence in sentences)
