"""Documents together with their questions, and reading them from a data set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

lazy from datasets import Dataset

from pit_tui.common.errors import PitError
from pit_tui.common.text import normalize_text
from pit_tui.documents.blocks import Paragraph, Title
from pit_tui.documents.passages import build_document
from pit_tui.questions.exchange import read_rows
from pit_tui.schemas.document import Document, Passage
from pit_tui.schemas.library import Entry, collect_passages
from pit_tui.schemas.question import Question, Split

DOCUMENTS, QUESTIONS = "doc.jsonl", "qa.jsonl"


@dataclass(frozen=True)
class Corpus:
    entries: Sequence[Entry] = ()
    questions: Sequence[Question] = ()

    @cached_property
    def passages(self) -> list[Passage]:
        return collect_passages(self.entries)

    @property
    def word_count(self) -> int:
        return sum(entry.word_count for entry in self.entries)

    def exclude_documents(self, tested: Corpus) -> Corpus:
        """Return this corpus without the documents that are also in `tested`, and without their questions."""

        def get_text(entry: Entry) -> str:
            return normalize_text(" ".join(passage.text for passage in entry.document.passages))

        texts, paths = set(map(get_text, tested.entries)), {entry.path for entry in tested.entries}
        entries = [entry for entry in self.entries if get_text(entry) not in texts and entry.path not in paths]
        if not entries:
            remedy = "Give it documents of its own: ones like the tested documents, but not the same."
            raise PitError("The training split has no documents besides those that are tested.", remedy)
        passage_ids = {passage.id for passage in collect_passages(entries)}
        return Corpus(entries, [question for question in self.questions if question.passage in passage_ids])

    def split_into_passages(self) -> list[Entry]:
        """Return a data set's documents, which are one passage each, split as a file would be."""

        def split_passage(passage: Passage) -> Document:
            return build_document([Title(passage.title), Paragraph(passage.text, passage.place)], passage.title)

        return [entry.replace(document=split_passage(*entry.document.passages)) for entry in self.entries]


EMPTY_CORPUS = Corpus()


def read_corpus(directory: Path, split: Split, limit: int | None = None, seed: int | None = None) -> Corpus:
    """Take the first `limit` documents, after a shuffle if there is a `seed`. Each is one passage, as in the paper."""
    rows = _read_table(directory / DOCUMENTS, "title", "text")
    question_rows = _read_table(directory / QUESTIONS, "question", "answer")

    table = Dataset.from_list(rows)
    entries: dict[str, Entry] = {}
    for row in (table if seed is None else table.shuffle(seed)).take(min(limit or len(rows), len(rows))):
        if (name := row["wiki_id"]) in entries:
            raise PitError(f"Two documents in {directory / DOCUMENTS} have the wiki_id {name}.", "Give each its own.")
        passage = Passage(title=row["title"], place=f"wiki_id {name}", text=row["text"])
        document, path = Document(title=passage.title, passages=(passage,)), f"{directory.resolve() / DOCUMENTS}#{name}"
        entries[name] = Entry(path=path, size=0, modified=0, digest=passage.id, document=document)
    questions = [
        Question(text=row["question"], answer=row["answer"], passage=entries[row["wiki_id"]].digest, split=split)
        for row in question_rows
        if row["wiki_id"] in entries
    ]
    if not questions:
        cause = f"No question in {directory / QUESTIONS} is about the chosen documents."
        raise PitError(cause, "Check that the two files use the same wiki_id values, or take more documents.")
    return Corpus(list(entries.values()), questions)


def _read_table(path: Path, *columns: str) -> list[dict[str, str]]:
    names, rows = ("wiki_id", *columns), read_rows(path)
    remedy = f"Give each row a text or a number for {', '.join(names)}."
    if not rows:
        raise PitError(f"{path} is empty.", remedy)
    for number, row in enumerate(rows, 1):
        for name in names:
            if not isinstance(row.get(name), str | int) or not str(row[name]).strip():
                raise PitError(f"Row {number} of {path} has no {name}.", remedy)
    return [{name: str(row[name]).strip() for name in names} for row in rows]
