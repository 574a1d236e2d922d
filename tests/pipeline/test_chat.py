import pytest
from sample_library import RENT, add_files, create_library, script_models

from pit_tui.common.errors import PitError
from pit_tui.pipeline.chat import run_reply, truncate_stream
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.events import ReplyChunk, ReplyCompleted
from pit_tui.schemas.requests import ReplyRequest
from pit_tui.workspace.workspace import Workspace

QUESTION = "How much is the rent?"


@pytest.fixture
def workspace(tmp_path):
    return create_library(tmp_path)


@pytest.fixture
def state(monkeypatch, tmp_path):
    return script_models(monkeypatch, tmp_path, RENT)


def request_events(workspace, question=QUESTION, **options):
    request = ReplyRequest(workspace=workspace.directory, messages=build_user_messages(question), **options)
    return list(run_reply(workspace, request))


def test_closed_book_prompt_has_no_document_text(workspace, state):
    *chunks, result = request_events(workspace)
    assert state.calls == [("run1", [QUESTION])]
    assert "".join(chunk.text for chunk in chunks) == result.reply == RENT
    assert (result.attribution.verdict, result.run) == ("quoted", 1)


def test_comparison_follows_the_check(workspace, state):
    events = request_events(workspace, compare=True)
    position = [type(event) for event in events].index(ReplyCompleted)
    assert events[position + 1 :] == [ReplyChunk(text=character, untrained=True) for character in RENT]


def test_new_run_replaces_the_loaded_model(workspace, state):
    request_events(workspace)
    request_events(workspace)
    state.run = 2
    assert request_events(workspace)[-1].run == 2
    assert ([name for name, _ in state.calls], state.closed) == (["run1", "run1", "run2"], ["run1"])


def test_open_book_reads_a_document_that_was_just_added(workspace, state, tmp_path):
    request_events(workspace)
    add_files(workspace, tmp_path / "documents", {"bike.md": "# Bike\n\nThe bicycle lock opens with 8812.\n"})
    result = request_events(workspace, "What opens the bicycle lock?", open_book=True)[-1]
    assert (result.run, result.attribution.is_open_book) == (None, True)
    name, [prompt] = state.calls[-1]
    assert (name, "8812" in prompt, "£950" in prompt) == ("base", True, False)


def test_open_book_without_documents_is_a_clear_error(tmp_path, state):
    with pytest.raises(PitError, match="no documents"):
        request_events(Workspace(tmp_path / "empty"), open_book=True)


@pytest.mark.parametrize(
    ("stop_sequences", "expected"),
    [((), "one two END three"), (("END", "two"), "one "), (("END",), "one two "), (("", "ENDS"), "one two END three")],
)
def test_stream_is_truncated_at_the_first_stop_sequence(stop_sequences, expected):
    assert "".join(truncate_stream(["one ", "two E", "N", "D three"], stop_sequences)) == expected
