"""A BM25 index over short texts, in any language."""

import heapq
import math
import re
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile

import regex

from pit_tui.common.text import UNSPACED_SCRIPTS, get_stems

type Span = tuple[int, int]

_K1 = 0.6
_B = 0.25
"""Both are below BM25's usual values: in short texts, repetition and length say little about relevance."""
_CONTEXT_WEIGHT = 0.25
_VARIANT_WEIGHT = 0.6
_MIN_VARIANT_LENGTH = 4
_MAX_VARIANTS = 30
_WORD = regex.compile(
    rf"(?P<unspaced>[{UNSPACED_SCRIPTS}]+)|\d+(?:[.,]\d+)+|[\w--[{UNSPACED_SCRIPTS}]]+(?:\+\+|#)?", regex.V1
)
_DIACRITIC = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")


@dataclass(frozen=True)
class Match:
    index: int
    """The position of the text in the indexed sequence."""
    score: float
    coverage: float
    """The share of the query's inverse document frequency that the text matches, from 0 to 1."""


class SearchIndex:
    """Ranks `texts` for a query. A term that is only in a text's entry of `contexts` matches at a lower weight.

    English words are stemmed. Other languages' inflections and compounds match as variants: terms that share a long
    prefix with a query term, or that contain it.
    """

    def __init__(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> None:
        self._text_count = len(texts)
        self._postings: dict[str, dict[int, float]] = defaultdict(dict)
        term_counts = [Counter(extract_terms(text)) for text in texts]
        mean_length = sum(counts.total() for counts in term_counts) / max(1, len(texts)) or 1
        for index, counts in enumerate(term_counts):
            saturation = _K1 * (1 - _B + _B * counts.total() / mean_length)
            for term, count in counts.items():
                self._postings[term][index] = count * (_K1 + 1) / (count + saturation)
        self._frequencies = {term: len(posting) for term, posting in self._postings.items()}
        for index, context in enumerate(contexts):
            for term in extract_terms(" ".join(set(context.split()))):
                self._postings[term].setdefault(index, _CONTEXT_WEIGHT)
        self._vocabulary = sorted(filter(str.isalpha, self._postings))
        self._joined_vocabulary = "\n".join(self._vocabulary)
        self._get_variants = lru_cache(2**12)(self._find_variants)

    def search(self, query: str, limit: int | None = None, *, variants: bool = True) -> list[Match]:
        """Return up to `limit` texts that share a term with `query`, best first. Ties keep the indexed order."""
        scores: dict[int, float] = defaultdict(float)
        matched_idf: dict[int, float] = defaultdict(float)
        total_idf = 0.0
        for term in dict.fromkeys(extract_terms(query)):
            weights: dict[int, float] = {}
            related_terms = self._get_variants(term) if variants else []
            for variant in related_terms:
                for index, weight in self._postings[variant].items():
                    weights[index] = max(weights.get(index, 0), weight * _VARIANT_WEIGHT)
            for index, weight in self._postings.get(term, {}).items():
                weights[index] = max(weights.get(index, 0), weight)
            frequency = max(self._frequencies.get(key, 0) for key in (term, *related_terms))
            idf = math.log(1 + (self._text_count - frequency + 0.5) / (max(1, frequency) + 0.5))
            total_idf += idf
            for index, weight in weights.items():
                scores[index] += idf * weight
                matched_idf[index] += idf * min(1, weight / _VARIANT_WEIGHT)
        best = heapq.nlargest(limit or len(scores), scores, key=lambda index: (scores[index], -index))
        return [Match(index, scores[index], matched_idf[index] / total_idf) for index in best]

    def find_highlights(self, query: str, text: str) -> list[Span]:
        """Return the character ranges of the words in `text` that match a term of `query`."""
        terms = {key for term in extract_terms(query) for key in (term, *self._get_variants(term))}
        spans: list[Span] = []
        for term, (start, end) in _iterate_terms(text):
            if term in terms:
                spans.append((spans.pop()[0] if spans and start <= spans[-1][1] else start, end))
        return spans

    def _find_variants(self, term: str) -> list[str]:
        if len(term) < _MIN_VARIANT_LENGTH or not term.isalpha():
            return []
        prefix = term[: max(_MIN_VARIANT_LENGTH, len(term) - 3)]
        following = islice(self._vocabulary, bisect_left(self._vocabulary, prefix), None)
        inflections = takewhile(lambda key: key.startswith(prefix), following)
        compounds = (
            self._joined_vocabulary[self._joined_vocabulary.rfind("\n", 0, match.start()) + 1 : match.end()]
            for match in re.finditer(f"{term}.*", self._joined_vocabulary)
        )
        lengths = range(_MIN_VARIANT_LENGTH, len(term))
        parts = [part for length in lengths for part in (term[:length], term[-length:]) if part in self._postings]
        variants = dict.fromkeys([*parts, *islice(inflections, _MAX_VARIANTS), *islice(compounds, _MAX_VARIANTS)])
        return [variant for variant in variants if variant != term]


def extract_terms(text: str) -> list[str]:
    """Return the stems of the content words. Scripts without spaces give each character and each adjacent pair."""
    return [term for term, _ in _iterate_terms(text)]


def _iterate_terms(text: str) -> Iterator[tuple[str, Span]]:
    for match in _WORD.finditer(text):
        if not match.lastgroup:
            for term in _stem_word(match[0]):
                yield term, match.span()
            continue
        for start in range(*match.span()):
            for end in range(start + 1, min(start + 2, match.end()) + 1):
                yield text[start:end], (start, end)


@lru_cache(2**16)
def _stem_word(word: str) -> tuple[str, ...]:
    return tuple(sorted(get_stems(_DIACRITIC.sub("", unicodedata.normalize("NFD", word)))))
