"""Normalization of Rich Text Format."""

import re
from dataclasses import dataclass, replace

from pit_tui.documents.typography import format_checkbox, format_run, is_symbol_font

_TOKEN = re.compile(
    r"\\(?P<word>[a-zA-Z]+)(?P<number>-?\d+)? ?|\\'(?P<hex>[0-9a-fA-F]{2})|\\.|[{}]|[\r\n]+|[^\\{}\r\n]+", re.S
)
_FONT_ENTRY = re.compile(r"\\f(\d+)(?:\\[a-z]+-?\d* ?|\{\\\*[^{}]*\})+([^;\\{}]+)")
_SYMBOL_FIELD = re.compile(r'SYMBOL (\d+) [^{}]*\\\\f "([^"]+)"')
_COMMENT_DESTINATIONS = {"annotation", "atnid", "atnauthor", "atndate", "atnref", "atrfstart", "atrfend"}
_NESTED_CONTENT = {"footnote", "shp", "pict", "object", "field"}
_NON_TEXT_DESTINATIONS = {
    "fonttbl",
    "colortbl",
    "stylesheet",
    "info",
    "listtable",
    "listoverridetable",
    "pict",
    "fldinst",
}
_CHARACTER_WORDS = {"tab", "line", "emdash", "endash", "bullet", "lquote", "rquote", "ldblquote", "rdblquote", "chftn"}
_MIN_RAISED_HALF_POINTS = 4


@dataclass
class _State:
    """The character formatting of an RTF group."""

    is_hidden: bool = False
    is_deleted: bool = False
    is_skipped: bool = False
    """Whether the whole group is removed."""
    is_text: bool = True
    baseline_shift: int = 0
    font: str = ""
    fallback_length: int = 1
    """How many characters follow each \\u for programs without Unicode."""


def normalize_rtf(data: bytes) -> tuple[bytes, bool]:
    """Return `data` with its text as Word shows it, and whether any text was formatted as hidden."""
    source = data.decode("latin-1")
    fonts = {int(number): name.strip() for number, name in reversed(_FONT_ENTRY.findall(source[:200_000]))}
    output: list[str] = []
    stack, has_hidden_text, offset, fallback_count = [_State()], False, 0, 0
    while token := _TOKEN.match(source, offset):
        offset, state, text, word = token.end(), stack[-1], token[0], token["word"]
        number = int(token["number"]) if token["number"] else None
        is_invisible = state.is_hidden or state.is_deleted
        if text == "{":
            stack.append(replace(state))
        elif text == "}":
            stack = stack[:-1] or stack
        elif word == "bin":
            text += source[offset : offset + max(number or 0, 0)]
            offset += max(number or 0, 0)
        elif word == "field" and not is_invisible and (symbol := _format_field(source, offset)):
            text, state.is_skipped = _encode_text(symbol), True
            output.append(text)
        elif word in _COMMENT_DESTINATIONS or (is_invisible and word in _NESTED_CONTENT):
            state.is_skipped = True
            if output[-1] == "\\*":
                output.pop()
        elif word and word != "u" and word not in _CHARACTER_WORDS:
            _apply_control_word(state, word, number, fonts)
        elif state.is_text and text[0] not in "\r\n" and text not in ("\\*", "\\\n", "\\\r"):
            characters = _decode_token(token)
            if is_invisible:
                has_hidden_text |= state.is_hidden and bool(characters.strip())
                text = "{}"
            elif fallback_count and word != "u":
                text = _format_text(characters[fallback_count:], state)
                fallback_count = max(0, fallback_count - max(len(characters), 1))
            elif characters and (state.baseline_shift or is_symbol_font(state.font)):
                formatted = _format_text(characters, state)
                if formatted != _encode_text(characters) or word == "u":
                    text, fallback_count = formatted, state.fallback_length if word == "u" else 0
        if not state.is_skipped or text in ("{", "}"):
            output.append(text)
    return "".join(output).encode("latin-1"), has_hidden_text


def _apply_control_word(state: _State, word: str, number: int | None, fonts: dict[int, str]) -> None:
    match word:
        case "plain":
            state.is_hidden, state.is_deleted, state.baseline_shift, state.font = False, False, 0, ""
        case "v":
            state.is_hidden = number != 0
        case "deleted" | "mvfmf":
            state.is_deleted = number != 0
        case "super" | "sub" | "nosupersub":
            state.baseline_shift = {"super": 1, "sub": -1}.get(word, 0) if number != 0 else 0
        case "up":
            state.baseline_shift = int(number is None or number >= _MIN_RAISED_HALF_POINTS)
        case "f":
            state.font = fonts.get(number or 0, "")
        case "uc":
            state.fallback_length = number or 0
        case _ if word in _NON_TEXT_DESTINATIONS:
            state.is_text = False


def _decode_token(token: re.Match[str]) -> str:
    if token["word"] == "u":
        return chr(int(token["number"]) % 0x10000)
    if token["hex"]:
        return chr(int(token["hex"], 16))
    return "" if token[0].startswith("\\") else token[0]


def _format_text(characters: str, state: _State) -> str:
    return _encode_text(format_run(characters, state.font, state.baseline_shift))


def _encode_text(text: str) -> str:
    units = memoryview(text.encode("utf-16-le", "surrogatepass")).cast("h")
    return "{\\uc0 " + "".join(f"\\u{unit} " for unit in units) + "}"


def _format_field(source: str, offset: int) -> str:
    """Return the character that the field at `offset` shows, if it is a check box or an inserted symbol."""
    instruction = re.split(r"\\fldrslt|\\field\b", source[offset : offset + 4000], maxsplit=1)[0]
    if "FORMCHECKBOX" in instruction:
        values = dict(re.findall(r"\\(ffres|ffdefres) ?(\d+)", instruction))
        # A result of 25 means that the default applies.
        result = values.get("ffres", "25")
        return format_checkbox((values.get("ffdefres") if result == "25" else result) == "1")
    symbol = _SYMBOL_FIELD.search(instruction)
    return format_run(chr(int(symbol[1])), symbol[2]) if symbol else ""
