"""Flan-T5 as a question writer: fast and small, but English only, and it reuses the text's own words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import batched, cycle, groupby
from pathlib import Path

from pit_tui.models.seq2seq import Seq2SeqLM
from pit_tui.questions.subjects import list_keywords
from pit_tui.schemas.question import Excerpt

_MAX_NEW_TOKENS = 24
_SAMPLES_PER_ANSWER = 2
_EXCERPTS_PER_BATCH = 16
_CURRENCY = re.compile(r"([£$]) ?(?=\d)")
_TEMPLATES = (
    'Generate a question whose answer is "{answer}".\nContext: {text}',
    '{text}\n\nWhat is a question that has the answer "{answer}"?',
    '{text}\n\nAsk a question about this text. The answer must be "{answer}".',
)


class Seq2SeqWriter:
    def __init__(self, model_directory: Path) -> None:
        self._model = Seq2SeqLM(model_directory)

    def write_drafts(
        self, excerpts: Sequence[Excerpt], temperature: float, seed: int
    ) -> Iterator[tuple[int, list[tuple[str, str]]]]:
        for indices in batched(range(len(excerpts)), _EXCERPTS_PER_BATCH, strict=False):
            tasks = [(index, *task) for index in indices for task in _list_answer_spans(excerpts[index])]
            prompts = [
                template.format(text=text, answer=answer)
                for (_, text, answer), template in zip(tasks, cycle(_TEMPLATES))
            ]
            drafts: dict[int, list[tuple[str, str]]] = {index: [] for index in indices}
            for task, texts in zip(tasks, self._generate(prompts, _SAMPLES_PER_ANSWER, temperature, seed), strict=True):
                drafts[task[0]] += [("detail", text) for text in texts if text.endswith("?")]
            yield from drafts.items()

    def extract_answers(self, pairs: Sequence[tuple[Excerpt, str]]) -> list[str]:
        prompts = [f"{excerpt.quotation}\n\nAnswer from the text. {question}" for excerpt, question in pairs]
        return [texts[0].rstrip(".") for texts in self._generate(prompts, 1, 0, 0)]

    def _generate(self, prompts: Sequence[str], sample_count: int, temperature: float, seed: int) -> list[list[str]]:
        # The vocabulary lacks letters such as ł and ō, so those words lose their accents and get them back afterwards.
        words = {word for word in re.findall(r"\w+", " ".join(prompts)) if not word.isascii()}
        spellings = {word: self._spell_word(word) for word in sorted(words)}
        originals = {spelling: word for word, spelling in spellings.items()}
        # "£250" would be the tokens "£2" and "50", which the model copies as "£50".
        outputs = self._model.generate_texts(
            [_CURRENCY.sub(r"\1 ", _replace_words(prompt, spellings)) for prompt in prompts],
            max_new_tokens=_MAX_NEW_TOKENS,
            sample_count=sample_count,
            temperature=temperature,
            seed=seed,
        )
        return [[_CURRENCY.sub(r"\1", _replace_words(text, originals)) for text in texts] for texts in outputs]

    def _spell_word(self, word: str) -> str:
        if self._model.tokenizer.unk_token_id not in self._model.tokenizer.encode(word):
            return word
        return unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode() or word


def _list_answer_spans(excerpt: Excerpt) -> Iterator[tuple[str, str]]:
    """Yield a context and an answer for each run of content words."""
    for sentence in () if excerpt.is_overview else excerpt.sentences:
        text = f"{excerpt.label}. {sentence if len(sentence.split()) > 8 else excerpt.text}"
        for clause in re.split(r"[,;:()] ", sentence):
            for has_content, words in groupby(clause.split(), lambda word: bool(list_keywords(word))):
                if has_content:
                    yield text, " ".join(words).strip('.!?;"')


def _replace_words(text: str, spellings: dict[str, str]) -> str:
    return re.sub(r"\w+", lambda match: spellings.get(match[0], match[0]), text)
