"""The few-shot prompts from which a chat model writes questions, and the parsing of its replies."""

import re
from collections.abc import Iterator
from typing import Literal

from pit_tui.common.text import split_words
from pit_tui.questions.subjects import QUESTION_MARKS
from pit_tui.schemas.chat import Message, build_user_messages
from pit_tui.schemas.question import Excerpt

type Style = Literal["detail", "synonym", "practical", "overview"]

MAX_REPLY_TOKENS = 110
_MAX_PROMPT_WORDS = 90
_MAX_CONTEXT_WORDS = 14
_MAX_QUESTION_WORDS = 24
_MAX_QUESTIONS = 9
_OVERVIEW_QUESTIONS = 6
_QUESTIONS_PER_WORD: dict[Style, float] = {"detail": 0.3, "synonym": 0.3, "practical": 0.17}
_TERMS_PREFIX = "Words:"
_TOPICS_PREFIX = "Topic:"
_SYSTEM_PROMPT = (
    "You write what a person would later ask about one of their own notes. They have forgotten its wording. "
    "Use the note's language. Write one short casual question a line. Name the subject in every question. "
    "Ask only what the note answers."
)
_INSTRUCTIONS: dict[Style, str] = {
    "detail": "Ask {} questions, one for each detail.",
    "synonym": "List other words, then ask {} questions in them.",
    "practical": "Ask {} yes/no, how and why questions.",
    "overview": "Name its topic, then ask {} broad questions that need all of the note.",
}
_DEMONSTRATIONS: list[tuple[str, Style, str]] = [
    (
        'Note "Lake Orsen": It was dammed in 1931 by Halvard Moe to supply Brevik, and reaches 84 m.',
        "detail",
        "When was Lake Orsen dammed?\nWho built the Orsen dam?\nWho is Halvard Moe?\n"
        "Which town does Lake Orsen supply?\nHow deep is Lake Orsen?",
    ),
    (
        'Note "Flat, Laundry": The Bosch in the basement takes tokens, 2 for a load, sold by Mr Adeyemi. '
        "No washing after 22:00, since the spin wakes flat 1.",
        "synonym",
        f"{_TERMS_PREFIX} washing machine, brand, cellar, coins, price, clothes, evening, noise\n"
        "What brand is our washer?\nWhere's the washing machine?\nWhat does doing my clothes cost?\n"
        "Who has the laundry coins?\nWhat's the evening cutoff for laundry?",
    ),
    (
        'Note "Deploys": Get a review, then run make ship. Never on Fridays, as nobody is on call.',
        "practical",
        "How do I release my code?\nCan I deploy on a Friday?\nWhy don't we ship before the weekend?\n"
        "Do I need approval to deploy?",
    ),
    (
        'Note "misc": Fern: Ola waters it daily.\nCactus: Ben, monthly.\nFig: Ben, weekly, then wipe its leaves.',
        "overview",
        f"{_TOPICS_PREFIX} our house plants, the watering rota, plant care\n"
        "Which plants do we have?\nWho waters what?\nHow do I look after the plants?\nHow often is each one watered?",
    ),
]


def list_styles(excerpt: Excerpt) -> list[Style]:
    if excerpt.is_overview:
        return ["overview"]
    return [style for style in _QUESTIONS_PER_WORD if style != "practical" or _count_questions(excerpt, style) > 2]


def build_writer_messages(excerpt: Excerpt, style: Style) -> list[Message]:
    """Return the chat for one reply. All chats share every message but the last, which a writer evaluates once."""
    messages = [Message(role="system", content=_SYSTEM_PROMPT)]
    for note, demonstrated_style, reply in _DEMONSTRATIONS:
        line_count = sum(line.endswith("?") for line in reply.split("\n"))
        messages += build_user_messages(f"{note}\n{_INSTRUCTIONS[demonstrated_style].format(line_count)}")
        messages.append(Message(role="assistant", content=reply))
    author = f" from {excerpt.author}" if excerpt.author else ""
    context = f' (after "{_truncate(excerpt.context, _MAX_CONTEXT_WORDS)}")' if excerpt.context else ""
    note = f'Note "{excerpt.label}"{author}{context}: {_truncate(excerpt.text, _MAX_PROMPT_WORDS)}'
    return messages + build_user_messages(f"{note}\n{_INSTRUCTIONS[style].format(_count_questions(excerpt, style))}")


def parse_writer_reply(reply: str, style: Style) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of each usable line. A line that was cut off has no question mark, and is dropped."""
    for line in reply.split("\n"):
        text = re.sub(r"^(?:\d+[.)]|[-*•]|Question:)\s+", "", line.strip()).strip("*")
        if text.startswith(_TERMS_PREFIX) and style != "overview":
            yield "keywords", text.removeprefix(_TERMS_PREFIX).strip()
        elif text.startswith(_TOPICS_PREFIX) and style == "overview":
            yield from ((style, topic.strip(' ".')) for topic in text.removeprefix(_TOPICS_PREFIX).split(","))
        elif text.endswith(QUESTION_MARKS) and len(text.split()) <= _MAX_QUESTION_WORDS:
            yield style, text


def build_reader_messages(excerpt: Excerpt, question: str) -> list[Message]:
    instruction = "Answer with a few words copied from the text and nothing else, or say unanswerable."
    return build_user_messages(f"{instruction}\n\nText: {excerpt.quotation}\n\nQuestion: {question}")


def _count_questions(excerpt: Excerpt, style: Style) -> int:
    if style == "overview":
        return _OVERVIEW_QUESTIONS
    word_count = len(split_words(" ".join(excerpt.sentences)))
    return max(2, min(_MAX_QUESTIONS, round(word_count * _QUESTIONS_PER_WORD[style])))


def _truncate(text: str, max_words: int) -> str:
    return " ".join(text.split(" ")[:max_words])
