"""`ask`, `quiz --interactive` and `serve` as processes, on a stored run that replies with bare spans."""

import re
import shutil
import signal
import subprocess
import sys

import httpx2
import openai
import pytest
from tiny import run_cli, run_cli_json

QUESTION = "What is the code for the shed?"


@pytest.fixture(autouse=True)
def workspace_directory(request, tmp_path):
    return shutil.copytree(request.config.rootpath / "tests/workspaces/format-5", tmp_path / "workspace")


def test_ask_prints_the_check_on_stderr_or_in_json():
    result = run_cli("ask", QUESTION)
    assert (result.stdout, "Quoted from shed.md, line 3" in result.stderr) == ("4417\n", True)
    result = run_cli_json("ask", QUESTION)
    [source] = result["sources"]
    assert (result["reply"], result["support"]) == ("4417", "quoted")
    assert (source["file"], source["location"], "4417" in source["text"]) == ("shed.md", "line 3", True)


def test_interactive_quiz_shows_the_model_beside_the_source_and_saves_progress(workspace_directory):
    result = run_cli("quiz", "--interactive", input="a guess\nmaybe\ny\n\n")
    assert re.search(r"The model +The source", result.stdout), result.stderr
    assert "You got 1 of 2 right. Learned: 1 of 2" in result.stdout
    assert len((workspace_directory / "practice.jsonl").read_text().splitlines()) == 2


def test_server_answers_the_openai_client_and_stops_on_interrupt():
    command = [sys.executable, "-m", "pit_tui", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            url = next(match[0] for line in process.stderr if (match := re.search(r"http://127.0.0.1:\d+/v1", line)))
            with openai.OpenAI(base_url=url, api_key="unused", http_client=httpx2.Client(trust_env=False)) as client:

                def create_completion(question=QUESTION, **options):
                    messages = [{"role": "user", "content": question}]
                    return client.chat.completions.create(model="pit", messages=messages, **options)

                chunks = list(create_completion(stream=True))
                assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "4417"
                assert chunks[-1].sources[0]["file"] == "shed.md"
                completions = [create_completion(max_tokens=1), create_completion(stop="1")]
                assert [completion.choices[0].finish_reason for completion in completions] == ["length", "stop"]
                assert (completions[0].usage.completion_tokens, completions[1].choices[0].message.content) == (1, "44")
                with pytest.raises(openai.BadRequestError, match="too long"):
                    create_completion("word " * 9000)
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (0, "")
        finally:
            process.kill()
