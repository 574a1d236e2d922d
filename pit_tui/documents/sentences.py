"""Sentence segmentation."""

import re
from itertools import accumulate, pairwise

lazy import sentencex

_GERMAN_WORD = re.compile(r"\b(?:der|die|das|und|ist|nicht|von|mit|im|ein|eine|wurde|für)\b")
_NOTE_MARK = re.compile(r"[⁰¹²³⁴-⁹]*\s*")
_ORDINAL = re.compile(
    r"(?:^\W*(?:\d+(?:\.\d+)*|[a-zA-Z]|[ivx]+)|\b(?i:[aiu]m|vom|zu[mr]|ab|de[mnrs]|die|das|seit) \d{1,2})\.\s*$"
)
"""A list marker, or a German ordinal number."""
_FULL_WIDTH_END = re.compile(r"[。！？][」』）]?$")
_MISSING_SPACE = re.compile(r"(?<=\w\w\.)(?=(?:The|It|He|She|They|This|In) [a-z])")
_LOWER_CASE_WORD = re.compile(r"(?:\([^()]*\) )?([^\W\d]+)")


def split_sentences(text: str) -> list[str]:
    """Split `text` into sentences, each with its trailing whitespace, so that joining them restores `text`.

    A newline always ends a sentence.
    """
    return [sentence for line in re.findall(r"\s*[^\n]+\n*", text) for sentence in _split_line(line)]


def insert_missing_spaces(text: str) -> str:
    """Separate sentences that were joined where a paragraph ended, as in text that was copied from a web page."""
    return _MISSING_SPACE.sub(" ", text)


def _split_line(line: str) -> list[str]:
    language = "de" if len(set(_GERMAN_WORD.findall(line))) > 1 else "en"
    offsets = [0]
    for offset in accumulate(map(len, sentencex.segment(language, line))):
        if mark := _NOTE_MARK.match(line, offset):
            offset = mark.end()
        if offsets[-1] < offset < len(line) and _is_boundary(line[offsets[-1] : offset], line[offset : offset + 80]):
            offsets.append(offset)
    return [line[start:end] for start, end in pairwise([*offsets, len(line)])]


def _is_boundary(before: str, after: str) -> bool:
    """Reject the boundaries that sentencex puts inside "./run.sh", after "1." and in "Mamma Mia! is a film"."""
    if not before.strip() or _ORDINAL.search(before) or not (before[-1].isspace() or _FULL_WIDTH_END.search(before)):
        return False
    next_word = _LOWER_CASE_WORD.match(after)
    return not (next_word and next_word[1].islower() and not before.rstrip().endswith("."))
