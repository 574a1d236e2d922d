from types import SimpleNamespace

import pytest

from pit_tui.pipeline import watch
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.workspace import Workspace


class FakeClock:
    """Replaces the `time` module. `actions` maps a time in seconds to a function that runs then."""

    def __init__(self):
        self.now, self.actions = 0, {}

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        self.actions.get(self.now, lambda: None)()
        if self.now > 200:
            raise TimeoutError


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    (note := tmp_path / "notes" / "bins.md").parent.mkdir()
    note.write_text("The bins go out on Monday.")
    with (workspace := Workspace(tmp_path / "workspace")).lock():
        add_paths(workspace, [note.parent])
    monkeypatch.setattr(watch, "time", clock := FakeClock())
    next(triggers := watch.watch_documents(workspace, debounce_seconds=30))
    return SimpleNamespace(note=note, clock=clock, triggers=triggers)


def test_an_update_waits_until_edits_have_stopped(watcher):
    watcher.clock.actions = {
        10: lambda: watcher.note.write_text("The bins go out on Tuesday."),
        30: lambda: watcher.note.write_text("The bins go out on Wednesday."),
    }
    next(watcher.triggers)
    assert watcher.clock.now == 60


def test_an_edit_during_a_job_triggers_exactly_one_update(watcher):
    watcher.note.write_text("The bins go out on Tuesday.")
    next(watcher.triggers)
    assert watcher.clock.now == 30
    with pytest.raises(TimeoutError):
        next(watcher.triggers)


def test_a_new_file_triggers_an_update(watcher):
    watcher.note.with_name("gate.md").write_text("The code for the gate is 9021.")
    next(watcher.triggers)
    assert watcher.clock.now == 30


def test_an_unreadable_file_type_triggers_nothing(watcher):
    watcher.note.with_name(".bins.md.swp").write_text("An editor's swap file.")
    with pytest.raises(TimeoutError):
        next(watcher.triggers)
