import pytest
from workspace_helpers import BINS, SHED, write_file

from pit_tui.workspace.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def notes(tmp_path):
    write_file(tmp_path / "notes/shed.md", SHED)
    write_file(tmp_path / "notes/bins.md", BINS)
    return tmp_path / "notes"
