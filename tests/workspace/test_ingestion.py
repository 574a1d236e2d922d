import shutil

import pytest
from workspace_helpers import BINS, SHED, add, export_questions, find_word, learn, write_file

from pit_tui.common.errors import PitError
from pit_tui.documents.reading import read_document
from pit_tui.workspace import scanning
from pit_tui.workspace.library import read_library
from pit_tui.workspace.status import read_status
from pit_tui.workspace.workspace import Workspace


def get_ids(workspace):
    return {entry.name: entry.id for entry in read_library(workspace)}


def get_states(workspace):
    return {document.path.rpartition("/")[2]: document.state for document in read_status(workspace).documents}


def test_a_changed_file_is_reread_and_its_old_questions_go(workspace, notes):
    learn(workspace, notes)
    ids = get_ids(workspace)
    assert add(workspace).added == []
    write_file(notes / "shed.md", "The lock was taken off.")
    assert get_states(workspace) == {"bins.md": "learned", "shed.md": "changed"}
    assert add(workspace).added == [str(notes / "shed.md")]
    assert get_ids(workspace) == ids
    assert all(path.startswith("runs/") for path in find_word(workspace.directory, "4417"))


def test_a_file_that_was_saved_with_the_same_text_stays_learned(workspace, notes):
    learn(workspace, notes)
    write_file(notes / "shed.md", SHED + "\n\n")
    assert add(workspace).added == []
    assert get_states(workspace)["shed.md"] == "learned"


def test_a_missing_file_stays_with_a_notice_and_a_moved_one_is_followed(workspace, notes):
    learn(workspace, notes / "shed.md")
    shed_id = get_ids(workspace)["shed.md"]
    (notes / "shed.md").rename(notes / "hut.md")
    assert "shed.md is missing" in add(workspace).warnings[0]
    assert get_states(workspace) == {"shed.md": "missing"}
    add(workspace, notes / "hut.md")
    assert get_ids(workspace) == {"hut.md": shed_id}
    assert get_states(workspace) == {"hut.md": "learned"}
    assert list(workspace.drafts_directory.iterdir())


def test_a_renamed_and_edited_file_replaces_its_old_version_with_a_notice(workspace, notes):
    add(workspace, notes)
    ids = get_ids(workspace)
    (notes / "shed.md").unlink()
    write_file(notes / "hut.md", SHED.replace("4417", "9052"))
    [warning] = add(workspace).warnings
    assert f"hut.md replaces {notes / 'shed.md'}" in warning
    assert get_ids(workspace) == {"hut.md": ids["shed.md"], "bins.md": ids["bins.md"]}
    assert find_word(workspace.directory, "4417") == []


def test_a_new_file_from_the_same_template_replaces_no_missing_one(workspace, tmp_path):
    template = "Thank you for your order. Please pay this invoice within thirty days. It is for {}."
    for name in ("roof tiles", "garden gravel"):
        write_file(tmp_path / f"invoices/{name}.txt", template.format(name))
    add(workspace, tmp_path / "invoices")
    (tmp_path / "invoices/roof tiles.txt").unlink()
    write_file(tmp_path / "invoices/fence.txt", template.format("fence posts"))
    add(workspace)
    assert get_ids(workspace).keys() == {"roof tiles.txt", "garden gravel.txt", "fence.txt"}


def test_identity_follows_the_text_when_files_swap_names_but_not_into_a_backup(workspace, notes):
    add(workspace, notes)
    ids = get_ids(workspace)
    write_file(notes / "shed.md", BINS)
    write_file(notes / "bins.md", SHED)
    add(workspace)
    assert get_ids(workspace) == {"bins.md": ids["shed.md"], "shed.md": ids["bins.md"]}
    shutil.copy(notes / "bins.md", notes / "backup.md")
    write_file(notes / "bins.md", SHED.replace("4417", "9052"))
    add(workspace)
    assert get_ids(workspace)["bins.md"] == ids["shed.md"] != get_ids(workspace)["backup.md"]


@pytest.mark.parametrize("text", ["", " \n\n"])
def test_an_emptied_file_is_no_longer_learned_and_keeps_its_identity(workspace, notes, text):
    learn(workspace, notes)
    ids = get_ids(workspace)
    write_file(notes / "shed.md", text)
    result = add(workspace)
    assert [skipped.path for skipped in result.skipped] == [str(notes / "shed.md")]
    assert "is no longer learned" in result.warnings[0]
    assert get_states(workspace) == {"bins.md": "learned", "shed.md": "skipped"}
    assert all(path.startswith("runs/") for path in find_word(workspace.directory, "4417"))
    write_file(notes / "shed.md", SHED)
    add(workspace)
    assert get_ids(workspace) == ids


def test_a_new_file_in_an_added_directory_is_listed_and_then_added(workspace, notes):
    write_file(notes / "bad.pdf", "not a PDF")
    write_file(notes / "shed copy.md", SHED)
    learn(workspace, notes)
    write_file(notes / "garden/roses.md", "Prune the roses in March.")
    assert sorted(get_states(workspace).values()) == ["learned", "learned", "new"]
    assert add(workspace).added == [str(notes / "garden/roses.md")]


def test_a_remembered_directory_that_is_gone_stops_nothing(workspace, notes):
    add(workspace, notes)
    shutil.rmtree(notes)
    assert len(add(workspace).warnings) == len(read_library(workspace)) == 2


def test_copies_and_bad_files_in_a_directory_are_listed_and_the_rest_is_added(workspace, notes):
    write_file(notes / "bad.pdf", "not a PDF")
    write_file(notes / "twin.md", SHED)
    result = add(workspace, notes)
    assert result.added == [str(notes / "bins.md"), str(notes / "shed.md")]
    assert [skipped.path for skipped in result.skipped] == [str(notes / "bad.pdf"), str(notes / "twin.md")]


def test_a_named_bad_file_is_an_error_once_the_rest_is_stored(workspace, notes):
    with pytest.raises(PitError, match=r"empty\.md: it is empty"):
        add(workspace, write_file(notes / "empty.md", ""), notes / "bins.md")
    assert list(get_ids(workspace)) == ["bins.md"]


def test_an_export_is_never_added_even_when_it_was_copied_or_corrected(workspace, notes):
    learn(workspace, notes)
    export_questions(workspace, notes / "questions.csv")
    shutil.copy(notes / "questions.csv", notes / "copy.csv")
    write_file(notes / "questions.csv", (notes / "questions.csv").read_text().replace("4417", "9052"))
    assert get_states(workspace).keys() == {"bins.md", "shed.md"}
    result = add(workspace, notes)
    assert (result.added, [skipped.reason for skipped in result.skipped]) == ([], ["pit exported it"] * 2)
    with pytest.raises(PitError, match="pit exported it"):
        add(workspace, notes / "copy.csv")


def test_a_workspace_inside_an_added_directory_is_left_out(notes):
    run = learn(workspace := Workspace(notes / "pit"), notes)
    write_file(run.directory / "F16.card.md", "This model answers 80% of its exam.")
    assert add(workspace, notes).added == []
    assert get_states(workspace).keys() == {"bins.md", "shed.md"}


def test_a_new_reader_version_rereads_unchanged_files(workspace, notes, monkeypatch):
    with monkeypatch.context() as old_reader:
        old_reader.setattr(scanning, "READER_VERSION", 0)
        old_reader.setattr(scanning, "read_document", lambda *_, **__: read_document(notes / "bins.md"))
        learn(workspace, notes)
    assert add(workspace).added == [str(notes / "shed.md")]
    assert get_states(workspace) == {"bins.md": "learned", "shed.md": "changed"}


def test_include_patterns_are_remembered_for_a_directory(workspace, notes):
    write_file(notes / "hosts.yaml", "printer: upstairs\n")
    write_file(notes / "package.json", '{"name": "tool"}')
    add(workspace, notes, include=["*.yaml"])
    write_file(notes / "rooms.yaml", "office: second floor\n")
    assert [skipped.path for skipped in add(workspace, notes).skipped] == [str(notes / "package.json")]
    assert get_ids(workspace).keys() == {"bins.md", "shed.md", "hosts.yaml", "rooms.yaml"}


@pytest.mark.parametrize("name", ["", "router.md"])
def test_omitting_secrets_lasts_through_edits_and_renames_until_it_is_undone(workspace, notes, tmp_path, name):
    text = "The router stands in the hall cupboard.\n\nPassword: tr0ub4dor&3\n"
    write_file(notes / "router.md", text)
    assert "--omit-secrets" in add(workspace, notes / name).warnings[0]
    assert add(workspace, notes / name, omit_secrets=True).added == [str(notes / "router.md")]
    add(workspace, write_file(notes / "router.md", text + "\nIt is black.\n"))
    add(workspace, moved := (notes / "router.md").rename(tmp_path / "router.md"))
    write_file(notes / "bank.md", "The bank is in the high street.\n\nPassword: tr0ub4dor&4\n")
    add(workspace)
    assert find_word(workspace.directory, "tr0ub4dor") == []
    add(workspace, moved, omit_secrets=False)
    assert find_word(workspace.directory, "tr0ub4dor&3") == ["library.jsonl"]


def test_a_refused_file_is_reported_but_not_parsed_again_until_it_changes(workspace, notes, monkeypatch):
    write_file(notes / "bad.pdf", "not a PDF")
    skipped, parsed = add(workspace, notes).skipped, []
    monkeypatch.setattr(scanning, "read_document", lambda path, _: parsed.append(path) or read_document(path))
    assert (add(workspace).skipped, add(workspace, notes).skipped, parsed) == (skipped, skipped, [])
    write_file(notes / "bad.pdf", "still not a PDF")
    add(workspace)
    assert parsed == [notes / "bad.pdf"]
