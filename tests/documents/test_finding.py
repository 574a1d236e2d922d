import os

import pytest

from pit_tui.common.errors import PitError
from pit_tui.documents.finding import find_files


def create_files(directory, *names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text("Some text.")
    return [directory / name for name in names]


def test_a_directory_is_walked_in_order_and_each_file_is_found_once(tmp_path):
    files = create_files(tmp_path, "a.PDF", "b é/c.md", "d.txt")
    assert find_files([tmp_path, tmp_path / "b é" / ".." / "d.txt"]) == (files, [])


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        (".diary.txt", "hidden"),
        (".git/notes.txt", "hidden"),
        ("node_modules/a/readme.md", "program's directory"),
        ("~$letter.docx", "lock file"),
        (".env", "key"),
        ("id_rsa", "key"),
        ("site.PEM", "key"),
        ("photo.mp3", "not supported"),
        ("page_files/advert.html", "saved web page"),
    ],
)
def test_what_is_left_out_is_listed_with_its_reason(tmp_path, name, reason):
    kept, _ = create_files(tmp_path, "page.html", name)
    files, (skipped,) = find_files([tmp_path])
    assert files == [kept]
    assert skipped.path == str(tmp_path / name.split("/")[0])
    assert reason in skipped.reason


def test_naming_a_file_overrides_hiding_but_not_the_rule_on_keys(tmp_path):
    kept, hidden, key = create_files(tmp_path, "a.txt", ".diary.txt", "id_rsa.txt")
    for paths in ([tmp_path, hidden, key], [hidden, key, tmp_path]):
        files, skipped = find_files(paths)
        assert set(files) == {kept, hidden}
        assert [item.path for item in skipped] == [str(key)]


def test_links_are_followed_and_loops_end(tmp_path):
    note, linked, key = create_files(tmp_path, "docs/a.txt", "far/b.txt", "id_rsa")
    links = {"again.txt": note, "dead.txt": "nowhere", "far": linked.parent, "key.txt": key, "self": "self", "up": "."}
    for name, target in links.items():
        (note.parent / name).symlink_to(target)
    files, skipped = find_files([note.parent])
    assert files == [note, linked]
    assert [item.path for item in skipped] == [str(note.parent / name) for name in ("dead.txt", "key.txt", "self")]


def test_a_pipe_is_never_opened(tmp_path):
    create_files(tmp_path, "a.txt")
    os.mkfifo(tmp_path / "pipe.txt")
    assert [item.reason for item in find_files([tmp_path])[1]] == ["it is not a regular file"]


def test_a_missing_path_and_a_directory_without_documents_are_errors(tmp_path):
    create_files(tmp_path, "photo.mp3")
    with pytest.raises(PitError, match="gone: it doesn't exist"):
        find_files([tmp_path / "gone"])
    with pytest.raises(PitError, match=r"no document .*photo\.mp3"):
        find_files([tmp_path])
