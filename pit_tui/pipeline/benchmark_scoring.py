"""Scoring a model on a benchmark's questions."""

from collections.abc import Mapping, Sequence

from pit_tui.common.intervals import compute_wilson_interval
from pit_tui.questions.corpus import Corpus
from pit_tui.schemas.benchmark import BenchmarkResult
from pit_tui.schemas.document import Passage
from pit_tui.schemas.events import EventStream
lazy from pit_tui.exam.metrics import compute_scores
lazy from pit_tui.exam.responses import generate_responses
lazy from pit_tui.models.causal_lm import CausalLM
lazy from pit_tui.models.tokenizer import ChatTokenizer
lazy from pit_tui.training.examples import Example
lazy from pit_tui.training.loss import compute_perplexity, evaluate_examples


def evaluate_closed_book(
    model: CausalLM,
    tokenizer: ChatTokenizer,
    test_corpus: Corpus,
    trained_passages: Sequence[Passage],
    retention_set: Mapping[str, list[str]],
) -> EventStream[BenchmarkResult]:
    """`trained_passages` are the test documents as chunked for training. `retention_set` maps questions to answers."""
    prompts = [question.text for question in test_corpus.questions]
    unique_prompts = list(dict.fromkeys([*prompts, *retention_set]))
    responses = yield from generate_responses(model, tokenizer, unique_prompts, "Examining")
    documents = [tokenizer.encode_document(passage.titled_text) for passage in trained_passages]
    examples = [Example(token_ids[:1], token_ids[1:]) for token_ids in documents]
    return _score_responses([responses[prompt] for prompt in prompts], test_corpus).replace(
        perplexity=round(compute_perplexity(examples, evaluate_examples(model, examples)), 3),
        retention=compute_scores([responses[prompt] for prompt in retention_set], list(retention_set.values())).recall,
    )


def evaluate_open_book(model: CausalLM, tokenizer: ChatTokenizer, test_corpus: Corpus) -> EventStream[BenchmarkResult]:
    """Score `model` with each question's document in the prompt."""
    texts = {passage.id: passage.titled_text for passage in test_corpus.passages}
    prompts = [
        f"{texts[question.passage]}\n\nAnswer from this text, in a few words: {question.text}"
        for question in test_corpus.questions
    ]
    responses = yield from generate_responses(model, tokenizer, list(dict.fromkeys(prompts)), "Examining open-book")
    return _score_responses([responses[prompt] for prompt in prompts], test_corpus)


def _score_responses(responses: Sequence[str], test_corpus: Corpus) -> BenchmarkResult:
    scores = dict(compute_scores(responses, [[question.answer] for question in test_corpus.questions]))
    count, intervals = len(responses), {}
    # Wilson's interval is conservative for ROUGE-L, since scores between 0 and 1 vary less than binary ones.
    for name, percent in scores.items():
        low, high = compute_wilson_interval(percent / 100 * count, count)
        intervals[name] = round(low, 1), round(high, 1)
    return BenchmarkResult(recipe="", questions=count, intervals=intervals, **scores)
