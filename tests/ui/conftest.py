import gc

import pytest
from ui_harness import FakeWorker, add_finished_run, create_library


@pytest.fixture(autouse=True)
def _unfreeze_objects():
    """The app calls `gc.freeze`, which would keep every test's objects alive."""
    yield
    gc.unfreeze()


@pytest.fixture
def worker(monkeypatch):
    fake_worker = FakeWorker()
    for module in ("pit_tui.ui.app", "pit_tui.ui.panes.train"):
        monkeypatch.setattr(f"{module}.Worker", lambda: fake_worker)
    return fake_worker


@pytest.fixture
def library(tmp_path, worker):
    """A workspace with documents but no run, and its questions."""
    return create_library(tmp_path)


@pytest.fixture
def trained_workspace(library):
    add_finished_run(*library)
    return library[0]
