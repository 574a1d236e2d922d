"""Plain-text equivalents of the character formatting that changes what a value means."""

import re

from pit_tui.documents.blocks import CHECKED_BOX, UNCHECKED_BOX

UNREADABLE = "\ufffd"
PDF_FALLBACK_FONT = "fallback"
_MAX_SCRIPT_LENGTH = 12
_SUPERSCRIPTS = dict(
    zip("0123456789+-−–=()abcdefghijklmnoprstuvwxyz", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ", strict=True)
)
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
SUPERSCRIPT_CHARACTERS = frozenset(_SUPERSCRIPTS.values())
_SAME_ON_BASELINE = re.compile(r"(?:st|nd|rd|th|e|er|re|ère|ème|es|o|TM|\[[^\]]*\]|[\W_]*[^\w\s+−–-])\W*")
"""Ordinal suffixes, bracketed citations and symbols, which can't be taken for a part of a number."""

# The Symbol font from 0x20 to 0x7E, then from 0xA1 to 0xE5.
_SYMBOL_LOW = " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼"
_SYMBOL_HIGH = "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…||↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"
_SYMBOL_FONTS: dict[str, dict[int, str]] = {
    "symbol": dict(enumerate(_SYMBOL_LOW, 0x20))
    | dict(enumerate(_SYMBOL_HIGH, 0xA1))
    | {0xA0: "€", 0xF1: "〉", 0xF2: "∫"},
    "wingdings": {
        **dict.fromkeys(b"opqr\xa8", UNCHECKED_BOX),
        **dict.fromkeys(b"x\xfd\xfe", CHECKED_BOX),
        **dict.fromkeys(b"lnstuv\x9f\xa0\xa7\xd8", "•"),
        **dict(zip(b'"()*JKL\xa1\xa4\xab\xfb\xfc', "✂☎☎✉☺😐☹○◉★✗✓", strict=True)),
        **dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xef\xf0\xf3", "←→↑↓←→↑↓⇐⇒⇔", strict=True)),
        **dict(enumerate("①②③④⑤⑥⑦⑧⑨⑩", 0x81)),
        **dict(enumerate("❶❷❸❹❺❻❼❽❾❿", 0x8C)),
    },
    "wingdings2": {
        **dict.fromkeys(b"QRST", CHECKED_BOX),
        **dict.fromkeys(b"*\xa3", UNCHECKED_BOX),
        0x4F: "✗",
        0x50: "✓",
    },
    "wingdings3": {},
    "webdings": {0x61: "✓", 0x63: UNCHECKED_BOX, 0x72: "✗"},
}
# LibreOffice draws both fonts with OpenSymbol, and keeps their character codes in a PDF.
_SYMBOL_FONTS[PDF_FALLBACK_FONT] = _SYMBOL_FONTS["symbol"] | {
    code: _SYMBOL_FONTS["wingdings"][code] for code in b"Jo\xa7\xa8\xfb\xfc\xfd\xfe"
}


def format_superscript(text: str) -> str:
    """Return raised `text` in a form that can't merge with the number before it: "3" becomes "³"."""
    content = text.strip()
    if not content or _SAME_ON_BASELINE.fullmatch(content):
        return text
    if len(content) > _MAX_SCRIPT_LENGTH:  # small print, not an exponent
        return f" {text}"
    if all(
        character in _SUPERSCRIPTS or character in SUPERSCRIPT_CHARACTERS or not character.isalnum()
        for character in content
    ):
        return "".join(_SUPERSCRIPTS.get(character, character) for character in text)
    return text.replace(content, f"^{content}")


def format_subscript(text: str) -> str:
    return text.translate(_SUBSCRIPTS) if len(text.strip()) <= _MAX_SCRIPT_LENGTH else text


def format_strikethrough(text: str) -> str:
    """Keep struck `text` without stating it as true."""
    return f" (crossed out: {text.strip()}) " if text.strip() else text


def format_checkbox(is_checked: bool) -> str:
    return CHECKED_BOX if is_checked else UNCHECKED_BOX


def is_symbol_font(font: str) -> bool:
    """Return whether `font` shows ordinary letters as other characters."""
    return _normalize_font_name(font) in _SYMBOL_FONTS


def decode_symbols(text: str, font: str, private_use_only: bool = False) -> str:
    """Return the characters that `text` shows in `font`: in Symbol, "m" and U+F06D both show "µ".

    Text in an ordinary font is returned unchanged. A glyph without a known equivalent becomes U+FFFD.
    """
    if (glyphs := _SYMBOL_FONTS.get(_normalize_font_name(font))) is None:
        return text
    pattern = "[\uf021-\uf0ff]" if private_use_only else "[!-\xff\uf021-\uf0ff]"
    return re.sub(pattern, lambda match: glyphs.get(ord(match[0]) & 0xFF, UNREADABLE), text.replace("\uf020", " "))


def _normalize_font_name(font: str) -> str:
    """Strip a PDF's subset prefix and style suffix, and CSS's quotes and fallback fonts."""
    return re.sub(r"^\w{6}\+|[-,].*|mt$|[\s'\"]", "", font.lower())


def format_run(text: str, font: str = "", baseline_shift: float = 0) -> str:
    """Return `text` as it reads in `font`, raised if `baseline_shift` is positive and lowered if it is negative."""
    text = decode_symbols(text, font)
    return format_superscript(text) if baseline_shift > 0 else format_subscript(text) if baseline_shift < 0 else text
