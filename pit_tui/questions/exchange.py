"""Import and export of question sets, in pit's layout and those of other fine-tuning tools."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from pit_tui.common.errors import PitError
from pit_tui.common.text import normalize_text
from pit_tui.documents.cleaning import strip_non_printing
from pit_tui.questions.exchange_files import Row, normalize_keys, read_located_rows, write_rows
from pit_tui.schemas.question import Question, Split

type Layout = Literal["table", "messages", "alpaca"]

_QUESTION_KEYS = ("question", "questions", "instruction", "prompt", "query", "input", "q")
_ANSWER_KEYS = ("answer", "answers", "output", "response", "completion", "a")
_CONVERSATION_KEYS = ("messages", "conversations", "conversation")
_USER_ROLES, _ASSISTANT_ROLES = ("user", "human"), ("assistant", "gpt", "model")
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("", "train", "training"), "train"),
    **dict.fromkeys(("check", "validation", "valid", "val", "dev", "eval"), "check"),
    **dict.fromkeys(("exam", "test"), "exam"),
}
_SPLIT_PRECEDENCE = ("train", "check", "exam")
_EXPORT_SUFFIXES: dict[Layout, tuple[str, ...]] = {
    "table": (".csv", ".json", ".jsonl", ".parquet"),
    "alpaca": (".csv", ".json", ".jsonl", ".parquet"),
    "messages": (".json", ".jsonl", ".parquet"),
}
_MISSING_COLUMN_REMEDY = "Every row needs a 'question' and an 'answer', under a header that names them."


def read_rows(path: Path) -> list[Row]:
    """Return the rows of a table file, with their keys in lower case."""
    return [row for _, row in read_located_rows(path)]


def read_question_set(path: Path) -> list[Question]:
    """Return the questions in `path`, in order. Accepted answers after the first are their `alternatives`."""
    rows = read_located_rows(path, _QUESTION_KEYS)
    questions = [question for location, row in rows for question in _parse_row(row, location, path, {})]
    if not questions:
        raise PitError(f"There are no questions in {path}.", _MISSING_COLUMN_REMEDY)
    return questions


def merge_questions(
    stored: Iterable[Question], current: Iterable[Question], incoming: Iterable[Question]
) -> tuple[list[Question], int]:
    """Return the imported questions to store, and how many of them are new or changed.

    `stored` were imported earlier, and `current` are all that are in use. A question that `incoming` repeats is
    stored once, with every answer, in the split that is furthest from training.
    """
    known = {_get_content(question) for question in current}
    groups: dict[str, list[Question]] = {}
    for question in incoming:
        groups.setdefault(normalize_text(question.text), []).append(question)
    changed: dict[str, Question] = {}
    for key, group in groups.items():
        answer, *alternatives = dict.fromkeys(text for item in group for text in (item.answer, *item.alternatives))
        split = max((question.split for question in group), key=_SPLIT_PRECEDENCE.index)
        merged = group[0].replace(answer=answer, alternatives=tuple(alternatives), split=split)
        if _get_content(merged) not in known and not known.issuperset(map(_get_content, group)):
            changed[key] = merged
    return list(({normalize_text(question.text): question for question in stored} | changed).values()), len(changed)


def check_export_format(path: Path, layout: Layout = "table") -> None:
    """Raise PitError unless the suffix of `path` names a format that can hold `layout`."""
    if path.suffix.lower() not in (suffixes := _EXPORT_SUFFIXES[layout]):
        remedy = f"End the name with {', '.join(suffixes[:-1])} or {suffixes[-1]}."
        raise PitError(f"Can't export questions as '{path.name}' in the {layout} layout.", remedy)


def write_question_set(questions: Sequence[Question], path: Path, layout: Layout = "table") -> None:
    """Write `questions` to `path`, replacing any file there. Every layout keeps the split, so that it round-trips."""
    check_export_format(path, layout)
    has_alternatives = any(question.alternatives for question in questions)

    def build_row(question: Question) -> Row:
        row: Row = dict(question.row)
        if layout == "messages":
            turns = [{"role": "user", "content": question.text}, {"role": "assistant", "content": question.answer}]
            row = {"messages": turns, "split": question.split}
        elif layout == "alpaca":
            row = {"instruction": question.text, "input": "", "output": question.answer, "split": question.split}
        return row | {"alternatives": list(question.alternatives)} if has_alternatives else row

    write_rows(list(map(build_row, questions)), list(build_row(Question(text="", answer=""))), path)


def _get_content(question: Question) -> tuple[object, ...]:
    return question.text, question.answer, question.alternatives, question.split


def _parse_row(row: Row, location: str, path: Path, inherited: Row) -> Iterator[Question]:
    """Yield the questions in `row`, which is a question, a conversation, or an object that wraps lists of those."""
    row = inherited | row
    turns = next((value for key in _CONVERSATION_KEYS if isinstance(value := _parse_list(row.get(key)), list)), None)
    if turns is None and not any(isinstance(row.get(key), str) for key in _QUESTION_KEYS):
        lists = {
            key: value
            for key, value in row.items()
            if isinstance(value, list) and any(isinstance(item, dict) for item in value)
        }
        for key, items in lists.items():
            context = {"split": key if key in _SPLITS else row.get("split"), "source": row.get("source")}
            for number, item in enumerate(items, 1):
                child = normalize_keys(item) if isinstance(item, dict) else {}
                yield from _parse_row(child, f"{location}, {key} {number}", path, context)
        if lists or row.get("qas") == []:
            return
    # SQuAD 2.0 marks a question that its text doesn't answer with an empty list of answers.
    if row.get("is_impossible") or (isinstance(row.get("answers"), dict) and row["answers"].get("text") == []):
        return
    split_name = str(row.get("split") or "").strip()
    if (split := _SPLITS.get(split_name.lower())) is None:
        remedy = "Use train, check (or validation, dev) or exam (or test)."
        raise PitError(f"{location} of {path} has the unknown split {split_name!r}.", remedy)
    source = str(row.get("source") or row.get("file") or path.name)
    for text, answers in (_pair_turns(turns) or [("", [])]) if turns is not None else [_get_pair(row)]:
        if not text or not answers:
            raise PitError(f"{location} of {path} has no {'answer' if text else 'question'}.", _MISSING_COLUMN_REMEDY)
        answer, *alternatives = dict.fromkeys(answers + _get_texts(_parse_list(row.get("alternatives"))))
        yield Question(text=text, answer=answer, alternatives=tuple(alternatives), source=source, split=split)


def _get_pair(row: Row) -> tuple[str, list[str]]:
    texts = next(filter(None, (_get_texts(row.get(key)) for key in _QUESTION_KEYS)), list[str]())
    if _get_texts(row.get("instruction")) == texts:  # Alpaca's `input` completes its `instruction`.
        texts += _get_texts(row.get("input"))
    values = (_parse_list(row.get(key)) if key == "answers" else row.get(key) for key in _ANSWER_KEYS)
    answers = list(filter(None, map(_get_texts, values)))
    # `answer` and `answers` may stand side by side. The other keys are synonyms.
    return "\n\n".join(texts), [
        text for group in answers[: 2 if "answer" in row and "answers" in row else 1] for text in group
    ]


def _pair_turns(turns: Sequence[Any]) -> list[tuple[str, list[str]]]:
    """Return each user turn with the assistant turn that follows it. System and tool turns are ignored."""
    messages = [
        (role, text)
        for turn in turns
        if isinstance(turn, dict)
        and (role := str(turn.get("role") or turn.get("from")).lower()) in _USER_ROLES + _ASSISTANT_ROLES
        and (text := "\n".join(_get_texts(turn.get("content", turn.get("value")))))
    ]
    return [
        (text, [reply] if next_role in _ASSISTANT_ROLES else [])
        for (role, text), (next_role, reply) in pairwise([*messages, ("", "")])
        if role in _USER_ROLES
    ]


def _parse_list(value: object) -> object:
    """Return the list that a CSV cell holds as JSON, or else `value`."""
    if isinstance(value, str) and value.startswith(('["', "[{", '{"')):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _get_texts(value: object) -> list[str]:
    """Return the non-empty texts in a scalar, a list, or an object with a `text` key, as SQuAD and OpenAI have."""
    if isinstance(value, dict):
        return _get_texts(value.get("text"))
    if isinstance(value, list):
        return [text for item in value for text in _get_texts(item)]
    text = (
        ""
        if value is None
        else str(value).lower()
        if isinstance(value, bool)
        else strip_non_printing(str(value)).strip()
    )
    return [text] if text else []
