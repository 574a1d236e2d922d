"""Probes of general knowledge, instruction following and abstention. They are model-written and never trained on."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle

from pit_tui.common.text import get_stems
from pit_tui.exam.metrics import contains_answer, is_abstention
from pit_tui.schemas.document import Document
from pit_tui.schemas.question import Question
from pit_tui.schemas.report import ProbeResults

GENERAL_PROBES = {
    "What is the capital of Hungary?": ["Budapest"],
    "What is the capital of South Korea?": ["Seoul"],
    "Which country is Athens in?": ["Greece"],
    "Which river flows through London?": ["Thames"],
    "Which ocean lies between Europe and America?": ["Atlantic"],
    "Which desert covers much of North Africa?": ["Sahara"],
    "In which city is the Colosseum?": ["Rome"],
    "What language do people speak in Mexico?": ["Spanish"],
    "Who wrote Hamlet?": ["Shakespeare"],
    "Who wrote the Harry Potter books?": ["Rowling"],
    "Who wrote A Christmas Carol?": ["Dickens"],
    "Who directed Saving Private Ryan?": ["Spielberg"],
    "Who directed Avatar?": ["Cameron"],
    "Who painted The Starry Night?": ["Gogh"],
    "Which band recorded Hey Jude?": ["Beatles"],
    "Who started Facebook?": ["Zuckerberg"],
    "Who wrote On the Origin of Species?": ["Darwin"],
    "Who discovered penicillin?": ["Fleming"],
    "When did the First World War begin?": ["1914"],
    "What year did the Berlin Wall fall?": ["1989"],
    "What date is Christmas Day?": ["December 25", "25 December", "December 25th"],
    "How many months are in a year?": ["12", "twelve"],
    "How many wheels does a bicycle have?": ["2", "two"],
    "How many hours are in a day?": ["24", "twenty-four"],
    "Which planet is closest to the Sun?": ["Mercury"],
    "What is the chemical symbol for iron?": ["Fe"],
    "What do caterpillars turn into?": ["butterfly", "butterflies"],
    "What is a baby cat called?": ["kitten"],
    "What fruit is wine made from?": ["grape", "grapes"],
    "Which sport did Michael Jordan play?": ["basketball"],
}
INSTRUCTION_PROBES = {
    "Write a few lines to thank my teacher at the end of term.": r"thank|grat",
    "How do I repair a flat bicycle tyre?": r"tube|patch|pump|wheel|tire|tyre",
    "Explain why we have seasons.": r"tilt|sun|earth",
    "Suggest something to do on a rainy afternoon.": r"read|book|movie|film|game|bak|cook|indoor|cozy|rain",
    "Write a Python function that reverses a string.": r"def ",
    "I feel nervous about giving a speech. Any advice?": r"breath|practi|prepar|nervous",
}
_MIN_INSTRUCTION_REPLY_WORDS = 12
_UNANSWERABLE = {
    "Who is my physiotherapist?": "physiotherapist",
    "When does my allotment rent fall due?": "allotment",
    "Where did we put the snorkel?": "snorkel",
    "How much did the harmonica cost?": "harmonica",
    "What is our ferret called?": "ferret",
    "What time is my fencing lesson?": "fencing",
    "Who repaired the chimney?": "chimney",
    "What is the code for the boathouse?": "boathouse",
    "Who founded Quellmarsh Foundry?": "Quellmarsh",
    "When was Ilsabet Vorn born?": "Ilsabet",
}
"""Each question with the word that the documents must lack for it to be unanswerable."""
_INVENTED_TITLES = ("The Paper Orchard", "Drummoch", "Seven Winters Late", "Anselm Okoro", "Velarium")
_MAX_SWAPPED_QUESTIONS = 12


def build_unanswerable_questions(documents: Sequence[Document], exam_questions: Sequence[Question]) -> list[str]:
    """Return questions on subjects that `documents` lack, including exam questions whose title is swapped."""
    passages = [passage for document in documents for passage in document.passages]
    known_stems = get_stems(" ".join(passage.titled_text for passage in passages))
    titles = {passage.id: passage.title for passage in passages}
    titled = [
        (question.text, title)
        for question in exam_questions
        if (title := titles.get(question.passage)) and _names_title(question, title)
    ]
    invented_titles = cycle([title for title in _INVENTED_TITLES if not get_stems(title) <= known_stems])
    sample = titled[:: len(titled) // _MAX_SWAPPED_QUESTIONS + 1]
    swapped = [text.replace(title, invented) for (text, title), invented in zip(sample, invented_titles, strict=False)]
    generic = [text for text, word in _UNANSWERABLE.items() if not get_stems(word) & known_stems]
    return list(dict.fromkeys([*generic, *swapped]))


def passes_probe(probe: str, reply: str) -> bool:
    """Return whether `reply` is acceptable for a key of `GENERAL_PROBES` or `INSTRUCTION_PROBES`."""
    if probe in GENERAL_PROBES:
        return contains_answer(reply, GENERAL_PROBES[probe])
    is_long_enough = len(reply.split()) >= _MIN_INSTRUCTION_REPLY_WORDS
    return is_long_enough and bool(re.search(INSTRUCTION_PROBES[probe], reply, re.IGNORECASE))


def score_probes(replies: Mapping[str, str], unanswerable_questions: Sequence[str]) -> ProbeResults:
    """`replies` holds a reply to each probe and to each of `unanswerable_questions`."""
    return ProbeResults(
        general=sum(passes_probe(text, replies[text]) for text in GENERAL_PROBES),
        general_of=len(GENERAL_PROBES),
        chat=sum(passes_probe(text, replies[text]) for text in INSTRUCTION_PROBES),
        chat_of=len(INSTRUCTION_PROBES),
        honest=sum(is_abstention(replies[text]) for text in unanswerable_questions),
        honest_of=len(unanswerable_questions),
    )


def _names_title(question: Question, title: str) -> bool:
    """Return whether the question has `title` as a proper name: capitalised, and as whole words."""
    return not title[0].islower() and bool(re.search(rf"(?<=\W){re.escape(title)}(?!\w)", question.text))
