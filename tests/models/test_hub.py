import hashlib
import json
import random
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants
from tiny import drain_generator

from pit_tui.common.errors import PitError
from pit_tui.models.hub import download_model, find_cached_model

COMMIT = "a" * 40
WEIGHTS = random.Random(0).randbytes(4 * 10**6)
FILES = {"config.json": b"{}", "tokenizer.json": b"{ }", "model.safetensors": WEIGHTS}


class MockHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.server.error:
            return self.send_body(b"{}", *self.server.error)
        if "/tree/" in self.path:
            tree = [{"type": "file", "path": name, "size": len(data), "oid": "0"} for name, data in FILES.items()]
            return self.send_body(json.dumps(tree).encode())
        if self.path.startswith("/api/"):
            return self.send_body(json.dumps({"id": "maker/model", "sha": COMMIT}).encode())
        data = FILES[self.path.rpartition("/")[2]]
        headers = {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(data).hexdigest()}"'}
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        if data is WEIGHTS and self.command == "GET":
            self.server.offsets.append(start)
        if start:
            headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
        return self.send_body(data[start:], 206 if start else 200, headers)

    do_HEAD = do_GET

    def send_body(self, body, status=200, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):
                self.wfile.write(body[: 2 * 10**6])
                if len(body) > 2 * 10**6:
                    self.server.resume_event.wait(30)
                    self.wfile.write(body[2 * 10**6 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHubHandler) as server:
        server.error, server.offsets, server.resume_event = None, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 10**5)
        yield server
        server.resume_event.set()
        server.shutdown()


def test_a_stopped_download_resumes_and_leaves_no_partial_file(hub, tmp_path):
    download = download_model("maker/model")
    next(event for event in download if event.done >= 1)
    download.close()
    hub.resume_event.set()
    assert find_cached_model("maker/model") is None
    assert not list(tmp_path.rglob("*.incomplete"))

    directory = drain_generator(download_model("maker/model"))
    assert (directory / "model.safetensors").read_bytes() == WEIGHTS
    assert hub.offsets[0] == 0
    assert 9 * 10**5 <= hub.offsets[1] < len(WEIGHTS)
    assert len(hub.offsets) == 2
    assert not list(tmp_path.rglob("*.part"))
    assert find_cached_model("maker/model") == directory


def test_a_corrupted_partial_file_is_never_used(hub, tmp_path):
    hub.resume_event.set()
    (blobs := tmp_path / "models--maker--model" / "blobs").mkdir(parents=True)
    for suffix in (".part", ".1234abcd.incomplete"):
        (blobs / (hashlib.sha256(WEIGHTS).hexdigest() + suffix)).write_bytes(b"other bytes")
    with pytest.raises(PitError, match="was corrupted"):
        drain_generator(download_model("maker/model"))
    assert (drain_generator(download_model("maker/model")) / "model.safetensors").read_bytes() == WEIGHTS
    assert not list(blobs.glob("*.*"))


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [
        (401, {"X-Error-Message": "Invalid credentials in Authorization header"}, "rejected your access token"),
        (401, {"X-Error-Code": "RepoNotFound"}, "No model 'maker/model' was found"),
        (403, {"X-Error-Code": "GatedRepo"}, "is gated"),
        (403, {}, "was denied"),
        (404, {}, "No model"),
        (429, {}, "limiting your requests"),
        (500, {}, "HTTP 500"),
    ],
)
def test_each_http_error_has_its_own_message(hub, monkeypatch, status, headers, expected):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.error = status, headers
    with pytest.raises(PitError, match=expected):
        drain_generator(download_model("maker/model"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("qwen3:4b", "an Ollama model.*`--model Qwen/Qwen3-4B`"),
        ("llama3.2", "an Ollama model.*meta-llama/Llama-3.2-3B-Instruct"),
        ("smollm2:360m-instruct-q8_0", "HuggingFaceTB/SmolLM2-360M-Instruct"),
        ("my-model:latest", "an Ollama model.*that it was made from"),
        ("hf.co/maker/Model-GGUF:Q4_K_M", "a GGUF repository"),
        ("maker/Model-GGUF", "a GGUF repository"),
        ("model.Q4_K_M.gguf", "a GGUF file.*safetensors"),
    ],
)
def test_a_gguf_or_ollama_name_is_explained_without_a_download(hub, name, expected):
    with pytest.raises(PitError, match=expected):
        drain_generator(download_model(name))
