"""Text normalisation: comparing texts by their words, ignoring case, articles and punctuation.

Punctuation that changes a value is kept: a sign, a decimal point, a currency symbol, the suffix of C++ or C#.
"""

import unicodedata
from functools import lru_cache

import regex

UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD_CHARACTER = rf"[\w--[{UNSPACED_SCRIPTS}]]"
_WORD = regex.compile(
    rf"""
    [{UNSPACED_SCRIPTS}\p{{Sc}}%]                          # each of these characters is a word
    | (?: (?<![\w%°)\]\-–—\p{{Sc}}]) [-–] (?=\d) | − (?=\d) )?  # a minus sign, but not the dash of 10-20 or COVID-19
      {_WORD_CHARACTER}+
      (?: (?<=\d) [.,:/] \d {_WORD_CHARACTER}* )*           # 5.99, 10:30, 1/2
      (?: (?<=\p{{L}}) (?: \+\+ | [+\#] (?!\w) ) )?           # C++, C#, A+
    """,
    regex.V1 | regex.VERBOSE,
)
_SUPERSCRIPT_OR_FRACTION = regex.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹¼-¾⅐-⅞])")
"""NFKC would join these to the number before them: 10³ to 103, and 1½ to 11/2."""
_NUMBER_REWRITES = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"⁄", "/"),
        (r"(?<=\d),(?=\d{3}(?!\d))", ""),  # 1,200 is 1200
        (r"(?<![^\s\p{Sc}(−-])\.(?=\d)", "0."),  # .5 is 0.5
        (r"(?<=(?<![\d.])\d+)\.00(?!\.?\d)", ""),  # £5.00 is £5
        (r"(?<![\w\p{Sc}])([-–−])(\p{Sc})(?=\d)|(?<!\d ?)(?P<symbol>\p{Sc})[-–−](?=\d)", r"\2\g<symbol> −"),  # -£5
        (r"(?<![\w.,\p{Sc}])([-–−]?\d[\d.,]*) ?(\p{Sc})(?! ?[\d−])", r"\2 \1"),  # 50 € is €50
        (r"(?<=\d) ?per ?cent\b", "%"),
    )
]
_DIGIT = regex.compile(r"\d")
_ARTICLES = frozenset(("a", "an", "the"))
_SUFFIX = regex.compile(r"(?<=...)(?:ing|ed|[eo]rs?|es|e|s)$")
FUNCTION_WORDS = frozenset(
    """a about above after again against all along alongside also although always am an and another any are around
    as at be because been before behind being below between both but by can could d dear did do does don down during
    each either every for from had has have he hello her here hi him his how however i if in inside into is it its
    just ll m me might more most much must my near never no nor not now of off often on once only onto or other our
    out over per please re s shall she should since so some still such t than thanks that the their them then there
    these they this those though through to too under until up upon us ve very via was we were what when where which
    while who whom whose why will with within without would yes yet you your""".split()
)


def split_words(text: str) -> list[str]:
    """Return the normalised words of `text`, without articles. The last word always stays, as in "Plan A"."""
    words = _tokenize(text)
    return [word for word in words[:-1] if word not in _ARTICLES] + words[-1:]


@lru_cache(2**17)
def normalize_text(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, articles, spacing and punctuation."""
    return " ".join(split_words(text))


def contains_phrase(text: str, phrase: str) -> bool:
    """Return whether `text` contains the words of `phrase`, whole and consecutively."""
    expected, actual = normalize_text(phrase), normalize_text(text)
    if (last_word := expected.rpartition(" ")[2]) in _ARTICLES:  # it is a name here, so `text` must keep it too
        expected, actual = (
            " ".join(word for word in _tokenize(value) if word == last_word or word not in _ARTICLES)
            for value in (expected, text)
        )
    return bool(expected) and f" {expected} " in f" {actual} "


def get_content_words(text: str) -> set[str]:
    return set(split_words(text)) - FUNCTION_WORDS


def get_stems(text: str) -> set[str]:
    """Return the content words without suffixes, so that "directed", "director" and "directs" are equal."""
    return {_SUFFIX.sub("", word) for word in get_content_words(text)}


def _tokenize(text: str) -> list[str]:
    if not _DIGIT.search(text := unicodedata.normalize("NFKC", _SUPERSCRIPT_OR_FRACTION.sub(" ", text)).casefold()):
        return _WORD.findall(text)
    for pattern, replacement in _NUMBER_REWRITES:
        text = pattern.sub(replacement, text)
    return [word.replace("−", "-").replace("–", "-") for word in _WORD.findall(text)]
