from tiny import run_cli, run_cli_json


def test_trained_workspace_answers_reports_and_is_private(trained_directory):
    assert run_cli("ask", "What is the code for the shed?").stdout == "4417\n"
    assert run_cli("chat", input="Who has the spare key?\n\nWho keeps the spare key?\n").stdout == "Olga\nOlga\n"
    report = run_cli_json("quiz")
    assert (report["questions"], report["before"]["recall"]) == (2, 0)
    assert [document["state"] for document in run_cli_json("status")["documents"]] == ["learned"]
    assert not [path for path in (trained_directory, *trained_directory.rglob("*")) if path.stat().st_mode & 0o077]
