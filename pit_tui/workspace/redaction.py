"""Deciding which stored questions, reports and runs hold the content of removed documents."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from pit_tui.common.text import get_content_words, normalize_text
from pit_tui.schemas.edit import Edit
from pit_tui.schemas.library import Entry, collect_passages
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import Report
from pit_tui.workspace.document_index import DocumentIndex
from pit_tui.workspace.identity import Bigram, get_bigrams
from pit_tui.workspace.runs import Run

ERASED = "(erased with a removed document)"


class Redactor:
    """`removed` may hold two versions of a document: the stored one, and the one on disk."""

    def __init__(self, removed: Sequence[Entry], remaining: Sequence[Entry], index: DocumentIndex) -> None:
        self._removed, self._remaining, self._index = removed, remaining, index
        self.document_ids = {document_id for entry in removed for document_id in (entry.id, *entry.replaced_ids)}
        self.paths = {path for entry in removed for path in (entry.path, *entry.previous_paths)}
        self.digests = {entry.digest for entry in removed if entry.document.passages}
        self.remaining_passages = {passage.id: entry for entry in remaining for passage in entry.document.passages}
        self.passage_ids = {passage.id for passage in collect_passages(removed)} - self.remaining_passages.keys()

    def is_learned_by(self, run: Run) -> bool:
        """Return whether `run` was trained on a removed document, or on text that has since moved into one."""
        config = run.config
        return (
            not self.document_ids.isdisjoint(config.document_versions)
            or not self.paths.isdisjoint(config.training_split)
            or not self.digests.isdisjoint([*config.documents.values(), *config.training_split.values()])
            or any(
                map(self._is_quotation, {question.answer for question in run.questions if self._is_orphan(question)})
            )
            or any(question.document in self.document_ids for question in run.questions)
        )

    def redact_user_question(self, question: Question) -> Question | None:
        """Return `question`, or None if it is about a removed document."""
        if not question.document:
            candidates = self._index.find_documents(question)
            is_stated_elsewhere = any(candidates[other_id] for other_id in candidates.keys() - self.document_ids)
            return question if is_stated_elsewhere or self.document_ids.isdisjoint(candidates) else None
        if question.document not in self.document_ids:
            return None if self._is_orphan(question) and self._is_quotation(question.answer) else question
        entry = self.remaining_passages.get(question.passage)  # another document may have the same passage
        if entry and not self._is_quotation(question.answer):
            return question.replace(document=entry.id, source=entry.name)
        return None

    def redact_edits(self, edits: Iterable[Edit]) -> Iterator[Edit]:
        for edit in edits:
            old, new = (question and self._redact_edited_question(question) for question in (edit.old, edit.new))
            if bool(old) == bool(edit.old) and bool(new) == bool(edit.new):
                yield edit.replace(old=old, new=new)

    def redact_derived_questions(self, questions: Iterable[Question]) -> list[Question]:
        """Filter a list that the next job rebuilds, so that a single word of a removed document is reason enough."""
        kept = []
        for question in questions:
            if self._is_orphan(question) or self._has_removed_word(f"{question.text} {question.answer}"):
                continue
            if redacted := self._redact_edited_question(question):
                kept.append(redacted)
        return kept

    def redact_report(self, report: Report, questions: Sequence[Question]) -> Report:
        """Keep the rows of `questions`. A reply other than the expected one may quote any document, so it is erased."""
        texts = {question.text for question in questions}
        answers = [
            answer if normalize_text(answer.after) == normalize_text(answer.expected) else answer.replace(after=ERASED)
            for answer in report.answers
            if answer.question in texts
        ]
        return report.replace(answers=tuple(answers), unanswerable=())

    def _redact_edited_question(self, question: Question) -> Question | None:
        """A written question's alternative answers may quote other documents."""
        redacted = self.redact_user_question(question)
        if redacted and redacted.excerpt and redacted.alternatives:
            return redacted.replace(alternatives=())
        return redacted

    def _is_orphan(self, question: Question) -> bool:
        return bool(question.passage) and question.passage not in self.remaining_passages

    def _has_removed_word(self, text: str) -> bool:
        return not self._removed_words.isdisjoint(get_content_words(text))

    def _is_quotation(self, text: str) -> bool:
        """Return whether a third of the bigrams of `text` occur in the removed documents alone."""
        bigrams = get_bigrams([text])
        return bool(bigrams) and 3 * len(bigrams & self._removed_bigrams) >= len(bigrams)

    @cached_property
    def _removed_words(self) -> set[str]:
        removed, remaining = (
            get_content_words("\n".join(_iterate_texts(entries))) for entries in (self._removed, self._remaining)
        )
        return removed - remaining

    @cached_property
    def _removed_bigrams(self) -> set[Bigram]:
        return get_bigrams(_iterate_texts(self._removed)) - get_bigrams(_iterate_texts(self._remaining))


def _iterate_texts(entries: Sequence[Entry]) -> Iterator[str]:
    return (passage.titled_text for passage in collect_passages(entries))
