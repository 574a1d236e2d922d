"""Normalization of typed or typeset text, and line unwrapping."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from itertools import pairwise

MONTH_NAMES = "January February March April May June July August September October November December".split()
WEEKDAY_NAMES = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()

_TERMINAL_ESCAPE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f"
_INVISIBLE = r"\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ud800-\udfff\ufeff\ufffc\ufffe\uffff"
_UNICODE_TAGS = r"\U000e0000-\U000e007f"
_NON_PRINTING = re.compile(f"{_TERMINAL_ESCAPE}|[{_CONTROL}{_INVISIBLE}{_UNICODE_TAGS}]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BULLET = re.compile(r"^(?:\*\s+|[•◦▪▫●○■‣\u2043\uf0a7\uf0b7]\s*|·\s+)")
"""Without "+" and the en dash, which may be a number's sign."""
_ITEM = re.compile(r"(?:[-+\u2013☐☒]|\(?(?:\d{1,3}(?:\.\d+)*|[a-z]|[ivx]{2,4})[.)]|\[\d{1,3}\])\s")
_LABEL = re.compile(r"[^\W\d][\w'\u2019/-]*(?: [\w'\u2019/-]+){0,2}:\s")
_LABELED_NUMBER = re.compile(r"[^:]+: \W?\w*\d")
_COMMAND = re.compile(r"(?:\$ |sudo |\./|[a-z][\w.-]*(?: \S+){0,3} --?[a-zA-Z])")
_SENTENCE_END = re.compile(r"[.!?…。\uff01\uff1f][\"'\u201d\u2019»)\]」⁰¹²³⁴-⁹ⁱ]*$")
_UNSPACED_SCRIPT = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")
_NOTION_ID = re.compile(r" [0-9a-f]{32}(?:_all)?$| \((?:[^\s()]|\([^\s()]*\))*[0-9a-f]{32}(?:\.\w+|\?pvs=\d+)?\)")
_MIN_WRAP_WIDTH = 30
_COMMON_WRAP_WIDTHS = range(60, 101)
_MAX_HEADING_LENGTH = 120


def strip_non_printing(text: str) -> str:
    """Remove terminal escapes, control characters and invisible marks. Tabs and newlines stay."""
    return _NON_PRINTING.sub("", text)


def strip_notion_ids(text: str) -> str:
    """Remove the page ids that Notion appends to exported file names and to relations."""
    return _NOTION_ID.sub("", text)


def clean_text(text: str) -> str:
    """Return `text` as one NFC line with single spaces, and without ligatures or non-printing characters."""
    text = _LIGATURE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), strip_non_printing(text))
    return " ".join(unicodedata.normalize("NFC", text).split())


def clean_line(text: str) -> str:
    """Clean a line of prose, and replace its bullet, if any, with a hyphen."""
    return _BULLET.sub("- ", clean_text(text))


def starts_item(line: str) -> bool:
    return bool(_ITEM.match(line))


def starts_label(line: str) -> bool:
    """Return whether `line` starts like "Phone: ..."."""
    return bool(_LABEL.match(line))


def is_command(line: str) -> bool:
    """Return whether `line` looks like a shell command."""
    return bool(_COMMAND.match(line))


def ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line[-8:]))


def could_be_heading(text: str) -> bool:
    """Return whether `text` is short enough for a heading, and is neither a sentence nor a labeled number."""
    if text.endswith((".", "。", ",", ";")) or text.startswith(("- ", "+ ", "– ")) or _LABELED_NUMBER.match(text):
        return False
    return len(text) <= _MAX_HEADING_LENGTH and sum(map(str.isalpha, text)) > 1


def get_line_separator(line: str, next_line: str) -> str:
    """Return what a soft line break stands for: a space, except in Chinese and Japanese."""
    return "" if _UNSPACED_SCRIPT.match(line[-1:]) and _UNSPACED_SCRIPT.match(next_line) else " "


def format_date(day: date) -> str:
    # The month names of strftime follow the locale.
    return f"{day.day} {MONTH_NAMES[day.month - 1]} {day.year}"


def detect_wrap_width(lines: Sequence[str]) -> int | None:
    """Return the column at which cleaned `lines` were wrapped, or None if none breaks in mid-sentence."""
    widths = sorted(_get_width(line) for line, next_line in pairwise(lines) if _breaks_mid_sentence(line, next_line))
    return widths[len(widths) * 3 // 4] if widths else None


def unwrap_lines(lines: Sequence[str], width: int | None) -> str:
    """Join the cleaned `lines` of one paragraph at soft line breaks, and keep the hard ones."""
    parts = list(lines[:1])
    for line, next_line in pairwise(lines):
        is_wrapped = _breaks_mid_sentence(line, next_line) or _is_full(line, next_line, width)
        parts += [get_line_separator(line, next_line) if is_wrapped else "\n", next_line]
    return "".join(parts)


def _get_width(line: str) -> int:
    return len(line) + len(_UNSPACED_SCRIPT.findall(line))


def _is_hard_break(line: str, next_line: str) -> bool:
    return starts_item(next_line) or starts_label(next_line) or is_command(next_line) or is_command(line)


def _breaks_mid_sentence(line: str, next_line: str) -> bool:
    if not next_line or _get_width(line) < _MIN_WRAP_WIDTH or ends_sentence(line) or line.endswith(":"):
        return False
    if _is_hard_break(line, next_line):
        return False
    if next_line[0].islower() or not get_line_separator(line, next_line):
        return True
    # Before a capital or a digit, only a line of a common width whose sentence soon ends was wrapped.
    is_open_ended = line.rpartition(" ")[2].islower() or len(next_line) < len(line)
    return len(line) in _COMMON_WRAP_WIDTHS and is_open_ended and (ends_sentence(next_line) or ". " in next_line)


def _is_full(line: str, next_line: str, width: int | None) -> bool:
    """Return whether the first word of `next_line` would not have fitted on `line`."""
    if width is None or _is_hard_break(line, next_line):
        return False
    return _get_width(line) <= 1.2 * width and _get_width(line) + len(next_line.partition(" ")[0]) >= 0.9 * width
