import os
import shutil

import pytest
from hypothesis import settings
from tiny import FAMILIES, make_model, make_workspace, run_cli

from pit_tui.pipeline import chat
from pit_tui.worker.environment import configure_model_libraries

if "PYTEST_XDIST_WORKER" in os.environ:  # threads that spin on a shared core are many times slower than one
    os.environ["OMP_NUM_THREADS"] = "1"
configure_model_libraries()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.get_closest_marker("end_to_end"))  # the longest test starts first


def pytest_sessionfinish():
    chat._load_models([])  # closes the cached models; llama.cpp can't free them during interpreter shutdown


@pytest.fixture(autouse=True)
def _isolate_user_data(monkeypatch, tmp_path):
    monkeypatch.setenv("PIT_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return {family: make_model(tmp_path_factory.mktemp(family), family) for family in FAMILIES}


@pytest.fixture(params=list(FAMILIES))
def family(request, models):
    """The directory of a tiny random model, for each family in turn."""
    return models[request.param]


@pytest.fixture(scope="session")
def _trained_template(tmp_path_factory, models):
    workspace = make_workspace(tmp_path_factory.mktemp("trained"), models["smollm"])
    result = run_cli("learn", "--workspace", workspace.directory)
    assert result.returncode == 0, result.stderr
    return workspace.directory


@pytest.fixture
def trained_directory(_trained_template, tmp_path):
    """The default workspace's directory, with one finished run of a tiny model."""
    return shutil.copytree(_trained_template, tmp_path / "workspace")
