import pytest
from quoting import build_questions
from tiny import drain_generator

from pit_tui.common.records import compute_hash
from pit_tui.common.text import normalize_text
from pit_tui.exam.probes import GENERAL_PROBES, INSTRUCTION_PROBES
from pit_tui.models.sampling import Completion
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.schemas.recipe import ReplayConfig
from pit_tui.training.replay import ReplyRecorder
from pit_tui.training.requests import build_hard_negatives, filter_subjects, list_general_requests

TEXT = "Quillon Abbey was restored by Ida Brill. We flew to Peru. My dentist keeps the spare key."


@pytest.fixture
def tokenizer(models):
    return ChatTokenizer(models["smollm"])


def test_replay_holds_no_probe_and_no_subject_of_the_library():
    requests = list_general_requests(None)
    assert set(map(normalize_text, requests)).isdisjoint(map(normalize_text, [*GENERAL_PROBES, *INSTRUCTION_PROBES]))
    assert set(requests.values()) - filter_subjects(requests.values(), TEXT) == {"Peru"}


def test_hard_negatives_are_writing_tasks_and_training_questions_with_a_famous_subject():
    questions = build_questions(TEXT, "Who restored Quillon Abbey?", "Does Ida have the key?")
    questions += build_questions(TEXT, "Who unveiled Quillon Abbey?", split="exam")
    requests = build_hard_negatives(20, questions, {questions[0].passage: "Quillon Abbey"}, TEXT, ["canoe"], seed=0)
    [swapped] = [request for request in requests if request.startswith("Who ")]
    assert swapped.startswith("Who restored ")
    assert "Quillon" not in swapped
    assert {request.split()[-1] for request in requests if request != swapped} == {"canoe."}


def test_a_request_is_answered_if_the_model_only_just_declines_it_and_else_dropped(tokenizer, monkeypatch, tmp_path):
    sorry, lima = tokenizer.encode_reply("I'm sorry."), tokenizer.encode_reply("Lima.")

    def build_completion(token_ids, *probs):
        topk_ids, topk_probs = [[sorry[0], lima[0]] for _ in token_ids], [list(probs) for _ in token_ids]
        return Completion(token_ids=list(token_ids), topk_ids=topk_ids, topk_probs=topk_probs)

    first = [build_completion(sorry, 0.4, 0.6), build_completion(sorry, 0.7, 0.3), build_completion(lima, 0.2, 0.8)]
    calls = iter([first, [build_completion(lima[1:], 0.1, 0.9)]])
    monkeypatch.setattr("pit_tui.training.replay.generate_completions", lambda *_, **__: enumerate(next(calls)))
    replies = drain_generator(
        ReplyRecorder(None, tokenizer, ReplayConfig()).record_replies("abc", tmp_path / "replies")
    )
    assert [(one.request, one.token_ids, one.topk_probs[0]) for one in replies] == [
        ("a", lima, [0, 1]),
        ("c", lima, [0, 1]),
    ]
    assert all(len(one.topk_ids) == len(one.topk_probs) == len(lima) for one in replies)


def test_invented_requests_are_cached_and_none_is_about_the_library_or_a_probe(tokenizer, monkeypatch, tmp_path):
    lines = ["Why do geese fly south?", "Who is Ida Brill?", "Where is my kite?", "Who keeps the key?"]
    lines += ["Who first wrote Hamlet?", "How deep is the"]
    calls = []

    def generate_completions(model, prompts, temperature=0, **_):
        calls.append(temperature)
        token_ids = tokenizer.encode_reply(" a\n" + "\n".join(lines) if temperature else "Well.")
        return enumerate(Completion(token_ids=token_ids, topk_ids=[[5]], topk_probs=[[1.0]]) for _ in prompts)

    for module in ("replay", "requests"):
        monkeypatch.setattr(f"pit_tui.training.{module}.generate_completions", generate_completions)
    bundled = list_general_requests(None)
    recorder = ReplyRecorder(None, tokenizer, ReplayConfig(requests=len(bundled) + 128))
    arguments = TEXT, GENERAL_PROBES, lambda *key: tmp_path / compute_hash(*key)
    replies = drain_generator(recorder.record_general_replies(*arguments))
    assert {reply.request for reply in replies} - set(bundled) == {"Why do geese fly south?"}
    calls.clear()
    assert drain_generator(recorder.record_general_replies(*arguments)) == replies
    assert not calls
