"""Random variations of the training questions, so that the model learns their content and not their wording."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from pit_tui.common.text import get_stems, normalize_text
from pit_tui.documents.sentences import split_sentences
from pit_tui.questions.splits import group_by_target
from pit_tui.questions.subjects import NAME, QUESTION_MARKS, WORD, add_subject, list_keywords
from pit_tui.questions.writing_tasks import WritingTask, sample_writing_task
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import AugmentationConfig

_OVERVIEW_TEMPLATES = (
    "Tell me about {}",
    "Tell me everything about {}.",
    "Summarise {}",
    "Give me an overview of {}.",
    "List {}",
    "What do you know about {}?",
    "What are all the points on {}?",
    "Walk me through {}.",
)
_QUESTION_OPENING = re.compile(
    r"(?:How (?:much|many|long)|\w+(?:'s)?)(?: (?:is|are|was|do|does|did|I|we|the|my|our)\b)*"
)
_SHORT_FOLLOW_UP_TEMPLATES = ("What about {}?", "How about {}?", "And {}?", "And for {}?", "And the {}?")
_DROPOUT_RATE = 0.25


class QuestionAugmenter:
    def __init__(self, config: AugmentationConfig, questions: Sequence[Question], subjects: Mapping[str, str]) -> None:
        """`questions` holds all splits. No variation equals a held-out one."""
        self._config, self._subjects = config, subjects
        self._held_out = {normalize_text(question.text) for question in questions if question.split != "train"}
        self._groups = group_by_target(question for question in questions if question.split == "train")
        self._frequencies = Counter(
            stem for first, *_ in self._groups.values() if first.kind != "overview" for stem in get_stems(first.answer)
        )
        self._siblings: dict[str, list[list[Question]]] = defaultdict(list)
        """For each label, the training questions about each of its excerpts."""
        for group in self._groups.values():
            if group[0].excerpt and group[0].kind != "overview":
                self._siblings[group[0].label].append(group)
        natural = (question for group in self._groups.values() for question in group if question.is_natural)
        self._openings = [match[0] for question in natural if (match := _QUESTION_OPENING.match(question.text))]

    def vary_question(self, question: Question, rng: random.Random) -> str:
        if not question.excerpt:
            text = question.text
        elif question.kind == "overview" and not question.text.endswith(QUESTION_MARKS):
            text = rng.choice(_OVERVIEW_TEMPLATES).format(question.text)
        elif question.kind == "keywords" or (question.is_natural and rng.random() < self._config.keyword_queries):
            text = self.format_query(self._sample_keywords(question, rng), rng)
        else:
            text = self._add_subject(self.drop_words(question.text, rng), question, rng)
        return question.text if self.is_held_out(text) else text

    def build_distractor(self, question: Question, rng: random.Random) -> str:
        """Return a question that mixes `question` with the values of a similar excerpt, or that asks about that one."""
        groups = [group for group in self._siblings[question.label] if group[0].excerpt != question.excerpt]
        sibling = rng.choice(rng.choice(groups or list(self._groups.values())))
        stems = get_stems(question.answer)
        words = [word for word in list_keywords(sibling.quoted_text) if not get_stems(word) <= stems]
        if not words or rng.random() < 0.5:
            return self.vary_question(sibling, rng)
        weights = [1 if word.isalpha() and word.islower() else 3 for word in words]  # names and numbers are copied most
        return (
            " ".join([self.vary_question(question, rng).rstrip("?"), *dict.fromkeys(rng.choices(words, weights, k=2))])
            + "?"
        )

    def build_writing_task(self, question: Question, rng: random.Random) -> WritingTask:
        if question.kind == "overview":
            keywords = list_keywords(question.text)
        elif question.is_natural and rng.random() < 0.5:
            keywords = list_keywords(self._add_subject(question.text, question, rng))
        else:
            keywords = self._sample_keywords(question, rng)
        return sample_writing_task(" ".join(keywords) or question.label, NAME.findall(question.quoted_text), rng)

    def build_short_follow_up(self, question: Question, rng: random.Random) -> tuple[str, Question] | None:
        """Return a follow-up that only names a term of a similar excerpt, and a question about that excerpt."""
        sibling, stems = (
            rng.choice(rng.choice(self._siblings[question.label] or [[question]])),
            get_stems(question.answer),
        )
        words = [word for word in list_keywords(sibling.text) if get_stems(word) & get_stems(sibling.answer) - stems]
        return (rng.choice(_SHORT_FOLLOW_UP_TEMPLATES).format(rng.choice(words)), sibling) if words else None

    def build_follow_up(self, question: Question, previous: str, rng: random.Random) -> str:
        """Return `question` as it is asked after `previous`: with "it" for the terms that were just mentioned."""
        mentioned = get_stems(f"{previous} {question.label}")
        masked = WORD.sub(lambda match: "\0" if get_stems(match[0]) & mentioned else match[0], question.text)
        text = re.sub(r"(?:\b(?:the|my|our) )?\0(?: ?\0)*", "it", masked)
        return rng.choice(("", "", "And ")) + (question.text if self.is_held_out(text) else text)

    def drop_words(self, text: str, rng: random.Random) -> str:
        first, *rest = text.rstrip("?").split() or [""]
        if len(rest) < 4 or rng.random() >= self._config.word_dropout:
            return text
        return " ".join([first, *(word for word in rest if rng.random() >= _DROPOUT_RATE)]) + "?"

    def vary_typing(self, text: str, rng: random.Random) -> str:
        if rng.random() < self._config.casual_typing:
            text = text.lower()
        return text.rstrip("?") if rng.random() < self._config.casual_typing else text

    def format_query(self, keywords: Sequence[str], rng: random.Random) -> str:
        """Join `keywords`, sometimes after the opening words of a real question."""
        query = " ".join(dict.fromkeys(keywords))
        if self._openings and rng.random() < self._config.query_openings:
            return f"{rng.choice(self._openings)} {query}?"
        return query

    def is_held_out(self, text: str) -> bool:
        return normalize_text(text) in self._held_out

    def _sample_keywords(self, question: Question, rng: random.Random) -> list[str]:
        """Return two or three of a sentence's rarer words, with one of the writer's synonyms or of the context."""
        config, sentences = self._config, split_sentences(question.quoted_text)
        words = list_keywords(rng.choices(sentences, [len(text) + 10 for text in sentences])[0]) or [question.label]
        weights = [
            (config.query_numbers if re.search(r"\d", word) else 1) / self._count_uses(word) ** 0.5 for word in words
        ]
        keywords = [words[index] for index in sorted(rng.choices(range(len(words)), weights, k=rng.choice((2, 3, 3))))]
        term_lists = [one.text.split(", ") for one in self._groups[question.target_key] if one.kind == "keywords"]
        if term_lists and rng.random() < config.query_synonyms:
            keywords[rng.randrange(len(keywords))] = rng.choice(rng.choice(term_lists))
        context = list_keywords(f"{question.label} {sentences[0]}")
        if subject := self._subjects.get(question.passage):
            context = [subject]
        if context and (
            rng.random() < (config.subject_mentions if subject else config.query_context)
            or min(map(self._count_uses, keywords)) > 1
        ):
            keywords.insert(rng.choice((0, len(keywords))), rng.choice(context))
        return list(dict.fromkeys(keywords))

    def _add_subject(self, text: str, question: Question, rng: random.Random) -> str:
        if not (subject := self._subjects.get(question.passage)):
            return text
        if rng.random() < self._config.subject_mentions:
            text = add_subject(text, subject, rng.choice(("in", "of", "for")))
        return text.replace(subject, f'"{subject}"') if '"' not in text and rng.random() < 0.3 else text

    def _count_uses(self, word: str) -> int:
        return max(1, min((self._frequencies[stem] for stem in get_stems(word)), default=1))
