"""Markdown, with front matter and the extensions of note-taking apps."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from pit_tui.documents.blocks import Block, Fields, ReadWarning, Title, UnreadableError
from pit_tui.documents.cleaning import strip_notion_ids
from pit_tui.documents.formats import obsidian
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.markup import BLOCK_TAGS, convert_children, parse_html

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n(?=\s*\w[\w -]*[:=])(.*?)\n(?:\1|\.\.\.)[ \t]*$", re.S | re.M)
_FRONT_MATTER_KEY = re.compile(r"^(\w[\w -]*?) *[:=]", re.M)
_QUOTED_VALUE = re.compile(r"""(?:^|(?<=, ))(["'])(.*?)\1(?=,|$)""")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_TAG_START = re.compile(r"<(?=/?([A-Za-z][\w-]*))")
_INLINE_TAGS = "a abbr b big br cite code del em font i img input ins kbd mark s small span strike strong sub sup u"
_HTML_TAGS = (BLOCK_TAGS - {"address", "menu", "dir", "form"}) | set(_INLINE_TAGS.split())
_MAX_NESTING = 100
_DEEP_NESTING = re.compile(r"^( {60}) +|^((?:> ?){30})(?:> ?)+", re.M)
_PARSER = MarkdownIt("commonmark", {"breaks": True, "maxNesting": _MAX_NESTING}).enable(["table", "strikethrough"])


def read_blocks(data: bytes) -> Iterator[Block]:
    text = decode_text(data)
    if front_matter := _FRONT_MATTER.match(text):
        yield from _parse_front_matter(obsidian.convert_extensions(front_matter[2]))
        text = "\n" * front_matter[0].count("\n") + text[front_matter.end() :]
    # The parser drops what is nested beyond its limit, so the deepest levels are flattened.
    text = _DEEP_NESTING.sub(r"\1\2", obsidian.convert_extensions(text))
    tokens = _PARSER.parse(text)
    yield from _warn_of_extra_cells(tokens, text.split("\n"))
    tokens = [token for token in tokens if not (token.type == "fence" and obsidian.is_plugin_language(token.info))]
    for token in tokens:
        _annotate_token(token)
    yield from convert_children(parse_html(_PARSER.renderer.render(tokens, _PARSER.options, {})))


def _parse_front_matter(text: str) -> Iterator[Block]:
    # Not a YAML parser, which rejects "title: Rome: day 2" and truncates "flat: #3".
    _, *parts = _FRONT_MATTER_KEY.split(text)
    cells = [(key, _parse_value(value)) for key, value in zip(parts[::2], parts[1::2], strict=True)]
    if any(key == "excalidraw-plugin" for key, _ in cells):
        raise UnreadableError("it is an Excalidraw drawing", "Copy its text into a note.")
    yield Title(next((value for key, value in cells if key.lower() == "title"), ""))
    yield Fields([cell for cell in cells if cell[0].lower() not in ("title", *obsidian.SETTING_KEYS)], "line 1")


def _parse_value(text: str) -> str:
    first, *rest = (line.strip() for line in text.split("\n") if not re.match(r"# ", line))
    is_block_scalar = re.fullmatch(r"[|>][+-]?", first)
    items = [line.removeprefix("- ").rstrip(",") for line in ["" if is_block_scalar else first, *rest] if line]
    value = strip_notion_ids((" " if is_block_scalar else ", ").join(items))
    return _QUOTED_VALUE.sub(r"\2", value[1:-1].strip(", ") if value.startswith("[") and value.endswith("]") else value)


def _warn_of_extra_cells(tokens: list[Token], lines: list[str]) -> Iterator[ReadWarning]:
    """Name the table rows whose last cells Markdown drops."""
    for start, end in (token.map for token in tokens if token.type == "table_open" and token.map):
        rows = (line.strip("> \t").removeprefix("|").rstrip("| ") for line in lines[start:end])
        widths = [len(_CELL_BORDER.findall(row)) for row in rows]
        for number, width in enumerate(widths, start + 1):
            if width > widths[1]:
                yield ReadWarning(
                    f"Line {number} has more cells than its table has columns. The extra ones were left out."
                )


def _annotate_token(token: Token) -> None:
    """Carry line numbers and typed list markers into the HTML, and keep words like <name> as text."""
    if token.map and token.level >= _MAX_NESTING - 1:
        raise UnreadableError(
            f"line {token.map[0] + 1} is nested too deeply", "Remove some of its list or quote markers."
        )
    if token.map and (token.nesting == 1 or token.tag == "code"):
        token.attrSet("data-source-line", token.map[0] + 1)
    if token.type == "list_item_open" and token.info not in ("", "1"):
        token.attrSet("value", token.info)
    if token.type == "list_item_open" and token.markup == "+":  # it may be a number's sign
        token.attrSet("data-marker", "+")
    for part in token.children or [token]:
        if part.type == "text":
            part.content = strip_notion_ids(part.content) if "(" in part.content else part.content
        elif part.type in ("html_inline", "html_block") and not re.match(
            r"\s*<(?:script|style|iframe).*</", part.content, re.S
        ):
            part.content = _TAG_START.sub(lambda tag: "<" if tag[1].lower() in _HTML_TAGS else "&lt;", part.content)
