"""Finding sentences of different documents that state different values for the same thing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from pit_tui.common.formatting import format_count
from pit_tui.common.text import get_stems
from pit_tui.questions.excerpts import build_excerpts
from pit_tui.questions.subjects import NAME, map_passage_subjects
from pit_tui.schemas.library import Entry
from pit_tui.schemas.question import Excerpt

_MAX_LISTED_CONFLICTS = 20
_NUMBER = re.compile(r"\S*\d\S*")
_PRONOUN = re.compile(r"(?:It|He|She|They|This|That)\b")


def format_conflicts(entries: Sequence[Entry]) -> Iterator[str]:
    """Yield a warning for each of the library's first conflicts, and one that counts the rest."""
    excerpts = {entry.name: build_excerpts(entry.document.passages) for entry in entries}
    conflicts = find_conflicts(excerpts, map_passage_subjects(entry.document for entry in entries))
    for conflict in islice(conflicts, _MAX_LISTED_CONFLICTS):
        statements = "; ".join(f'{source}: "{sentence}"' for source, sentence in islice(conflict.items(), 3))
        yield f"Documents may disagree, and each is learned as it stands. {statements}"
    if count := sum(1 for _ in conflicts):
        yield f"{format_count(count, 'more such disagreement')} not listed."


def find_conflicts(excerpts: Mapping[str, Sequence[Excerpt]], subjects: Mapping[str, str]) -> Iterator[dict[str, str]]:
    """Yield each conflict as a mapping from sources to sentences. `excerpts` maps file names to their excerpts.

    Sentences conflict if they are equal but for their numbers and names, unless their articles' `subjects` differ.
    """
    groups: dict[tuple[str, frozenset[str]], dict[str, tuple[str, str]]] = defaultdict(dict)
    for name, document_excerpts in excerpts.items():
        for excerpt in document_excerpts:
            for sentence in () if excerpt.is_overview else excerpt.sentences:
                key = get_stems(_NUMBER.sub("", NAME.sub("", sentence)))
                is_table_cell = sentence != excerpt.text and re.match(r"[^:.]+: ", sentence)
                if key and not _PRONOUN.match(sentence) and not is_table_cell:
                    group = groups[subjects.get(excerpt.passage, ""), frozenset(key)]
                    group.setdefault(name, (f"{name}, {excerpt.location}", sentence))
    for group in groups.values():
        if len({frozenset(get_stems(sentence)) for _, sentence in group.values()}) > 1:
            yield dict(group.values())
