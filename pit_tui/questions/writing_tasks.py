"""Requests for a draft, such as an email. One about the documents is answered by a quotation and then the draft.

The draft is a complete template that repeats the request's purpose. Left to continue freely after a quotation, a small
model mixes other excerpts into its draft and alters their values.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

DRAFT_SEPARATOR = "\n\n"
"""Between a quotation and its draft. No quotation contains a blank line."""
_VERBS = ("Write", "Write", "Draft", "Compose", "Please write", "Can you draft", "Help me write")
_ADJECTIVES = ("", "", "short", "brief", "polite", "friendly", "quick", "one-line")
_FORMAL_DRAFT = "Dear {name},\n\nI am writing {purpose}.\n\nKind regards,\n[your name]"
_INFORMAL_DRAFT = "Hi {name},\n\nI'm writing {purpose}.\n\nThanks,\n[your name]"
_DRAFTS = dict.fromkeys(("email", "letter", "notice"), _FORMAL_DRAFT) | dict.fromkeys(
    ("message", "text", "note", "reminder"), _INFORMAL_DRAFT
)
_RECIPIENTS = ("a friend", "a colleague", "my neighbour", "the team", "everyone", "a visitor", "whoever is in charge")
_PURPOSES = {
    **{word: word for word in ("about", "regarding", "with")},
    **{f"to {verb}": f"to {verb}" for verb in ("confirm", "cancel", "arrange", "ask about", "complain about")},
    "asking about": "to ask about",
    "asking for": "to ask for",
    "explaining": "to explain",
    "saying that": "to say that",
    "that mentions": "about",
}
"""From the wording in a request to that in its draft."""
_DETERMINERS = ("", "the ", "the ", "our ", "my ")
_REQUEST = re.compile(rf"\b(?:{'|'.join(_DRAFTS)})\b(?:.*?\b(?:{'|'.join(_PURPOSES)})\b)?(.*)", re.I | re.DOTALL)


@dataclass(frozen=True)
class WritingTask:
    request: str
    draft: str


def extract_message_topic(request: str) -> str:
    """Return what a requested email, letter or note is about, or "" if `request` asks for none."""
    return match[1].strip() if (match := _REQUEST.search(request)) else ""


def sample_writing_task(topic: str, names: Sequence[str], rng: random.Random) -> WritingTask:
    """Return a request to write about `topic`, to one of `names`, to somebody else or to nobody."""
    form, purpose = rng.choice(list(_DRAFTS)), rng.choice(list(_PURPOSES))
    noun, topic = f"{rng.choice(_ADJECTIVES)} {form}".strip(), rng.choice(_DETERMINERS) + topic
    recipient = rng.choice(rng.choice((names or _RECIPIENTS, _RECIPIENTS, [""])))
    words = [rng.choice(_VERBS), "an" if noun[0] == "e" else "a", noun]
    words += [rng.choice(("to", "to", "for")), recipient] if recipient else []
    name = recipient if recipient in names else "[name]"
    draft = _DRAFTS[form].format(name=name, purpose=f"{_PURPOSES[purpose]} {topic}")
    return WritingTask(" ".join([*words, purpose, topic]) + ".", draft)
