"""The Markdown extensions of Obsidian and similar note-taking apps."""

import re

SETTING_KEYS = ("cssclass", "cssclasses", "publish", "permalink", "banner", "kanban-plugin", "obsidianuimode")
"""Front matter keys that configure the app, and say nothing of the note's subject."""
_PLUGIN_LANGUAGES = "dataview dataviewjs query tasks base templater button excalidraw compressed-json".split()
_CODE = r"^[ >]*(?P<fence>```+|~~~+)[^`\n]*\n.*?^[ >]*(?P=fence)|`[^`\n]+`"
_QUERY = r"`\$?= ?(?:this\.|dv\.|date\(|\[\[)[^`\n]*`"
_TEMPLATE = r"<%.*?%>|\{\{(?:(?:date|time|title)(?::[^{}\n]*)?|(?:query|embed) [^{}\n]*)\}\}"
_COMMENT = r"%%.*?%%|(?<!\S)%%.*|^\[(?://|comment)\]: [^\n]*|^#\+BEGIN_(?:QUERY|COMMENT).*?^#\+END_\w+"
"""An unclosed comment hides the rest of the note."""
_HIDDEN_OR_CODE = re.compile(f"(?P<hidden>{_QUERY}|{_TEMPLATE}|{_COMMENT})|{_CODE}", re.S | re.M)
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|\n]*\||[^\[\]|\n]*/(?=\D))?([^\[\]\n]+)\]\]")
_REPLACEMENTS = [
    (re.compile(pattern, re.M), replacement)
    for pattern, replacement in [
        (r"!\[\[[^\[\]\n]*\.(?i:png|jpe?g|gif|svg|webp|pdf|mp[34]|excalidraw|canvas|base)(?:[|#][^\[\]\n]*)?\]\]", ""),
        (r"(?:^| )\^(?=[a-z0-9-]*[a-z])[a-z0-9-]{4,}$| \^\d{6}$|^[ \t]*(?:id|collapsed):: .*", ""),
        (r"!(?=\[\[)", ""),
        (r"\[(\w[\w -]*):: ([^\[\]\n]*)\]", r"\1: \2"),
        (r"(?<=[\w*]):: ", ": "),
        (r"(?<![=\w])==(?=[^\s=])([^=\n]+)==", r"\1"),
        (r"^(> *)\[!\w+\][+-]? *", r"\1"),
        (r"^([ \t]*[-*+] )\[ \] ", r"\1To do: "),
        (r"^([ \t]*[-*+] )\[[xX]\] ", r"\1Done: "),
        (r"^([ \t]*[-*+] )\[-\] ", r"\1Cancelled: "),
        # CommonMark would take a one-word footnote or note for a link definition, and drop it.
        (r"^\[\^([\w-]+)\]:", r"\\[\1]"),
        (r"^(?=\[[^\[\]\n]+\]: *[\w-]+ *$)", r"\\"),
        (r"\[\^([\w-]+)\]", r" \\[\1]"),
        (r"\^\[([^\[\]\n]+)\]", r" (\1)"),
        # CommonMark would take the multiplication signs in "2*3*4" for emphasis.
        (r"(?<=\d)\*(?=\d)", r"\\*"),
    ]
]


def convert_extensions(text: str) -> str:
    """Return `text` as CommonMark, without comments, inline queries and template commands. Lines keep their numbers."""
    parts, prose, offset = [], "", 0
    for match in _HIDDEN_OR_CODE.finditer(text):
        prose += text[offset : match.start()]
        offset = match.end()
        if match["hidden"]:
            prose += "\n" * match[0].count("\n")
        else:
            parts += [_convert_prose(prose), match[0]]
            prose = ""
    return "".join(parts) + _convert_prose(prose + text[offset:])


def is_plugin_language(info: str) -> bool:
    """Return whether a code fence with this `info` string holds a query or a drawing, which the app does not show."""
    return info.strip().lower() in _PLUGIN_LANGUAGES


def _convert_prose(text: str) -> str:
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return _WIKILINK.sub(lambda link: re.sub(r"#\^\w+$", "", link[1]).replace("#", " ").strip(), text)
