"""Finding the document that a user's question is about, so that it is removed with that document."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from pit_tui.schemas.library import Entry
from pit_tui.schemas.question import Question
lazy from pit_tui.common.text import get_stems

MIN_ANSWER_OVERLAP = 0.8
"""The share of an answer's words that a passage must hold to count as stating it."""
MIN_DISTINCTIVE_ANSWER_WORDS = 3
"""A stated answer of this many words identifies its document even if the question shares no word with it."""


class DocumentIndex:
    """`learned` are a run's questions, which keep the text of earlier versions of the documents."""

    def __init__(self, entries: Sequence[Entry], learned: Iterable[Question] = ()) -> None:
        self._entries, self._learned = entries, learned

    def assign_document(self, question: Question, reply: str = "") -> Question:
        """Return `question` with `document` set, if it has none and exactly one document matches best."""
        if question.document or len(candidates := self.find_documents(question, reply)) != 1:
            return question
        return question.replace(document=next(iter(candidates)))

    def find_documents(self, question: Question, reply: str = "") -> dict[str, bool]:
        """Return the ids of the documents that match best, each with whether it states the answer.

        The question's passage or the file that its source names decides. Its words choose among several such
        documents, or among all if there is none. `reply` is the model's reply that the answer corrects.
        """
        named = self._passage_documents.get(question.passage) or self._find_by_source(question.source)
        if len(named) == 1:
            return dict.fromkeys(named, False)
        matches = self._current_text.match(question, reply, named) or self._earlier_text.match(question, reply, named)
        return matches or dict.fromkeys(named, False)

    def _find_by_source(self, source: str) -> set[str]:
        """A source is a file's name, stem or path, perhaps followed by a comma and a location."""
        parts = _normalize_path(source).split(",")
        for part_count in range(len(parts), 0, -1):
            path = ",".join(parts[:part_count]).strip()
            if candidates := self._paths_by_name.get(PurePosixPath(path).name):
                exact = {document_id for document_id, known in candidates if known.endswith(f"/{path.lstrip('./~')}")}
                return exact or {document_id for document_id, _ in candidates}
        return set()

    @cached_property
    def _paths_by_name(self) -> dict[str, list[tuple[str, str]]]:
        paths = defaultdict(list)
        for entry in self._entries:
            for path in map(_normalize_path, (entry.path, *entry.previous_paths)):
                for name in (PurePosixPath(path).name, PurePosixPath(path).stem):
                    paths[name].append((entry.id, path))
        return paths

    @cached_property
    def _passage_documents(self) -> dict[str, set[str]]:
        documents = defaultdict(set)
        for entry in self._entries:
            for passage in entry.document.passages:
                documents[passage.id].add(entry.id)
        return documents

    @cached_property
    def _current_text(self) -> _WordIndex:
        return _WordIndex(
            (entry.id, passage.titled_text) for entry in self._entries for passage in entry.document.passages
        )

    @cached_property
    def _earlier_text(self) -> _WordIndex:
        ids = {entry.id for entry in self._entries}
        segments = (
            (question.document, question.answer if question.excerpt else f"{question.text} {question.answer}")
            for question in self._learned
            if question.document in ids
        )
        return _WordIndex(dict.fromkeys(segments))


class _WordIndex:
    """An inverted index of text segments, each with its document's id."""

    def __init__(self, segments: Iterable[tuple[str, str]]) -> None:
        self._document_ids: list[str] = []
        self._postings: dict[str, list[int]] = {}
        for index, (document_id, text) in enumerate(segments):
            self._document_ids.append(document_id)
            for stem in get_stems(text):
                self._postings.setdefault(stem, []).append(index)

    def match(self, question: Question, reply: str, candidates: set[str]) -> dict[str, bool]:
        """Return the best documents among `candidates`, or among all if it is empty and the evidence is enough."""
        overlaps: dict[int, float] = defaultdict(float)
        total_weight = 0.0
        for stem in sorted(get_stems(question.text)):
            postings = self._postings.get(stem, [])
            weight = 1 / max(1, len({self._document_ids[index] for index in postings}))
            total_weight += weight
            for index in postings:
                overlaps[index] += weight
        answer_stems = get_stems(question.answer)
        stating, quoted = self._find_stating(answer_stems), self._find_stating(get_stems(reply))
        is_distinctive = len(answer_stems) >= MIN_DISTINCTIVE_ANSWER_WORDS
        scores = {}
        for index in {*overlaps, *(stating if is_distinctive or candidates else ())}:
            overlap = overlaps.get(index, 0)
            has_evidence = index in stating or index in quoted or 2 * overlap > total_weight
            if self._document_ids[index] in candidates if candidates else has_evidence:
                scores[index] = overlap + (index in stating) + 0.5 * (index in quoted)
        best_score = max(scores.values(), default=0)
        return {self._document_ids[index]: index in stating for index in scores if scores[index] == best_score}

    def _find_stating(self, stems: set[str]) -> set[int]:
        counts = Counter(index for stem in stems for index in self._postings.get(stem, ()))
        return {index for index, count in counts.items() if count >= MIN_ANSWER_OVERLAP * len(stems)}


def _normalize_path(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
