"""Comparing a reply with a source token by token.

Unlike the exam's normalisation, tokens keep all that can change a fact: symbols, signs, articles and capitals.
"""

import unicodedata
from dataclasses import dataclass
from itertools import combinations

import regex
from rapidfuzz.distance import Indel, Levenshtein

from pit_tui.common.text import UNSPACED_SCRIPTS
from pit_tui.schemas.attribution import Difference

_TOKEN = regex.compile(
    rf"""[{UNSPACED_SCRIPTS}]
    | (?<![\w-])-+(?=\w)                # a minus sign, or the dashes of a command's option
    | \d+(?:[.,:]\d+)+
    | [\w--[{UNSPACED_SCRIPTS}]]+
    | (?<=\w)[!?.,:;-]+(?=[A-Za-z0-9])  # inside a code, an address or a password
    | [\p{{S}}\p{{No}}%#&*@/\\--`]""",
    regex.V1 | regex.VERBOSE,
)
_SENTENCE_BREAK = regex.compile(r"[.!?;:]\S*\s|[\n…。！？；।؟]")


@dataclass(frozen=True)
class TokenizedText:
    text: str
    keys: tuple[str, ...]
    """The tokens in the form in which they are compared."""
    spans: tuple[tuple[int, int], ...]

    def is_sentence_boundary(self, index: int) -> bool:
        """Return whether a sentence, line or table cell ends just before token `index`."""
        if index in (0, len(self.keys)):
            return True
        return bool(_SENTENCE_BREAK.search(self.text[self.spans[index - 1][1] : self.spans[index][0]]))

    def get_text(self, start: int, end: int) -> str:
        """Return the original text of the tokens from `start` up to `end`."""
        return self.text[self.spans[start][0] : self.spans[end - 1][1]] if start < end else ""

    def contains_span(self, span: TokenizedText) -> bool:
        """Return whether the tokens of `span` occur in a row. Its first letter may have either case."""
        first, rest = span.keys[0], span.keys[1:]
        spellings = (first, first[0].swapcase() + first[1:])
        return any(key in spellings and self.has_tokens(rest, index + 1) for index, key in enumerate(self.keys))

    def has_tokens(self, keys: tuple[str, ...], start: int) -> bool:
        return self.keys[start : start + len(keys)] == keys


def tokenize_text(text: str) -> TokenizedText:
    matches = list(_TOKEN.finditer(text))
    keys = (unicodedata.normalize("NFC", match[0]) for match in matches)
    return TokenizedText(text, tuple(keys), tuple(match.span() for match in matches))


def compute_overlap(reply: TokenizedText, source: TokenizedText) -> float:
    """Return the share of the reply's tokens that `source` has in the same order."""
    return Indel.similarity(reply.keys, source.keys) / 2 / len(reply.keys)


def find_differences(reply: TokenizedText, source: TokenizedText, text_start: int = 0) -> list[Difference]:
    """Return the edits between `reply` and the closest run of whole sentences of `source`.

    The tokens of `source` before `text_start` are its label, which is always compared.
    """
    boundaries = [index for index in range(text_start, len(source.keys) + 1) if source.is_sentence_boundary(index)]
    first, last = min(
        combinations(boundaries, 2),
        key=lambda run: Indel.distance(reply.keys, source.keys[:text_start] + source.keys[slice(*run)]),
        default=(text_start, text_start),
    )
    source = tokenize_text(f"{source.get_text(0, text_start)}: {source.get_text(first, last)}")
    ranges: list[list[int]] = []
    for tag, start, end, source_start, source_end in Levenshtein.opcodes(reply.keys, source.keys).as_list():
        if tag == "equal":
            continue
        if ranges and start - ranges[-1][1] <= 1:  # edits with one token between them read better as one
            ranges[-1][1::2] = end, source_end
        else:
            ranges.append([start, end, source_start, source_end])
    return [
        Difference(reply=reply.get_text(start, end), source=source.get_text(source_start, source_end))
        for start, end, source_start, source_end in ranges
    ]
