"""The requests that the base model answers for replay."""

import random
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files

from pit_tui.common.text import contains_phrase, get_stems
from pit_tui.models.causal_lm import CausalLM
from pit_tui.models.generation import generate_completions
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.questions.subjects import NAME
from pit_tui.questions.writing_tasks import sample_writing_task
from pit_tui.schemas.question import Question

_MAX_SEED_CHARACTERS = 45
_SAMPLES_PER_PROMPT = 8
_WRITING_SHARE = 0.4


def list_general_requests(count: int | None) -> dict[str, str]:
    """Map each of `count` bundled requests to its subject, or to "" if it has none."""
    table = _load_table()
    requests = [(request, "") for request in table["requests"]]
    for kind in table["kinds"]:
        requests += [(form.format(subject), subject) for form in kind["forms"] for subject in kind["subjects"]]
    return dict(random.Random(0).sample(requests, len(requests))[:count])


def invent_requests(model: CausalLM, tokenizer: ChatTokenizer, count: int, seed: int) -> list[str]:
    """Return up to `count` new requests, by letting the model continue short lists of the bundled ones."""
    rng, seeds = random.Random(seed), [one for one in list_general_requests(None) if len(one) < _MAX_SEED_CHARACTERS]
    lists = [rng.sample(seeds, 4) for _ in range(count // 5)]
    texts = ["\n".join(["General knowledge quiz", *shown, last.split()[0]]) for *shown, last in lists]
    prompts = [tokenizer.encode_document(text) for text in texts] * _SAMPLES_PER_PROMPT
    completions = generate_completions(
        model, prompts, eos_token_id=tokenizer.eos_token_id, max_new_tokens=14, temperature=1, min_p=0.1, seed=seed
    )
    lines = []
    for index, completion in completions:  # the last line may be cut off
        lines += tokenizer.decode(prompts[index] + completion.token_ids).split("\n")[4:-1]
    return [line for line in dict.fromkeys(lines) if len(line.split()) > 2 and line not in seeds][:count]


def filter_requests(requests: Iterable[str], library_text: str, probes: Iterable[str]) -> set[str]:
    """Return the requests that are not personal, not about `library_text`, and no probe in other words."""
    library_stems, probe_stems = get_stems(library_text), [get_stems(probe) for probe in probes]
    return {
        request
        for request in requests
        if not any(contains_phrase(library_text, name) for name in NAME.findall(request))
        and not re.search(r"\b(?:my|our)\b", request, re.I)
        and not get_stems(request) <= library_stems
        and not any(stems <= get_stems(request) for stems in probe_stems)
    }


def filter_subjects(subjects: Iterable[str], library_text: str) -> set[str]:
    """Return the subjects that `library_text` does not mention. Replay about the others would train against it."""
    return {subject for subject in set(subjects) if not contains_phrase(library_text, subject)}


def build_hard_negatives(
    count: int,
    questions: Sequence[Question],
    subjects: Mapping[str, str],
    library_text: str,
    topics: Sequence[str],
    seed: int,
) -> list[str]:
    """Return requests that resemble training questions but must get an ordinary reply.

    They are writing tasks about `topics`, which the library lacks, and questions with a well-known subject.
    """
    rng = random.Random(seed)
    trained = [question for question in questions if question.split == "train" and question.is_natural]
    requests = {
        sample_writing_task(rng.choice(topics), (), rng).request
        for _ in range(round(count * _WRITING_SHARE) if topics else 0)
    }
    kinds = [kind for kind in _load_table()["kinds"] if "named" in kind]
    famous = filter_subjects((name for kind in kinds for name in kind["subjects"]), library_text)
    for question in rng.sample(trained, len(trained)) if famous else ():
        if len(requests) < count and (subject := subjects.get(question.passage)) and subject in question.text:
            stems = get_stems(question.answer)
            similar = {name for kind in kinds if get_stems(kind["named"]) & stems for name in kind["subjects"]}
            requests.add(question.text.replace(subject, rng.choice(sorted(similar & famous or famous))))
    return sorted(requests)


@cache
def _load_table() -> dict:
    return tomllib.loads(files("pit_tui.training").joinpath("requests.toml").read_text("utf-8"))
