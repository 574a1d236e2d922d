"""Detection of passwords and keys in a document's text."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

from pit_tui.documents.blocks import Fields, Paragraph, UnreadableError, format_cells
from pit_tui.documents.sentences import split_sentences

REMEDY = "A model could repeat it to anyone, so keep keys out of your documents."
_MAX_OMITTED_LINE_LENGTH = 120
_MAX_LOCATIONS = 10

_KEY_FILE_NAME = re.compile(
    r"\.env(\..*)?|id_(rsa|dsa|ecdsa|ed25519).*|.*\.(env|pem|key|p12|pfx|ppk|kdbx|jks|keystore)", re.IGNORECASE
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s*$|\s+[\w+/]{40})", re.M)
_TOKEN = re.compile(
    r"\b(?:(?:AKIA|ASIA)[0-9A-Z]{16}\b|(?:gh[pousr]|github_pat|hf|npm|[sr]k_(?:live|test))_\w{20}"
    r"|(?:sk|glpat|xox[abprs]|pypi)-(?=[\w-]*\d)(?=[\w-]*[A-Z0-9]{2})[\w-]{20}"
    r"|AIza[\w-]{35}|eyJ[\w-]{10,}\.eyJ[\w-]{10})"
)
"""The access tokens whose issuers give them a recognizable prefix."""
_LABEL = (
    r"(?:pass[ _-]?(?:word|phrase|code)s?|passwd|pwd?|pin(?:[ _-]?(?:code|number))?|passwort|kennwort|mot de passe"
    r"|contraseña|wachtwoord|token|(?:client|app|api)[ _-]?secret|secret(?=\s*[:=])|(?:seed|recovery) phrase"
    r"|(?:api|secret|access|private|recovery|licen[cs]e|product|network|wi-?fi|wpa2?)[ _-]?(?:key|code)s?)"
)
_LABELED_VALUE = re.compile(
    rf"(?<![a-z]){_LABEL}(?![a-z])"
    r"(?P<link>(?:(?: [^\s.:=]+){0,6}?(?:[\"']?\s*[:=]| (?:is|are|was|ist|lautet|est|es|to)\b:?)"
    r"(?: (?:now|still))?| -)?)\s*(?P<value>'[^']+'|\"[^\"]+\"|\S+)(?P<rest> )?",
    re.I,
)
_LABEL_AT_END = re.compile(rf"(?<![a-z]){_LABEL}:?$", re.I)
_CREDENTIALS = re.compile(
    r"(?i:log-?in|credentials)(?: is|:) \S+ / \S{4}|://[^\s/:@]+:[^\s/@$<{]{3,}@|\bBearer [\w.~+/-]{16}"
)
_PLACEHOLDER = re.compile(
    r"[$<{\[(%*•]|x{3}|(?:none|null|true|false|yes|no|n/a|unknown|tbd|(?:in)?valid|wrong|[a-z]{4,}ed)$", re.I
)
_NOT_A_WORD = re.compile(r"\d|[^\W\d][!#$%&*+@^_]|[a-z][A-Z]|\w-\w+-\w")


def is_key_file(name: str) -> bool:
    return bool(_KEY_FILE_NAME.fullmatch(name))


@dataclass
class SecretFilter:
    """Records the locations of secrets in the blocks passed through it.

    An access token is always removed. A password is removed only if `omit_passwords` is set, because people also
    keep the ones that they want to be asked about, such as a guest network's.
    """

    omit_passwords: bool
    kept_locations: list[str] = field(default_factory=list)
    omitted_locations: list[str] = field(default_factory=list)

    def filter_fields(self, fields: Fields) -> Fields:
        return replace(
            fields, cells=[cell for cell in fields.cells if self.check_text(format_cells([cell]), fields.location)]
        )

    def filter_paragraph(self, paragraph: Paragraph) -> Paragraph:
        pairs = pairwise(["", *paragraph.text.split("\n")])
        lines = (self._filter_line(previous, line, paragraph.location) for previous, line in pairs)
        return replace(paragraph, text="\n".join(line for line in lines if line is not None))

    def check_text(self, text: str, location: str) -> bool:
        """Return whether `text` may be learned, and record `location` if it holds a secret."""
        if _PRIVATE_KEY.search(text):
            raise UnreadableError("it holds a private key", REMEDY)
        has_token = bool(_TOKEN.search(text))
        if not has_token and not _has_password(text):
            return True
        is_omitted = has_token or self.omit_passwords
        (self.omitted_locations if is_omitted else self.kept_locations).append(location)
        return not is_omitted

    def get_warnings(self) -> list[str]:
        """Return warnings that name the locations, and never the secrets."""
        warnings = []
        if self.kept_locations:
            warnings.append(
                f"Text near {_format_locations(self.kept_locations)} looks like a password or key, and the model "
                "could repeat it to anyone. Use --omit-secrets to leave such lines out."
            )
        if self.omitted_locations:
            locations = _format_locations(self.omitted_locations)
            warnings.append(f"Text near {locations} looks like a password or key, and was left out.")
        return warnings

    def _filter_line(self, previous_line: str, line: str, location: str) -> str | None:
        if " " not in line.strip() and _LABEL_AT_END.search(previous_line):
            return line if self.check_text(f"password: {line}", location) else None
        if len(line) <= _MAX_OMITTED_LINE_LENGTH or not (_TOKEN.search(line) or _has_password(line) or "-----" in line):
            return line if self.check_text(line, location) else None
        return (
            "".join(sentence for sentence in split_sentences(line) if self.check_text(sentence, location)).rstrip()
            or None
        )


def _has_password(text: str) -> bool:
    return bool(_CREDENTIALS.search(text)) or any(map(_is_password, _LABELED_VALUE.finditer(text)))


def _is_password(match: re.Match[str]) -> bool:
    value = match["value"].strip("\"'`“”‘’.,;")
    if (
        len(value) < 4
        or _PLACEHOLDER.match(value)
        or not (match["link"] or match.string[match.start("value") - 1] == " ")
    ):
        return False
    if _NOT_A_WORD.search(value):
        return True
    # An ordinary word counts when it is quoted, is assigned or ends the clause: not in "the password is kept in ...".
    is_last = not match["rest"] or match["value"][-1] in ".,;"
    is_assigned = match["link"].strip("\"' ") in (":", "=")
    return bool(match["link"]) and (match["value"][0] in "\"'`“‘" or is_last or (is_assigned and "phrase" in match[0]))


def _format_locations(locations: list[str]) -> str:
    unique = list(dict.fromkeys(locations))
    remaining = len(unique) - _MAX_LOCATIONS
    return "; ".join(unique[:_MAX_LOCATIONS]) + (f" and {remaining} more locations" if remaining > 0 else "")
