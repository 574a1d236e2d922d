import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import datetime
from types import SimpleNamespace

import httpx2
import openai
import pytest
import uvicorn
from sample_library import RENT, create_library

from pit_tui.cli.serve import build_access_policy, open_listener
from pit_tui.common.errors import PitError
from pit_tui.exam.attribution import check_reply
from pit_tui.pipeline import serve, serve_queue
from pit_tui.pipeline.search import load_index
from pit_tui.pipeline.serve_access import AccessPolicy
from pit_tui.schemas.events import JobEnded, ReplyChunk, ReplyCompleted

MESSAGES = [{"role": "user", "content": "How much is the rent?"}]
TIMEOUT_SECONDS = 20


class FakeWorker:
    """Quotes the rent. The question "wait" streams until it is stopped, and "crash" kills the worker mid-reply."""

    def __init__(self, workspace, requests):
        self.workspace, self.requests = workspace, requests
        self.is_alive, self.stopped = True, threading.Event()

    def run(self, request):
        self.requests.append(request)
        self.stopped.clear()
        question = request.messages[-1].content
        if question == "overflow":
            yield JobEnded(outcome="failed", cause="That message is too long for the model.")
            return
        for word in RENT.split(" "):
            yield ReplyChunk(text=f"{word} ")
        while question == "wait" and not self.stopped.wait(0.01):
            yield ReplyChunk(text=".")
        if question == "crash":
            self.is_alive = False
            yield JobEnded(outcome="failed", cause="The worker was killed.", resumable=True)
            return
        attribution = check_reply(load_index(self.workspace), question, RENT)
        yield ReplyCompleted(reply=RENT, attribution=attribution, run=1, prompt_token_count=7, completion_token_count=5)
        yield JobEnded(outcome="done")

    def stop(self):
        self.stopped.set()

    close = stop


@pytest.fixture
def start_server(tmp_path, monkeypatch):
    workspace = create_library(tmp_path)
    run = SimpleNamespace(config=SimpleNamespace(began=datetime(2030, 1, 1)))
    monkeypatch.setattr(serve, "get_current_run", lambda _: run)

    @contextmanager
    def start(**policy):
        requests = []
        queue = serve_queue.ReplyQueue(lambda: FakeWorker(workspace, requests))
        app = serve.create_app(workspace, queue, AccessPolicy(**policy))
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=1))
        with open_listener("127.0.0.1", 0) as listener, closing(queue):
            url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                with httpx2.Client(base_url=url, trust_env=False, timeout=TIMEOUT_SECONDS) as http:
                    client = openai.OpenAI(base_url=url, api_key="secret", max_retries=0, http_client=http)
                    yield SimpleNamespace(client=client, http=http, requests=requests)
            finally:
                server.should_exit = True
                thread.join()

    return start


@pytest.fixture
def server(start_server):
    with start_server() as started:
        yield started


def create_completion(server, question="How much is the rent?", **options):
    options.setdefault("messages", [{"role": "user", "content": question}])
    return server.client.chat.completions.create(model="pit", **options)


def test_completion_has_the_reply_the_usage_and_the_sources(server):
    completion = create_completion(server, temperature=0.7)
    assert (completion.choices[0].message.content, completion.choices[0].finish_reason) == (RENT, "stop")
    assert (completion.usage.total_tokens, completion.system_fingerprint) == (12, "run-1")
    assert (completion.support, completion.sources[0]["file"]) == ("quoted", "lease.md")
    assert [model.id for model in server.client.models.list()] == [server.client.models.retrieve("pit").id] == ["pit"]


def test_stream_ends_with_the_sources_and_the_usage(server):
    *chunks, last, usage = create_completion(server, stream=True, stream_options={"include_usage": True})
    assert chunks[0].choices[0].delta.role == "assistant"
    assert "".join(chunk.choices[0].delta.content for chunk in chunks).strip() == RENT
    assert (last.choices[0].finish_reason, last.sources[0]["location"]) == ("stop", "line 5")
    assert (usage.choices, usage.usage.completion_tokens) == ([], 5)


def test_request_options_reach_the_worker(server):
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    messages = [{"role": "developer", "content": "Be brief."}, {"role": "user", "content": parts}]
    create_completion(server, messages=messages, max_tokens=9, stop="\n")
    [request] = server.requests
    assert [(item.role, item.content) for item in request.messages] == [("system", "Be brief."), ("user", "a\nb")]
    assert (request.max_new_tokens, request.stop_sequences, request.open_book) == (9, ("\n",), False)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "assistant", "content": "Hello"}]}, "last message"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}]}, "'text'"),
        ({"n": 2}, "n: "),
        ({"max_tokens": 0}, "max_tokens"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"question": "overflow"}, "too long"),
        ({"question": "overflow", "stream": True}, "too long"),
    ],
)
def test_invalid_request_names_the_cause(server, options, expected):
    with pytest.raises(openai.BadRequestError, match=expected):
        create_completion(server, **options)


def test_malformed_and_oversized_bodies_never_reach_the_worker(server):
    oversized = b" " * (serve.MAX_REQUEST_BYTES + 1)
    bodies = [b"{", b"\xff", oversized, iter([oversized])]
    assert [server.http.post("/chat/completions", content=body).status_code for body in bodies] == [400, 400, 413, 413]
    assert "Not Found" in server.http.get("/embeddings").json()["error"]["message"]
    assert not server.requests


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "localhost:8765"}, 200),
        ({"Host": "[::1]:8765"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_web_pages_and_foreign_host_names_are_refused(server, headers, expected_status):
    response = server.http.post("/chat/completions", json={"messages": MESSAGES}, headers=headers)
    assert response.status_code == server.http.get("/models", headers=headers).status_code == expected_status
    assert len(server.requests) == (expected_status == 200)


def test_key_is_required_but_not_for_the_preflight_of_an_allowed_origin(start_server):
    origin = {"Origin": "http://localhost:3000"}
    with start_server(api_key="secret", allowed_origins=tuple(origin.values()), loopback_only=False) as server:
        assert create_completion(server, extra_headers={"Host": "desk.example", **origin}).support == "quoted"
        assert server.http.get("/models").status_code == 401
        assert server.http.get("/models", headers={"Authorization": "Bearer secre"}).status_code == 401
        preflight = server.http.options("/models", headers={"Access-Control-Request-Method": "GET", **origin})
        assert preflight.headers["access-control-allow-origin"] == origin["Origin"]


def test_concurrent_requests_are_all_answered(server):
    with ThreadPoolExecutor(6) as executor:
        completions = list(executor.map(lambda _: create_completion(server), range(6)))
    assert [completion.choices[0].message.content for completion in completions] == [RENT] * 6


def test_disconnecting_stops_the_reply_and_frees_the_queue(server):
    create_completion(server, "wait", stream=True).close()
    with pytest.raises(openai.APITimeoutError):
        create_completion(server, "wait", timeout=0.3)
    assert create_completion(server).support == "quoted"


def test_full_queue_is_refused(start_server, monkeypatch):
    monkeypatch.setattr(serve_queue, "MAX_PENDING_REQUESTS", 1)
    with start_server() as server, create_completion(server, "wait", stream=True), pytest.raises(openai.RateLimitError):
        create_completion(server)


def test_crashed_worker_is_reported_and_replaced(server):
    with pytest.raises(openai.InternalServerError, match="killed"):
        create_completion(server, "crash")
    with pytest.raises(openai.APIError, match="killed"):
        list(create_completion(server, "crash", stream=True))
    assert create_completion(server).support == "quoted"


def test_only_loopback_is_allowed_without_a_key():
    for host in ("0.0.0.0", "::", "", "desk.example"):
        with pytest.raises(PitError, match="needs a key"):
            build_access_policy(host, " ", [])
    assert build_access_policy("localhost", None, []) == AccessPolicy()
    assert not build_access_policy("0.0.0.0", "secret", []).loopback_only


def test_port_in_use_is_a_clear_error():
    with open_listener("127.0.0.1", 0) as listener, pytest.raises(PitError, match="already in use"):
        open_listener("127.0.0.1", listener.getsockname()[1])
