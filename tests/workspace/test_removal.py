import pytest
from workspace_helpers import BINS, SHED, add, export_model, find_word, learn, remove, write_file

from pit_tui.common.errors import PitError
from pit_tui.schemas.question import Question
from pit_tui.workspace.cleanup import prune_workspace
from pit_tui.workspace.edits import read_current_questions
from pit_tui.workspace.library import read_library
from pit_tui.workspace.removal import plan_removal
from pit_tui.workspace.runs import list_runs
from pit_tui.workspace.status import read_status
from pit_tui.workspace.user_questions import import_questions, read_imported_questions, save_correction


def import_row(workspace, text, answer, source):
    with workspace.lock():
        import_questions(workspace, [Question(text=text, answer=answer, source=source)])


def list_names(workspace):
    return [entry.name for entry in read_library(workspace)]


def test_the_text_goes_at_once_and_the_weights_with_the_next_run(workspace, notes, tmp_path):
    learn(workspace, notes / "bins.md")
    learn(workspace, notes)
    assert plan_removal(workspace, [notes / "shed.md"]) == (removal := remove(workspace, notes / "shed.md"))
    assert removal.runs == [2]
    for word in ("Olga", "shed"):
        assert find_word(workspace.directory, word) == ["runs/2/adapter.safetensors"]
    assert "runs/2/report.json" in find_word(workspace.directory, "Monday")
    assert "knows a removed document" in read_status(workspace).current.result
    with pytest.raises(PitError, match="Run 2 learned a document that has been removed"):
        export_model(workspace, tmp_path / "model.gguf")
    learn(workspace)
    assert [(run.number, run.config.parent) for run in list_runs(workspace)] == [(1, None), (3, None)]
    assert find_word(workspace.directory, "Olga") == []
    assert (notes / "shed.md").read_text() == SHED


def test_a_run_is_found_after_its_document_was_edited_and_renamed(workspace, notes):
    learn(workspace, notes / "shed.md")
    add(workspace, write_file(notes / "shed.md", "Nothing is kept there now."))
    add(workspace, (notes / "shed.md").rename(notes / "hut.md"))
    remove(workspace, notes / "hut.md")
    prune_workspace(workspace)
    assert (list_runs(workspace), workspace.settings.current) == ([], None)
    assert find_word(workspace.directory, "4417") == []


def test_a_run_is_found_after_its_text_was_moved_into_the_removed_document(workspace, notes):
    learn(workspace, notes)
    write_file(notes / "shed.md", "# Shed\n\nThe mower needs petrol in spring.")
    add(workspace, write_file(notes / "secrets.md", "The code for the shed is 4417. Olga has the spare key."))
    assert remove(workspace, notes / "secrets.md").runs == [1]
    assert find_word(workspace.directory, "4417") == ["runs/1/adapter.safetensors"]


def test_a_document_that_was_overwritten_by_a_move_goes_with_that_file(workspace, notes):
    learn(workspace, notes / "shed.md")
    add(workspace, notes)
    (notes / "bins.md").replace(notes / "shed.md")
    add(workspace)
    assert remove(workspace, notes / "shed.md").runs == [1]


@pytest.mark.parametrize("source", ["shed.md", "Shed.MD, line 3", "shed", "notes\\shed.md", "~/notes/shed.md"])
def test_an_imported_row_goes_with_the_file_that_its_source_names_after_a_rename(workspace, notes, source):
    import_row(workspace, "Who waters the tomatoes?", "Bartholomew", source)
    import_row(workspace, "Which day is my favourite?", "Friday", "own.csv")
    add(workspace, notes)
    add(workspace, (notes / "shed.md").rename(notes / "hut.md"))
    assert remove(workspace, notes / "hut.md").questions == 1
    assert [question.answer for question in read_imported_questions(workspace)] == ["Friday"]


def test_the_words_of_a_row_decide_between_files_of_one_name(workspace, tmp_path):
    add(workspace, first := write_file(tmp_path / "a/notes.md", SHED), write_file(tmp_path / "b/notes.md", BINS))
    import_row(workspace, "Who is the key with?", "Olga", "notes.md")
    import_row(workspace, "When is glass collected?", "Monthly", "notes.md")
    remove(workspace, first)
    assert [question.answer for question in read_imported_questions(workspace)] == ["Monthly"]


def test_a_correction_goes_with_its_document_and_an_unrelated_one_stays(workspace, notes):
    learn(workspace, notes)
    save_correction(workspace, "What opens the shed?", "Shed: The code for the shed is 4417.", "9052")
    save_correction(workspace, "Who is my dentist?", "Shed: Olga has the spare key.", "Dr Amsel")
    remove(workspace, notes / "shed.md")
    assert find_word(workspace.directory, "9052") == []
    assert read_current_questions(workspace)[-1].answer == "Dr Amsel"


def test_a_removed_file_stays_out_of_its_directory_until_it_is_named(workspace, notes):
    write_file(notes / "twin.md", SHED)
    add(workspace, notes)
    remove(workspace, notes / "shed.md")
    write_file(notes / "shed.md", SHED + "The roof leaks.")
    assert len(read_status(workspace).documents) == 1
    assert ["it was removed" in skipped.reason for skipped in add(workspace, notes).skipped] == [True, True]
    assert list_names(workspace) == ["bins.md"]
    add(workspace, notes / "shed.md")
    assert "shed.md" in list_names(workspace)


def test_a_removed_directory_is_forgotten_until_it_is_named(workspace, notes):
    write_file(notes / "garden/roses.md", "Prune the roses in March.")
    add(workspace, notes, notes / "garden")
    remove(workspace, notes / "garden")
    write_file(notes / "garden/pears.md", "Pick the pears in October.")
    assert add(workspace).added == []
    assert len(add(workspace, notes / "garden").added) == 2
    remove(workspace, notes)
    assert (add(workspace).added, read_status(workspace).directories) == ([], [])
    assert len(add(workspace, notes).added) == 4


def test_a_file_can_be_removed_before_it_was_read(workspace, notes):
    add(workspace, notes)
    remove(workspace, write_file(notes / "diary.md", "Today I felt dreadful."))
    assert add(workspace).added == []


def test_an_unknown_path_is_an_error_that_removes_nothing(workspace, notes):
    add(workspace, notes)
    with pytest.raises(PitError, match=r"other\.md is not in the library"):
        remove(workspace, notes / "shed.md", notes / "other.md")
    assert len(read_library(workspace)) == 2


def test_a_removed_file_stays_out_through_renames_and_edits_with_one_notice_for_each(workspace, notes):
    add(workspace, notes)
    remove(workspace, notes / "shed.md")
    assert add(workspace).skipped == []
    for change in (lambda: (notes / "shed.md").rename(notes / "hut.md"), lambda: write_file(notes / "hut.md", "New.")):
        path = change()
        assert [skipped.path for skipped in add(workspace).skipped] == [str(path)]
        assert add(workspace).skipped == []
    assert list_names(workspace) == ["bins.md"]


def test_a_file_is_removed_by_its_old_or_its_new_name_before_the_rename_was_scanned(workspace, notes):
    learn(workspace, notes)
    for name in ("shed.md", "bins.md"):
        path = (notes / name).rename(notes / f"new {name}")
        write_file(path, path.read_text() + "Ask Ida.")
    assert remove(workspace, notes / "shed.md", notes / "new bins.md").runs == [1]
    assert (add(workspace).added, list_names(workspace)) == ([], [])


def test_removing_a_directory_takes_the_documents_behind_its_links(workspace, notes, tmp_path):
    (notes / "link.md").symlink_to(write_file(tmp_path / "roses.md", "Prune the roses in March."))
    add(workspace, notes)
    assert len(remove(workspace, notes).removed) == 3
    assert len(add(workspace, notes).added) == 3


def test_a_document_can_be_moved_onto_the_path_of_a_removed_one(workspace, notes):
    add(workspace, notes)
    remove(workspace, notes / "shed.md")
    (notes / "bins.md").replace(notes / "shed.md")
    assert add(workspace).added == [str(notes / "shed.md")]
    assert [entry.document.title for entry in read_library(workspace)] == ["Bins"]
