import json

from sample_library import create_library
from typer.testing import CliRunner

from pit_tui.cli.main import app


def test_search_prints_the_file_and_location_of_each_match(tmp_path):
    create_library(tmp_path)
    runner = CliRunner()
    assert runner.invoke(app, ["search", "spare", "key"]).stdout.startswith("lease.md, line 9 (Lease, Repairs)\nReport")
    [result] = json.loads(runner.invoke(app, ["search", "Riverside fee", "--limit", "1", "--json"]).stdout)
    assert (result["file"], result["location"], "£44" in result["text"]) == ("gyms.csv", "row 3", True)
    assert json.loads(runner.invoke(app, ["search", "zeppelin", "--json"]).stdout) == []
    assert runner.invoke(app, ["search", " "]).exit_code == 2
