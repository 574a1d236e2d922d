import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tiny import NOTE, drain_generator, run_job

from pit_tui.common.errors import PitError
from pit_tui.models.catalog import CHAT_WRITER, SEQ2SEQ_WRITER
from pit_tui.models.hardware import Hardware
from pit_tui.pipeline.drafts import choose_writer
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.questions.languages import is_english
from pit_tui.questions.prompts import parse_writer_reply
from pit_tui.questions.writers import load_writer
from pit_tui.schemas.question import Excerpt
from pit_tui.schemas.settings import Settings
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace

GERMAN = "Die Miete für den Schuppen wird immer am ersten Montag bezahlt, und zwar nicht bar."


def build_excerpt(text):
    return Excerpt(label="Note", text=text, passage="", location="", sentences=(text,))


class ChatHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_json({"data": [{"id": name} for name in self.server.models]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.add((self.path, request["model"], request["reasoning_effort"]))
        reply = "Olga" if "Question: " in request["messages"][-1]["content"] else self.server.reply
        status = self.server.statuses.pop() if self.server.statuses else 200
        self.send_json({"choices": [{"message": {"content": reply}}]}, status)

    def send_json(self, body, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), ChatHandler) as server:
        server.models, server.requests, server.url = ["one"], set(), f"http://127.0.0.1:{server.server_port}"
        server.reply, server.statuses = "1. Who looks after the key?", []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def write_with_server(server, tmp_path, **options):
    (tmp_path / "shed.md").write_text(NOTE)
    workspace = Workspace(tmp_path / "workspace")
    run_job(workspace, "questions", paths=[tmp_path / "shed.md"], writer=server.url, **options)
    assert workspace.settings.writer == server.url
    return [(one.text, one.answer) for one in read_current_questions(workspace) if one.is_natural]


def test_a_server_writes_questions_whose_answer_is_the_quotation(server, tmp_path, monkeypatch):
    monkeypatch.setattr("pit_tui.questions.completions.RETRY_DELAYS_SECONDS", (0, 0))
    server.statuses = [429, 503]
    assert write_with_server(server, tmp_path) == [
        ("Who looks after the key?", "Shed: The code for the shed is 4417. Olga has the spare key.")
    ]
    assert server.requests == {("/v1/chat/completions", "one", "none")}


def test_a_paper_recipe_gets_short_answers(server, tmp_path):
    assert write_with_server(server, tmp_path, recipe="paper/pit") == [("Who looks after the key?", "Olga")]


def test_empty_replies_are_an_error_and_are_not_cached(server, tmp_path):
    reply, server.reply = server.reply, ""
    with pytest.raises(PitError, match="only empty replies"):
        write_with_server(server, tmp_path)
    server.reply = reply
    assert len(write_with_server(server, tmp_path)) == 1


def test_an_export_replaces_only_an_unchanged_export(server, tmp_path):
    path = tmp_path / "questions.csv"
    for _ in range(2):
        write_with_server(server, tmp_path, output_path=path)
    path.write_text(corrected := path.read_text().replace("Olga", "Ida"))
    with pytest.raises(PitError):
        write_with_server(server, tmp_path, output_path=path)
    assert path.read_text() == corrected


def test_of_several_served_models_one_must_be_named(server):
    server.models = ["one", "two"]
    with pytest.raises(PitError, match="has 2 models"):
        drain_generator(load_writer(server.url))
    drain_generator(load_writer(f"{server.url}/v1/#two")).extract_answers([(build_excerpt("A text."), "What?")])
    assert server.requests == {("/v1/chat/completions", "two", "none")}


def test_a_gguf_file_writes_what_its_model_replies(trained_directory):
    writer = drain_generator(load_writer(str(get_current_run(Workspace(trained_directory)).active_gguf_path)))
    assert all(writer.extract_answers([(build_excerpt("Olga has it."), "Who has the key?")] * 2))


def test_a_model_directory_gives_a_draft_for_each_excerpt(models):
    writer = drain_generator(load_writer(str(models["qwen3"])))
    assert sorted(dict(writer.write_drafts([build_excerpt("Olga has it."), build_excerpt("It is 9.")], 1, 0))) == [0, 1]


def test_statements_and_a_truncated_line_are_no_questions():
    reply = "Words: hut, lock\n- Who has the key?\nHere are more:\nWhat is the"
    assert list(parse_writer_reply(reply, "synonym")) == [("keywords", "hut, lock"), ("synonym", "Who has the key?")]


def test_an_overview_has_topics_and_questions_in_any_language():
    reply = "Topic: the shed, our tools\nΤι εργαλεία έχουμε;\nWhich tools do"
    texts = [text for _, text in parse_writer_reply(reply, "overview")]
    assert texts == ["the shed", "our tools", "Τι εργαλεία έχουμε;"]


@pytest.mark.parametrize(
    ("recipe", "text", "memory", "expected"),
    [
        ("default", NOTE, 16e9, CHAT_WRITER),
        ("default", NOTE, 4e9, SEQ2SEQ_WRITER),
        ("quick", NOTE, 16e9, SEQ2SEQ_WRITER),
        ("quick", GERMAN, 16e9, CHAT_WRITER),
    ],
)
def test_the_default_writer_follows_recipe_language_and_memory(recipe, text, memory, expected, monkeypatch):
    monkeypatch.setattr("pit_tui.pipeline.drafts.detect_hardware", lambda: Hardware("cpu", "", int(memory), "float32"))
    assert choose_writer(Settings(model="any"), load_recipe(recipe), [build_excerpt(text)]) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Der Schlüssel für den Schuppen liegt bei Olga, und die Miete wird immer am ersten Montag bezahlt.", False),
        ("La clé de la cabane est chez Olga, et le loyer doit être payé avant le premier lundi du mois.", False),
        ("物置の鍵はオルガが持っています。家賃は毎月最初の月曜日に払います。", False),
        (
            "Noriko (Japanese: のりこ) keeps the key for the shed, and rent is paid to ida@example.com monthly.",
            True,
        ),
        ("Zoë Quill; Łukasz Wójcik; £40; 3 May", True),
    ],
)
def test_other_languages_are_told_from_english(text, expected):
    assert is_english(text) == expected


def test_the_small_writer_refuses_another_language(tmp_path):
    (note := tmp_path / "Miete.txt").write_text(GERMAN)
    with pytest.raises(PitError, match=r"not in English.*SmolLM3"):
        run_job(Workspace(tmp_path / "workspace"), "questions", paths=[note], writer=SEQ2SEQ_WRITER)
