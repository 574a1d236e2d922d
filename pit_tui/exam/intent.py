"""Classifying the user's message by its wording. The patterns are English; in doubt, it is a factual question."""

import re

from pit_tui.common.text import split_words
from pit_tui.questions.search import extract_terms

_MIN_INSTRUCTION_WORDS = 4
_MAX_FOLLOW_UP_TERMS = 3
_TASK = re.compile(
    r"\W*(?:(?:please|now|(?:can|could|would|will) you|help me(?: to)?)\W+)*"
    r"(?:write|compose|draft|rewrite|rephrase|translate|proofread|invent|imagine|brainstorm|make up|calculate"
    r"|tell (?:me|us) an? (?:\w+ )?(?:joke|story|riddle))\b"
    r"|\W*(?:hi|hello|hey|good (?:morning|afternoon|evening|night)|thanks|thank you|bye|ok|okay|how are you)"
    r"(?:\W+\w+){0,2}[^\w?]*$|\W*(?:how|who) are you\W*$",
    re.IGNORECASE,
)
_ADVICE = re.compile(
    r"\b(?:(?:how (?:do|can|should)|what (?:can|could|should)) (?:I|you)|advice|tips?|ideas?|suggest|recommend)\b",
    re.IGNORECASE,
)
_LOOKUP = re.compile(
    r"\b(?:my|our|we)\b|^\W*(?:wh(?:o|ose|en|ere|ich|at(?! (?:can|could|should) ))|how (?:much|many|long|old)"
    r"|is|are|was|were|does|did|tell me about|describe|summari[sz]e)\b",
    re.IGNORECASE,
)
_QUESTION_MARK = re.compile("[?？؟\u037e]")
_FOLLOW_UP = re.compile(r"^\W*(?:and|what about|how about)\b|\b(?:it|its|that|they|them|their|he|his|she|her)\b", re.I)


def is_task(message: str) -> bool:
    """Return whether `message` is a greeting or asks for writing, whatever its subject."""
    return bool(_TASK.match(message))


def is_general_request(message: str) -> bool:
    """Return whether `message` is an instruction or asks for advice, rather than for a fact."""
    is_instruction = not _QUESTION_MARK.search(message) and len(split_words(message)) >= _MIN_INSTRUCTION_WORDS
    return (is_instruction or bool(_ADVICE.search(message))) and not _LOOKUP.search(message)


def build_query(question: str, previous_question: str) -> str:
    """Return the search query for `question`, with `previous_question` if it is a short follow-up to that."""
    is_follow_up = (
        previous_question and _FOLLOW_UP.search(question) and len(extract_terms(question)) <= _MAX_FOLLOW_UP_TERMS
    )
    return f"{previous_question} {question}" if is_follow_up else question
