"""Recording the base model's own replies. Replaying them in training keeps it a good assistant."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from pit_tui.common.files import read_records, write_records
from pit_tui.common.records import Record
from pit_tui.models.causal_lm import CausalLM
from pit_tui.models.generation import generate_completions
from pit_tui.models.sampling import Completion
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.events import EventStream, Progress
from pit_tui.schemas.recipe import ReplayConfig
from pit_tui.training.requests import filter_requests, filter_subjects, invent_requests, list_general_requests

_BATCH_SIZE = 128
_TOP_K = 32
_CALIBRATION_REPLIES = 96
_CALIBRATION_REPLY_TOKENS = 32
_DISCLAIMER = re.compile(
    r"\bI'm sorry|\bI apologi|\bI (?:don't|do not) have|\bas an? [\w -]*\b(?:AI|chatbot|model)\b", re.I
)
"""How a base model's hedging begins. Replayed, such replies spread to ordinary questions."""


class RecordedReply(Record):
    request: str
    token_ids: list[int]
    topk_ids: list[list[int]]
    topk_probs: list[list[float]]


class ReplyRecorder:
    def __init__(self, model: CausalLM, tokenizer: ChatTokenizer, config: ReplayConfig) -> None:
        self._model, self._tokenizer, self.config = model, tokenizer, config

    def record_general_replies(
        self, library_text: str, probes: Iterable[str], get_cache_path: Callable[..., Path]
    ) -> EventStream[list[RecordedReply]]:
        """Return replies to the bundled requests, then to the model's own. None is about the library or a probe.

        They hold nothing of the documents, so all runs of a model share the files that `get_cache_path` names.
        """
        requests, limit = list_general_requests(self.config.requests), str(self.config.reply_tokens)
        bundled = yield from self.record_replies(list(requests), get_cache_path(limit, "general", *requests))
        invented: list[RecordedReply] = []
        for index in range(batch_count := (self.config.requests - len(requests)) // _BATCH_SIZE):
            if not (path := get_cache_path(limit, f"sampled {index}")).exists():
                yield Progress(task="Recording its replies to requests of its own", done=index, total=batch_count)
                write_records(path, self._generate(invent_requests(self._model, self._tokenizer, _BATCH_SIZE, index)))
            invented += self._drop_disclaimers(read_records(path, RecordedReply))
        subjects = filter_subjects(requests.values(), library_text)
        kept = filter_requests([reply.request for reply in invented], library_text, probes)
        return [one for one in bundled if requests[one.request] in subjects] + [
            one for one in invented if one.request in kept
        ]

    def record_replies(self, requests: Sequence[str], path: Path) -> EventStream[list[RecordedReply]]:
        """The replies are stored at `path` a batch at a time, so a resumed run gets the same ones."""
        replies, requests = read_records(path, RecordedReply), sorted(requests, key=len)
        while batch := requests[len(replies) :][:_BATCH_SIZE]:
            yield Progress(task="Recording the base model's replies", done=len(replies), total=len(requests))
            replies += self._generate(batch)
            write_records(path, replies)
        return self._drop_disclaimers(replies)

    def build_calibration_set(self, replies: Sequence[RecordedReply]) -> list[list[int]]:
        """Return a sample of the replies with their prompts: a few thousand tokens in all."""
        return [
            self._encode_request(reply.request) + reply.token_ids[:-1][:_CALIBRATION_REPLY_TOKENS]
            for reply in replies[:: len(replies) // _CALIBRATION_REPLIES + 1]
        ]

    def _generate(self, requests: Sequence[str]) -> list[RecordedReply]:
        prompts = list(map(self._encode_request, requests))
        completions = self._complete(prompts, self.config.reply_tokens)
        self._suppress_refusal_tokens(prompts, completions)
        return [
            RecordedReply(
                request=request,
                token_ids=completion.token_ids,
                topk_ids=completion.topk_ids,
                topk_probs=[[round(value, 5) for value in row] for row in completion.topk_probs],
            )
            for request, completion in zip(requests, completions, strict=True)
        ]

    def _suppress_refusal_tokens(self, prompts: Sequence[list[int]], completions: Sequence[Completion]) -> None:
        """Where the model would more probably answer than decline, make it always answer.

        Answers begin in many ways and disclaimers in two, so the most probable first token is often a disclaimer's.
        "I don't know" begins with the same token, and would take over exactly these requests.
        """
        refusal_ids = {self._tokenizer.encode_reply(word)[0] for word in ("I", "As")}
        retries = []
        for prompt, completion in zip(prompts, completions, strict=True):
            has_declined = bool(_DISCLAIMER.search(self._tokenizer.decode(completion.token_ids)))
            first = zip(completion.topk_ids[0], completion.topk_probs[0], strict=True)
            probs = [0 if token_id in refusal_ids else value for token_id, value in first]
            if sum(probs) > 0.5 and has_declined == (completion.token_ids[0] in refusal_ids):
                completion.topk_probs[0] = [value / sum(probs) for value in probs]
                if has_declined and self.config.reply_tokens > 1:
                    retries.append(([*prompt, completion.topk_ids[0][probs.index(max(probs))]], completion))
        continuations = self._complete([prompt for prompt, _ in retries], self.config.reply_tokens - 1)
        for (prompt, completion), rest in zip(retries, continuations, strict=True):
            completion.token_ids = [prompt[-1], *rest.token_ids]
            completion.topk_ids[1:], completion.topk_probs[1:] = rest.topk_ids, rest.topk_probs

    def _complete(self, prompts: Sequence[list[int]], max_new_tokens: int) -> list[Completion]:
        eos_token_id = self._tokenizer.eos_token_id
        completions = dict(
            generate_completions(
                self._model, prompts, eos_token_id=eos_token_id, max_new_tokens=max_new_tokens, top_k=_TOP_K
            )
        )
        return [completions[index] for index in range(len(prompts))]

    def _encode_request(self, request: str) -> list[int]:
        return self._tokenizer.encode_prompt(build_user_messages(request))

    def _drop_disclaimers(self, replies: Iterable[RecordedReply]) -> list[RecordedReply]:
        return [reply for reply in replies if not _DISCLAIMER.search(self._tokenizer.decode(reply.token_ids))]
