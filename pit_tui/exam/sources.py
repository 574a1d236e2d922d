"""Everything that a reply may quote, indexed for search."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pit_tui.questions.excerpts import build_excerpts, build_overviews
from pit_tui.questions.search import Match, SearchIndex
from pit_tui.schemas.attribution import Source
from pit_tui.schemas.library import Entry
from pit_tui.schemas.question import Excerpt, Question

USER_ANSWERS_NAME = "your own answers"
_MAX_EXPANSION_QUESTIONS = 16


class SourceIndex:
    """The excerpts of `entries` and the `user_answers`. An index in a `Match` is an index of `sources`.

    The words of an excerpt's training `questions` find it too, which supplies synonyms without running a model.
    """

    def __init__(
        self, entries: Sequence[Entry], user_answers: Sequence[Question] = (), questions: Sequence[Question] = ()
    ) -> None:
        question_texts: dict[str, list[str]] = defaultdict(list)
        for question in questions:
            if question.split == "train":
                question_texts[question.excerpt].append(question.text)
        self.sources: list[Source] = []
        self._overviews: dict[tuple[str, str], list[Source]] = defaultdict(list)
        self._entries = {passage.id: entry for entry in entries for passage in entry.document.passages}
        contexts = []
        for entry in entries:
            passages = {passage.id: passage for passage in entry.document.passages}
            for excerpt in build_excerpts(entry.document.passages):
                self.sources.append(_build_source(entry, excerpt))
                passage = passages[excerpt.passage]
                paragraph = next((text for text in passage.text.split("\n\n") if excerpt.sentences[0] in text), "")
                expansion = question_texts[excerpt.id][-_MAX_EXPANSION_QUESTIONS:]
                contexts.append(" ".join([Path(entry.path).stem, passage.label, passage.author, paragraph, *expansion]))
            for excerpt in build_overviews(entry.document.passages):
                source = _build_source(entry, excerpt)
                self._overviews[source.file, source.label].append(source)
        self.sources += map(build_answer_source, user_answers)
        self._index = SearchIndex([f"{source.label} {source.text}" for source in self.sources], contexts)

    def search(self, query: str, limit: int | None = None, *, variants: bool = True) -> list[Match]:
        return self._index.search(query, limit, variants=variants)

    def get_overviews(self, source: Source) -> list[Source]:
        """Return the overviews of the section of `source`. They may be quoted, but are not search results."""
        return self._overviews.get((source.file, source.label), [])

    def annotate_source(self, source: Source, query: str) -> Source:
        """Return `source` for display: with the words of `query` highlighted, and its file's present state."""
        entry = self._entries.get(source.excerpt.passage) if source.excerpt else None
        highlights = self._index.find_highlights(query, source.text)
        return source.replace(highlights=highlights, is_outdated=bool(entry and not entry.is_fresh()))


def build_answer_source(question: Question) -> Source:
    return Source(file=USER_ANSWERS_NAME, location="", label=question.text, text=question.answer)


def _build_source(entry: Entry, excerpt: Excerpt) -> Source:
    return Source(file=entry.name, location=excerpt.location, label=excerpt.label, text=excerpt.text, excerpt=excerpt)
