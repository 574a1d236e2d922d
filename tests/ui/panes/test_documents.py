from textual import events
from ui_harness import get_screen_text, open_app, press_keys, submit_text, wait_for_text

from pit_tui.ui.panes.documents import parse_paths
from pit_tui.workspace.workspace import Workspace


async def test_documents_are_browsed_pasted_and_removed(worker, tmp_path, monkeypatch):
    (directory := tmp_path / "notes").mkdir()
    (note := directory / "[b]a\x1b[2J.txt").write_text("Bins go out on [red]Monday.")
    (broken := tmp_path / "broken.pdf").write_text("not a PDF")
    monkeypatch.chdir(directory)
    async with open_app(Workspace(tmp_path / "workspace")) as pilot:
        await pilot.press("ctrl+o")
        await wait_for_text(pilot, "[b]a\ufffd[2J.txt")
        await press_keys(pilot, "down", "enter")
        assert "[red]Monday" in get_screen_text(pilot)
        assert "[b]a\ufffd[2J.txt" in get_screen_text(pilot)

        await pilot.press("tab", "tab", "tab")
        pilot.app.post_message(events.Paste(f"'{broken}'"))
        await press_keys(pilot)
        assert "Can't read broken.pdf" in get_screen_text(pilot)
        assert "unreadable broken.pdf" in get_screen_text(pilot)

        await press_keys(pilot, "delete")
        await press_keys(pilot, "delete", "enter")
        assert not pilot.app.snapshot.documents
        assert note.exists()


async def test_a_secret_stays_flagged_until_one_key_omits_it(worker, tmp_path):
    (note := tmp_path / "router.md").write_text("The router is in the hall.\n\nPassword: Tr0ub4dor&3xq\n")
    workspace = Workspace(tmp_path / "workspace")
    async with open_app(workspace) as pilot:
        await submit_text(pilot, str(note))
    async with open_app(workspace) as pilot:
        [warning] = pilot.app.snapshot.documents[str(note)].warnings
        screen_text = get_screen_text(pilot)
        assert "! Documents" in screen_text
        assert "! router.md" in screen_text
        assert warning[:15] in screen_text
        assert "A document seems to hold a password." in screen_text

        await press_keys(pilot, "f7")
        assert "Tr0ub4dor" not in get_screen_text(pilot)
        assert "The router is in the hall." in get_screen_text(pilot)
        assert "seems to hold a password" not in get_screen_text(pilot)


async def test_a_run_that_knows_a_removed_document_is_shown_as_such(trained_workspace):
    async with open_app(trained_workspace, "tab", "tab", "tab") as pilot:
        await press_keys(pilot, "delete", "enter")
        screen_text = get_screen_text(pilot)
        assert "The model still knows a removed document." in screen_text
        assert "! Train" in screen_text
        await press_keys(pilot, "f6")
        assert "so it can't be exported" in get_screen_text(pilot)


def test_paths_are_parsed_as_typed_or_as_dropped(tmp_path):
    (quoted := tmp_path / "it's a note.md").touch()
    (escaped := tmp_path / "b c.md").touch()
    assert parse_paths(str(quoted)) == [quoted]
    assert parse_paths(f'"{quoted}" {tmp_path}/b\\ c.md') == [quoted, escaped]
    assert parse_paths(f"{quoted.as_uri()}\n{escaped}") == [quoted, escaped]
