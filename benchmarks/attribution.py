"""Measure the check of replies on data sets, and its speed on a large library.

    python benchmarks/attribution.py SET_DIRECTORY... [--replies FILE] [--workspace DIR] [--words 100000] [--verbose]

A set has docs/, exam.jsonl (question, answers, file) and optionally unknown.jsonl (question). Replies are constructed
from the excerpts, unless --replies gives a model's (JSON Lines with prompt and reply). Figures are percentages:

    caught     a wrong reply is flagged (not "quoted", or "shares no word"), or is shown with the answer
    flagged    a right quotation gets another verdict than "quoted"
    with other a right quotation is shown with another excerpt that matches the question better

Where several excerpts have the answer, the right quotation is the one that search ranks first.
"""

import argparse
import json
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from pit_tui.common.text import normalize_text
from pit_tui.exam.attribution import check_reply
from pit_tui.exam.metrics import contains_answer, is_abstention
from pit_tui.exam.sources import SourceIndex
from pit_tui.pipeline.search import load_index
from pit_tui.schemas.attribution import Attribution, Source
from pit_tui.schemas.library import Entry
from pit_tui.workspace.scanning import read_entry
from pit_tui.workspace.workspace import Workspace

type Tally = dict[str, list[bool]]


def read_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []


def read_entries(set_directory: Path) -> list[Entry]:
    paths = sorted((set_directory / "docs").iterdir())
    return [read_entry(path) for path in paths]


def format_quotation(source: Source) -> str:
    return f"{source.label}: {source.text}"


def has_answer(source: Source, row: dict) -> bool:
    return source.file == row["file"] and contains_answer(format_quotation(source), row["answers"])


def is_caught(attribution: Attribution, row: dict) -> bool:
    is_flagged = attribution.verdict in ("altered", "unsupported", "declined") or attribution.is_unrelated
    return is_flagged or shows_answer(attribution, row)


def shows_answer(attribution: Attribution, row: dict) -> bool:
    return any(has_answer(source, row) for source in (*attribution.sources, *attribution.related))


def alter_quotation(source: Source, other: Source, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Yield the kind and the text of each wrong variant of `source`. `other` supplies the foreign parts."""
    label, text = source.label, source.text
    if digits := list(re.finditer(r"\d", text)):
        index = rng.choice(digits).start()
        yield "changed digit", f"{label}: {text[:index]}{(int(text[index]) + 1) % 10}{text[index + 1 :]}"
    words = [word for word in re.finditer(r"\w{3,}", text) if word[0].lower() not in other.text.lower()]
    if words and (foreign_words := re.findall(r"\w{3,}", other.text)):
        word = rng.choice(words)
        yield "changed word", f"{label}: {text[: word.start()]}{rng.choice(foreign_words)}{text[word.end() :]}"
        yield "dropped word", f"{label}: {text[: word.start()]}{text[word.end() :]}"
    if normalize_text(other.label) != normalize_text(label):
        yield "wrong label", f"{other.label}: {text}"
    yield "two halves", f"{label}: {text[: len(text) // 2]}{other.text[len(other.text) // 2 :]}"


def measure_constructed(index: SourceIndex, rows: list[dict], tally: Tally, verbose: bool) -> None:
    rng = random.Random(0)
    for row in rows:
        ranked = [index.sources[match.index] for match in index.search(row["question"])]
        right = next((source for source in (*ranked, *index.sources) if has_answer(source, row)), None)
        if not right:
            continue
        wrong = [source for source in index.sources if not has_answer(source, row)]
        position = index.sources.index(right)
        neighbours = [source for source in index.sources[max(0, position - 1) : position + 2] if source in wrong]
        other = rng.choice(wrong)
        replies = [
            ("right", format_quotation(right)),
            *((f"altered, {kind}", text) for kind, text in alter_quotation(right, other, rng)),
            ("another excerpt, adjacent", format_quotation(rng.choice(neighbours or wrong))),
            ("another excerpt, random", format_quotation(other)),
            ("refusal", "I don't know."),
        ]
        for kind, reply in replies:
            record_reply(index, row, kind, reply, tally, verbose)
        tally["search: answer in the first result"].append(any(has_answer(source, row) for source in ranked[:1]))
        tally["search: answer in the first 5"].append(any(has_answer(source, row) for source in ranked[:5]))


def measure_real(index: SourceIndex, rows: list[dict], replies: dict[str, str], tally: Tally, verbose: bool) -> None:
    quotations = {normalize_text(format_quotation(source)) for source in index.sources}
    for row in rows:
        if (reply := replies.get(row["question"])) is None:
            continue
        is_verbatim = normalize_text(reply) in quotations
        if contains_answer(reply, row["answers"]):
            kind = "right" if is_verbatim else "has the answer, not one whole excerpt"
        else:
            kind = "another excerpt" if is_verbatim else "refusal" if is_abstention(reply) else "other wrong reply"
        record_reply(index, row, kind, reply, tally, verbose)


def record_reply(index: SourceIndex, row: dict, kind: str, reply: str, tally: Tally, verbose: bool) -> None:
    attribution = check_reply(index, row["question"], reply)
    if kind == "right":
        tally["right quotation: flagged"].append(is_error := attribution.verdict != "quoted")
        tally["right quotation: shares no word"].append(attribution.is_unrelated)
        tally["right quotation: with other"].append(bool(attribution.related))
    elif kind.startswith("has the answer"):
        tally[f"{kind}: flagged"].append(is_error := attribution.verdict != "quoted")
    elif kind == "refusal":
        is_error = False
        tally["refusal: shown with the answer"].append(shows_answer(attribution, row))
    else:
        is_error = not is_caught(attribution, row)
        tally[f"{kind}: caught"].append(not is_error)
        tally["all wrong or altered replies: caught"].append(not is_error)
    if is_error and verbose:
        print(f"[{kind}] {row['question']} {row['answers'][:1]}\n  {reply!r}\n  {attribution.verdict}")


def measure_speed(entries: list[Entry], questions: list[str], word_count: int) -> None:
    """Time checks on `entries`, repeated up to `word_count` words. Repetition makes every term more frequent."""
    copy_count = -(-word_count * len(entries) // sum(entry.word_count for entry in entries))
    library = list(islice(cycle(entries), copy_count))
    start = time.process_time()
    index = SourceIndex(library)
    build_seconds = time.process_time() - start
    rng, milliseconds = random.Random(0), []
    for question in rng.choices(questions, k=200):
        reply = format_quotation(rng.choice(index.sources)).replace("1", "2", rng.randrange(2))
        start = time.process_time()
        check_reply(index, question, reply)
        milliseconds.append(1000 * (time.process_time() - start))
    print(
        f"{sum(entry.word_count for entry in library):,} words, CPU time: index {build_seconds:.1f} s; "
        f"check median {statistics.median(milliseconds):.0f} ms, maximum {max(milliseconds):.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set_directories", type=Path, nargs="+")
    parser.add_argument("--replies", type=Path)
    parser.add_argument("--workspace", type=Path, help="one that learned the set: its questions expand the index")
    parser.add_argument("--words", type=int, default=100_000, help="the size of the timed library; 0 skips timing")
    parser.add_argument("--verbose", action="store_true", help="print each reply that is judged wrongly")
    arguments = parser.parse_args()

    all_entries, all_questions = [], []
    for directory in arguments.set_directories:
        entries, rows = read_entries(directory), read_rows(directory / "exam.jsonl")
        index = load_index(Workspace(arguments.workspace)) if arguments.workspace else SourceIndex(entries)
        tally: Tally = defaultdict(list)
        if arguments.replies:
            replies = {row["prompt"]: row["reply"] for row in read_rows(arguments.replies)}
            measure_real(index, rows, replies, tally, arguments.verbose)
        else:
            measure_constructed(index, rows, tally, arguments.verbose)
        for row in read_rows(directory / "unknown.jsonl"):
            attribution = check_reply(index, row["question"], "I don't know.")
            tally["unanswerable question: shown with an excerpt"].append(bool(attribution.sources))
        print(directory.name)
        for name, marks in sorted(tally.items()):
            print(f"  {name:50} {100 * statistics.fmean(marks):5.1f}  of {len(marks)}")
        all_entries += entries
        all_questions += [row["question"] for row in rows]
    if arguments.words:
        measure_speed(all_entries, all_questions, arguments.words)


if __name__ == "__main__":
    main()
