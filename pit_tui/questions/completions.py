"""Batched chat completions from a model directory, a GGUF file or an OpenAI-compatible server."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

lazy import httpx2

from pit_tui.common.errors import PitError
from pit_tui.schemas.chat import Message
lazy from pit_tui.models.generation import generate_completions
lazy from pit_tui.models.llama import load_gguf
lazy from pit_tui.models.llama_batch import generate_batch
lazy from pit_tui.models.loading import load_model
lazy from pit_tui.models.prompts import ChatFormat
lazy from pit_tui.models.tokenizer import ChatTokenizer

type Chats = Sequence[Sequence[Message]]
type CompletionFunction = Callable[[Chats, int, float, int], Iterator[tuple[int, str]]]
"""Takes chats, max_new_tokens, a temperature and a seed. Yields each chat's index with its reply, in any order."""

REQUEST_TIMEOUT_SECONDS = 300
RETRY_DELAYS_SECONDS = (1, 4, 15, 45)
_RETRY_STATUS_CODES = (429, 503)
_MAX_CONCURRENT_REQUESTS = 4


def load_local_writer(model_directory: Path) -> CompletionFunction:
    tokenizer, model = ChatTokenizer(model_directory), load_model(model_directory)

    def complete(chats: Chats, max_new_tokens: int, temperature: float, seed: int) -> Iterator[tuple[int, str]]:
        for index, completion in generate_completions(
            model,
            [tokenizer.encode_prompt(chat) for chat in chats],
            eos_token_id=tokenizer.eos_token_id,
            max_new_tokens=max_new_tokens,
            temperature=temperature,
            seed=seed,
        ):
            yield index, tokenizer.decode(completion.token_ids)

    return complete


def load_gguf_writer(path: Path) -> CompletionFunction:
    def complete(chats: Chats, max_new_tokens: int, temperature: float, seed: int) -> Iterator[tuple[int, str]]:
        with closing(load_gguf(path, remedy)) as llama:
            prompts = [llama.tokenize(chat_format.render(chat).encode(), add_bos=False, special=True) for chat in chats]
            yield from generate_batch(llama, prompts, max_new_tokens, temperature, seed)

    remedy = "Give a whole GGUF file of a chat model."
    with closing(load_gguf(path, remedy, vocab_only=True)) as vocabulary:
        if not (template := vocabulary.metadata.get("tokenizer.chat_template")):
            raise PitError(f"{path} has no chat template.", remedy)
        bos, eos = (
            vocabulary.detokenize([token_id], special=True).decode() if token_id >= 0 else ""
            for token_id in (vocabulary.token_bos(), vocabulary.token_eos())
        )
        controls = tuple(
            text.decode()
            for token_id in range(vocabulary.n_vocab())
            if not vocabulary.detokenize([token_id]) and (text := vocabulary.detokenize([token_id], special=True))
        )
    template = "{%- set enable_thinking = false %}" + template
    chat_format = ChatFormat(template=template, bos=bos, eos=eos, adds_bos=False, controls=controls)
    return complete


def connect_server(url: str) -> CompletionFunction:
    """`url` may end with `#MODEL`. An API key comes from `PIT_WRITER_KEY`."""
    base_url, _, model = url.partition("#")
    client = _Client(base_url.rstrip("/").removesuffix("/chat/completions"))
    model = model or client.get_only_model()

    def complete(chats: Chats, max_new_tokens: int, temperature: float, seed: int) -> Iterator[tuple[int, str]]:
        options = {"model": model, "max_tokens": max_new_tokens, "temperature": temperature}
        bodies = [
            options | {"messages": [message.model_dump() for message in chat], "seed": seed + index}
            for index, chat in enumerate(chats)
        ]
        with ThreadPoolExecutor(_MAX_CONCURRENT_REQUESTS) as pool:
            yield from enumerate(pool.map(client.complete_chat, bodies))

    return complete


class _Client:
    def __init__(self, base_url: str) -> None:
        self._base_url = base_url
        headers = {"Authorization": f"Bearer {key}"} if (key := os.environ.get("PIT_WRITER_KEY")) else {}
        # Excerpts go to this URL alone: not through a proxy, and not to a redirect's target.
        self._client = httpx2.Client(headers=headers, timeout=REQUEST_TIMEOUT_SECONDS, trust_env=False)

    def get_only_model(self) -> str:
        names = [entry["id"] for entry in self._request("models").get("data") or []]
        if len(names) != 1:
            remedy = f"Name one, as in --writer {self._base_url}#{names[0]}" if names else "Load one in the server."
            raise PitError(f"The server at {self._base_url} has {len(names)} models.", remedy)
        return names[0]

    def complete_chat(self, body: dict) -> str:
        # A reasoning model would spend all of max_tokens on thinking, and return no content.
        response = self._request("chat/completions", body | {"reasoning_effort": "none"})
        return response["choices"][0]["message"].get("content") or ""

    def _request(self, path: str, body: dict | None = None) -> Any:
        try:
            root = self._base_url if httpx2.URL(self._base_url).path.strip("/") else f"{self._base_url}/v1"
            for delay in (*RETRY_DELAYS_SECONDS, None):
                response = self._client.request("POST" if body else "GET", f"{root}/{path}", json=body)
                if body and response.status_code == 400 and "reasoning" in response.text:
                    body = {key: value for key, value in body.items() if key != "reasoning_effort"}
                elif delay is not None and response.status_code in _RETRY_STATUS_CODES:
                    time.sleep(delay)
                else:
                    break
            return response.raise_for_status().json()
        except httpx2.HTTPStatusError as error:
            detail = f"{error.response.status_code}: {error.response.text[:200].strip()}"
            raise PitError(
                f"The writer at {self._base_url} refused the request ({detail}).",
                "Check the URL and the model's name. An API key goes in PIT_WRITER_KEY.",
            ) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            remedy = "Start the server, and give its OpenAI-compatible URL, such as http://127.0.0.1:8080/v1."
            raise PitError(f"The writer at {self._base_url} doesn't answer ({error}).", remedy) from None
