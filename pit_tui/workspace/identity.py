"""Recognising a document after it was edited, renamed, or both."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from pit_tui.common.records import compute_hash
from pit_tui.schemas.library import Entry
lazy from pit_tui.common.text import split_words

MIN_SIMILARITY = 0.5
"""The Dice coefficient of word bigrams from which a file counts as a version of a stored document."""

type Bigram = tuple[str, str]


def get_bigrams(texts: Iterable[str]) -> set[Bigram]:
    """Return the pairs of adjacent words in each text. A text of one word gives that word and ""."""
    word_lists = map(split_words, texts)
    return {bigram for words in word_lists for bigram in pairwise(words if len(words) != 1 else [*words, ""])}


def match_documents(stored: Mapping[str, Entry], scanned: Mapping[str, Entry]) -> dict[str, Entry]:
    """Return the stored document that each scanned path continues, if any. Both mappings are keyed by path.

    In order of precedence: the same path with similar text, the same bytes, similar text, and the same path.
    """
    similarity, matches = _Similarity(list(stored.values())), dict[str, Entry]()
    for path, entry in scanned.items():
        if (old := stored.get(path)) and (old.digest == entry.digest or similarity.rank_pairs([entry], [old])):
            matches[path] = old
    unmatched = {path: entry for path, entry in scanned.items() if path not in matches}
    vacated = {
        path: old
        for path, old in stored.items()
        if path not in matches and (path in scanned or not Path(path).exists())
    }

    def pair(path: str, old_path: str) -> None:
        if path in unmatched and old_path in vacated:
            matches[path] = vacated.pop(old_path)
            del unmatched[path]

    paths_by_digest = {old.digest: path for path, old in vacated.items() if old.document.passages}
    for path, entry in list(unmatched.items()):
        pair(path, paths_by_digest.get(entry.digest, ""))
    for path, old_path in similarity.rank_pairs(list(unmatched.values()), list(vacated.values())):
        pair(path, old_path)
    for path in list(unmatched):
        pair(path, path)
    return matches


def continue_document(entry: Entry, old: Entry, overwritten: Entry | None) -> Entry:
    """Return `entry` with the identity of `old`, which was moved onto the file of `overwritten`, if any."""
    paths, replaced_ids = [*old.previous_paths, old.path], old.replaced_ids
    if overwritten:
        paths += overwritten.previous_paths
        replaced_ids += (overwritten.id, *overwritten.replaced_ids)
    previous_paths = tuple(path for path in dict.fromkeys(paths) if path != entry.path)
    return entry.replace(id=old.id, previous_paths=previous_paths, replaced_ids=replaced_ids)


def allocate_id(entry: Entry, used_ids: set[str]) -> Entry:
    """Return `entry` with an id that is not in `used_ids`, and add that id to them."""
    document_id = entry.digest
    while document_id in used_ids:
        document_id = compute_hash(document_id)
    used_ids.add(document_id)
    return entry.replace(id=document_id)


class _Similarity:
    """Compares documents without the bigrams that several stored ones share, so that a template proves nothing."""

    def __init__(self, stored: Sequence[Entry]) -> None:
        self._stored = stored

    def rank_pairs(self, entries: Sequence[Entry], old_entries: Sequence[Entry]) -> list[tuple[str, str]]:
        """Return the path and the old path of each similar pair, the most similar first."""
        if not entries or not old_entries:
            return []
        postings, sizes = defaultdict(list), {}
        for old in old_entries:
            bigrams = self._get_bigrams(old) - self._shared_bigrams
            sizes[old.path] = len(bigrams)
            for bigram in bigrams:
                postings[bigram].append(old.path)
        pairs = []
        for entry in entries:
            bigrams = self._get_bigrams(entry) - self._shared_bigrams
            for old_path, count in Counter(path for bigram in bigrams for path in postings.get(bigram, ())).items():
                if (score := 2 * count / (len(bigrams) + sizes[old_path])) >= MIN_SIMILARITY:
                    pairs.append((-score, entry.path, old_path))
        return [(path, old_path) for _, path, old_path in sorted(pairs)]

    @cached_property
    def _shared_bigrams(self) -> set[Bigram]:
        counts = Counter(bigram for entry in self._stored for bigram in self._get_bigrams(entry))
        return {bigram for bigram, count in counts.items() if count > 1}

    @staticmethod
    def _get_bigrams(entry: Entry) -> set[Bigram]:
        return get_bigrams(passage.text for passage in entry.document.passages)
