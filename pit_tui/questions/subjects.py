"""The names and keywords in a text, and the subject of an article."""

import re
from collections.abc import Iterable

import regex

from pit_tui.common.text import FUNCTION_WORDS
from pit_tui.documents.sentences import split_sentences
from pit_tui.schemas.document import Document

NAME = regex.compile(r"(?<=[\w,] |\")(?!I\b)\p{Lu}[\w-]+(?: (?:(?:&|of|the|and) )*\p{Lu}[\w-]*)*")
"""A run of capitalised words that does not begin a sentence."""
QUESTION_MARKS = ("?", "？", "؟", ";", "\u037e")
"""The last two are Greek."""
WORD = regex.compile(r"[\w\p{Sc}][\w'’.,:-]*\w|\w")


def list_keywords(text: str) -> list[str]:
    """Return the content words of `text` in order, spelled as they are there."""
    return [word for word in WORD.findall(text) if re.split("['’]", word.lower())[0] not in FUNCTION_WORDS]


def find_subject(document: Document) -> str:
    """Return the title if the opening sentence names it, as an article's does. Otherwise return ""."""
    name = re.sub(r" \(.*\)$", "", document.title)
    text = next((passage.text for passage in document.passages if passage.kind == "prose"), "")
    return name if text and not name.islower() and name in split_sentences(text)[0] else ""


def map_passage_subjects(documents: Iterable[Document]) -> dict[str, str]:
    """Map the id of each passage of an article to the article's subject."""
    return {
        passage.id: subject
        for document in documents
        if (subject := find_subject(document))
        for passage in document.passages
    }


def add_subject(question: str, subject: str, connective: str = "in") -> str:
    """Return `question` with `subject` appended, unless it names it already."""
    if subject.casefold() in question.casefold():
        return question
    return f"{question.rstrip('?')} {connective} {subject}?"
