"""Questions that the documents do not answer, for training "I don't know".

Most are the writer's own questions with the subject replaced, so that style cannot tell them from answerable ones.
"""

import random
import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from importlib.resources import files

from pit_tui.common.text import get_content_words, get_stems
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.subjects import NAME, add_subject, list_keywords
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import UnanswerableConfig

type SimilarityFunction = Callable[[Sequence[str], Sequence[str]], list[float]]
"""Returns each text's highest similarity to any of the references."""

REFUSAL = "I don't know."
_MAX_ATTEMPTS = 30
_NOUN_PHRASE = re.compile(r"(\b(?:the|my|our|a|your)|'s) ([a-z-]+)(?: (?!(?:the|my|our)\b)([a-z-]+))?")
_TITLE_TEMPLATES = "{} {}|The {}|{}|{} {} {}|The {} {}|{} of the {}|{} and {}|A {} {}|{}: The {}|{} in {}".split("|")
_ONSETS = "b br ch d f g gr h j k kh l m n p r s sh st t th v w y z".split()
_VOWELS = "a a e e i o u aa ee ia ou".split()
_CODAS = ("", "", "n", "r", "l", "m", "s", "ck", "ton", "ley", "th")


class UnanswerableSampler:
    def __init__(
        self,
        config: UnanswerableConfig,
        text: str,
        questions: Sequence[Question],
        subjects: Mapping[str, str],
        dictionary: Sequence[str],
        augmenter: QuestionAugmenter,
        compute_similarities: SimilarityFunction,
    ) -> None:
        """`text` is the whole library. Invented titles are made from the words of `dictionary`.

        A topic is used only if neither the library nor a question mentions it, or any word of a similar meaning.
        """
        self._config, self._subjects, self._augmenter, self._text = config, subjects, augmenter, text.lower()
        self._questions = [question for question in questions if question.split == "train" and question.is_natural]
        self._library_stems = get_stems(text)
        user_text = " ".join(f"{question.text} {question.answer}" for question in questions if not question.excerpt)
        self._known_stems = self._library_stems | get_stems(" ".join([user_text, *(one.text for one in questions)]))
        self._words = [word.capitalize() for word in dictionary if not get_stems(word) <= self._known_stems]
        self._names = sorted({name for one in self._questions for name in NAME.findall(one.text) if " " not in name})

        kinds = tomllib.loads(files("pit_tui.questions").joinpath("unanswerable.toml").read_text("utf-8"))["kinds"]
        topics = [topic for kind in kinds for topic in kind["subjects"] if not get_stems(topic) & self._known_stems]
        library_words = sorted(filter(str.isalpha, get_content_words(f"{text} {user_text}")))
        similarities = compute_similarities(topics, library_words)
        self.topics = [
            topic for topic, value in zip(topics, similarities, strict=True) if value < config.max_similarity
        ]
        self._templates = [
            form.replace("{}", topic)
            for kind in kinds
            for topic in kind["subjects"]
            if topic in self.topics
            for form in kind["forms"]
        ]

    def sample_question(self, rng: random.Random) -> str:
        if self._questions and (not self._templates or rng.random() < self._config.swapped):
            for _ in range(_MAX_ATTEMPTS):
                if text := self._swap_subject(rng.choice(self._questions), rng):
                    return self._augmenter.drop_words(text, rng)
        if self.topics and rng.random() < self._config.keyword_queries:
            return self._augmenter.format_query([rng.choice(self.topics), self._invent_word(rng).lower()], rng)
        name = rng.choice(self._names) if self._names and self._templates and rng.random() < 0.3 else None
        return rng.choice(self._templates or ["Who is {name}?"]).replace("{name}", name or self._invent_name(rng))

    def _swap_subject(self, question: Question, rng: random.Random) -> str:
        """Return `question` about something else, or "" if the library might still answer it."""
        if subject := self._subjects.get(question.passage):
            title = self._invent_title(rng)
            title = f'"{title}"' if '"' not in question.text and rng.random() < 0.3 else title
            text = add_subject(question.text, subject, rng.choice(("in", "of", "for")))
            return re.sub(re.escape(subject), lambda _: title, text, flags=re.IGNORECASE)

        def replace_noun(match: re.Match[str]) -> str:
            determiner, noun, following = match.groups()
            if not get_stems(noun) & self._library_stems:
                return match[0]
            is_compound = following and list_keywords(following) and f"{noun} {following}" in self._text
            return " ".join(filter(None, (determiner, rng.choice(self.topics), "" if is_compound else following)))

        text = NAME.sub(lambda _: self._invent_name(rng), question.text) if rng.random() < 0.5 else question.text
        text = _NOUN_PHRASE.sub(replace_noun, text) if self.topics else text
        shared_count = len(get_stems(text) & self._library_stems)
        return text if text != question.text and shared_count <= (rng.random() < 0.4) else ""

    def _invent_title(self, rng: random.Random) -> str:
        if rng.random() < 0.35:
            return " ".join(self._invent_name(rng) for _ in range(rng.choice((1, 1, 2, 3))))
        return rng.choice(_TITLE_TEMPLATES).format(*(self._invent_word(rng) for _ in range(3)))

    def _invent_word(self, rng: random.Random) -> str:
        return rng.choice(self._words) if self._words else self._invent_name(rng)

    def _invent_name(self, rng: random.Random) -> str:
        while True:
            syllables = "".join(rng.choice(_ONSETS) + rng.choice(_VOWELS) for _ in range(rng.choice((1, 2, 2, 3))))
            name = (syllables + rng.choice(_CODAS)).capitalize()
            if not get_stems(name) <= self._known_stems:
                return name
