from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import pytest

from pit_tui.common.errors import PitError
from pit_tui.models import llama, llama_threads
from pit_tui.models.llama import MAX_HISTORY_TOKENS, load_gguf, select_history
from pit_tui.schemas.chat import Message


def test_a_long_chat_keeps_its_system_prompt_and_seldom_changes_its_start():
    chat, selections = [Message(role="system", content="Be brief.")], []
    for turn in range(200):
        chat.append(Message(role="user", content=f"Question {turn}?"))
        selections.append(selection := select_history(chat, len))
        assert selection[0] == chat[0]
        assert selection[1].role == "user"
        assert selection[-3:] == chat[-3:]
        assert sum(len(message.content) for message in selection[1:-1]) <= MAX_HISTORY_TOKENS
        chat.append(Message(role="assistant", content="a" * 60))
    restarts = [later for earlier, later in pairwise(selections) if later[: len(earlier)] != earlier]
    assert 0 < len(restarts) <= 12
    assert {len(selection) for selection in restarts} == {4}


@pytest.mark.parametrize("roles", [["assistant"], ["system"], ["assistant", "user"], ["user", "user", "user"]])
def test_any_order_of_roles_keeps_the_last_message(roles):
    chat = [Message(role=role, content=str(index) * 2000) for index, role in enumerate(roles)]
    assert select_history(chat, len) == chat[-1:]


@pytest.mark.parametrize(
    ("cpu_count", "foreign_load", "expected"), [(2, 0, 2), (2, 0.2, 2), (2, 0.6, 1), (2, 2, 1), (8, 1, 4), (8, 5, 3)]
)
def test_threads_take_only_the_cores_that_other_processes_leave_idle(monkeypatch, cpu_count, foreign_load, expected):
    def read_cpu_times(percpu):
        return [SimpleNamespace(user=clock.now * (foreign_load + 1) / cpu_count, system=0)] * cpu_count

    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, process_time=lambda: clock.now)
    monkeypatch.setattr(llama_threads, "time", clock)
    monkeypatch.setattr(llama_threads, "psutil", SimpleNamespace(cpu_times=read_cpu_times, cpu_count=lambda logical: 4))
    monkeypatch.setattr(llama_threads, "_get_allowed_cpus", lambda: set(range(cpu_count)))
    controller = llama_threads.ThreadController()
    assert controller.get_thread_count() == min(4, cpu_count)
    clock.now = 1
    assert controller.get_thread_count() == expected


@pytest.mark.parametrize(("device", "expected"), [("auto", [-1, 0]), ("cpu", [0])])
def test_a_model_that_fails_on_the_gpu_is_tried_on_the_cpu(monkeypatch, tmp_path, device, expected):
    def fail_to_load(path, n_gpu_layers, **_):
        attempts.append(n_gpu_layers)
        raise ValueError

    attempts = []
    monkeypatch.setenv("PIT_DEVICE", device)
    monkeypatch.setattr(llama, "supports_gpu_offload", lambda: True)
    monkeypatch.setattr("llama_cpp.Llama", fail_to_load)
    with pytest.raises(PitError, match="There is no file"):
        load_gguf(tmp_path / "a.gguf")
    assert attempts == expected


@pytest.mark.parametrize(("features", "expected"), [(b"AVX2 = 1 | ", True), (b"AVX2 = 1 | AMX_INT8 = 1 | ", False)])
def test_a_build_for_amx_loads_weights_without_extra_buffer_types(monkeypatch, trained_directory, features, expected):
    bindings = llama.llama_cpp.llama_cpp
    monkeypatch.setattr(bindings, "llama_model_default_params", llama.llama_cpp.llama_model_default_params)
    monkeypatch.setattr(llama.llama_cpp, "llama_print_system_info", lambda: features)
    with closing(llama.GGUFModel(next(trained_directory.glob("runs/1/*.gguf")))) as model:
        assert model.llama.model_params.use_extra_bufts == expected
        assert "".join(model.generate_reply([Message(role="user", content="Who has the spare key?")], 4))
