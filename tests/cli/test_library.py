from tiny import run_cli


def test_escapes_and_brackets_in_a_file_name_are_shown_as_text(tmp_path):
    (note := tmp_path / "[red]a\x1b[2Jb.txt").write_text("Bins go out on Monday.")
    assert run_cli("add", note).returncode == 0
    assert "[red]a\ufffd[2Jb.txt" in run_cli("status").stdout
