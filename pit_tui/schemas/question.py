"""Excerpts, and the questions that they answer."""

from functools import cached_property
from typing import Literal

from pit_tui.common.records import Record, compute_hash
lazy from pit_tui.common.text import normalize_text, split_words

WORDS_PER_FACT = 5
_MIN_EVIDENCE_WORDS = 6

type TargetKey = tuple[str, str]
Split = Literal["train", "check", "exam"]
"""The "check" split is the validation set, which steers training. The exam's questions steer nothing."""


class Excerpt(Record):
    """A span of a document that the fine-tuned model quotes as one reply."""

    label: str
    """The document's title and the nearest heading."""
    text: str
    passage: str
    """The id of the passage in which it begins."""
    location: str
    sentences: tuple[str, ...]
    """Its own sentences, without the context and corrections that `text` may add."""
    context: str = ""
    """The opening of its paragraph, if `text` lacks it. Only questions use it."""
    author: str = ""
    is_overview: bool = False
    """Whether it covers a whole section, and so overlaps other excerpts."""

    @cached_property
    def id(self) -> str:
        return compute_hash(self.quotation)

    @property
    def quotation(self) -> str:
        separator = "\n" if self.is_overview else " "
        return f"{self.label}:{separator}{self.text}"


class Question(Record):
    text: str
    answer: str
    passage: str = ""
    """The id of the passage that holds the answer. An imported question may have none."""
    source: str = ""
    """Where a person finds the answer: a file and a place in it."""
    split: Split = "train"
    document: str = ""
    """The id of the document that it is about, if any."""
    excerpt: str = ""
    """The id of the excerpt whose quotation is `answer`. Empty for the user's own answers and for short answers."""
    evidence: str = ""
    """The sentence of the excerpt that it asks about."""
    kind: str = ""
    """The style that the writer was asked for; "keywords" for a list of search terms; "overview" for a topic; or
    "follow-up" if it makes sense only after another question."""
    alternatives: tuple[str, ...] = ()
    """Further accepted answers."""
    again: int = 0
    """How many times the user has asked for it to be trained again."""

    @property
    def row(self) -> dict[str, str]:
        """The question as users list, export and import it."""
        return {"question": self.text, "answer": self.answer, "split": self.split, "source": self.source}

    @property
    def accepted_answers(self) -> list[str]:
        """The texts of which a correct reply contains at least one. Short evidence may occur in other excerpts too."""
        is_distinctive = self.excerpt and len(split_words(self.evidence)) >= _MIN_EVIDENCE_WORDS
        return [self.evidence if is_distinctive else self.quoted_text, *self.alternatives]

    @property
    def label(self) -> str:
        """The label of the excerpt that `answer` quotes, if any."""
        return self.answer.partition(":")[0] if self.excerpt else ""

    @property
    def quoted_text(self) -> str:
        """`answer` without its label."""
        return self.answer.partition(":")[2][1:] if self.excerpt else self.answer

    @property
    def is_natural(self) -> bool:
        """Whether it is a whole question that stands alone."""
        return self.kind not in ("keywords", "overview", "follow-up")

    @property
    def target_key(self) -> TargetKey:
        """What the questions with one training target have in common."""
        if self.excerpt:
            return self.excerpt, ""
        return self.passage or normalize_text(self.text), normalize_text(self.answer)

    @property
    def fact_count(self) -> float:
        """About how many facts `answer` states. An epoch has that many questions with this target."""
        if not self.excerpt or self.kind == "overview":
            return 1
        return max(1, len(split_words(self.quoted_text)) / WORDS_PER_FACT)
