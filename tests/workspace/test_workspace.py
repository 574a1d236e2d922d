import codecs

import pytest
from workspace_helpers import add, write_file

from pit_tui.common.errors import PitError
from pit_tui.workspace.libraries import get_library_name, list_libraries, open_workspace
from pit_tui.workspace.library import read_library
from pit_tui.workspace.user_questions import read_imported_questions
from pit_tui.workspace.workspace import Workspace


def test_a_read_only_workspace_is_named(workspace, monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)  # root may write anywhere
    with pytest.raises(PitError, match="is read-only"), workspace.lock():
        pass


def test_a_second_writer_is_refused(workspace, monkeypatch):
    monkeypatch.setattr("pit_tui.workspace.workspace.LOCK_TIMEOUT_SECONDS", 0)
    with workspace.lock(), pytest.raises(PitError, match="Another pit"), Workspace(workspace.directory).lock():
        pass


def test_a_damaged_line_and_a_newer_format_are_named(workspace, notes):
    add(workspace, notes)
    workspace.library_path.write_text(workspace.library_path.read_text() + "{oops\n")
    with pytest.raises(PitError, match=r"Line 3 of .*library\.jsonl"):
        read_library(workspace)
    workspace.settings_path.write_text('{"format": 99, "more": 1}')
    with pytest.raises(PitError, match="newer pit"):
        Workspace(workspace.directory)


def test_a_directory_that_holds_a_reserved_name_is_not_made_a_workspace(notes):
    write_file(notes / "drafts/letter.md", "Dear Olga")
    with pytest.raises(PitError, match="already has a 'drafts'"):
        Workspace(notes)


def test_imported_questions_are_read_after_an_editor_added_a_byte_order_mark(workspace, notes):
    add(workspace, notes)
    workspace.imported_path.write_bytes(codecs.BOM_UTF8 + b'{"text": "Who?", "answer": "Olga"}\r\n')
    assert [question.answer for question in read_imported_questions(workspace)] == ["Olga"]


def test_named_libraries_are_separate_and_listed_once_written(tmp_path, monkeypatch, notes):
    monkeypatch.setattr("pit_tui.workspace.workspace.user_data_path", lambda *_, **__: tmp_path / "data")
    work = open_workspace(tmp_path / "ignored", "Work")
    assert list_libraries() == ["default"]
    add(work, notes)
    assert list_libraries() == ["default", "Work"]
    assert [len(read_library(open_workspace(None, name))) for name in ("work", "default", None)] == [2, 0, 0]
    assert [get_library_name(other) for other in (work, Workspace(), Workspace(notes))] == ["Work", "default", None]


@pytest.mark.parametrize("name", ["", "../notes", "a/b", ".hidden", "x" * 300])
def test_a_library_name_is_no_path(name):
    with pytest.raises(PitError, match="not a valid library name"):
        open_workspace(None, name)
