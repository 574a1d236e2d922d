from types import SimpleNamespace

import pytest
from sample_library import RENT, create_library, script_models

from pit_tui.cli.chat import Chat
from pit_tui.common.errors import PitError
from pit_tui.pipeline.chat import run_reply
from pit_tui.workspace.edits import read_current_questions

QUESTION = "How much is the rent?"


@pytest.fixture
def workspace(tmp_path):
    return create_library(tmp_path)


@pytest.fixture
def run_chat(workspace, monkeypatch, tmp_path, capsys):
    """Return a function that types lines into a chat, and returns the model's conversations and stderr."""
    state = script_models(monkeypatch, tmp_path, "I don't know.")
    session = SimpleNamespace(
        run=lambda request, echo: list(run_reply(workspace, request)), worker=SimpleNamespace(is_alive=True)
    )

    def run(*lines, is_interactive=True):
        remaining = iter(lines)
        reader = SimpleNamespace(read_line=lambda _: next(remaining, None), is_interactive=is_interactive)
        Chat(session, workspace, reader, open_book=False).run_loop()
        return [messages for _, messages in state.calls], capsys.readouterr().err

    return run


def test_commands_never_reach_the_model(run_chat):
    conversations, output = run_chat("/help", "/source", "/nonsense", "/etc/hosts is where?", "/quit", "unread")
    assert conversations == [["/etc/hosts is where?"]]
    assert all(text in output for text in ("/clear", "no reply yet", "no command /nonsense"))


def test_clear_forgets_the_conversation(run_chat):
    conversations, _ = run_chat("one", "two", "/clear", "three")
    assert conversations == [["one"], ["one", "I don't know.", "two"], ["three"]]


def test_learn_queues_the_missed_question_with_its_excerpt(run_chat, workspace):
    _, output = run_chat(QUESTION, "/source", "/learn 9", "/learn")
    assert all(text in output for text in ("Best match: lease.md, line 5", "1. lease.md, line 5", "no excerpt 9"))
    assert [(question.text, question.answer) for question in read_current_questions(workspace)] == [(QUESTION, RENT)]


def test_error_ends_a_piped_chat(run_chat):
    with pytest.raises(PitError, match="no reply yet"):
        run_chat("/learn", is_interactive=False)
