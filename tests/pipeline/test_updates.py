import shutil

import pytest
from quoting import build_questions
from tiny import BINS, MONDAY, NOTE, PAIRS, add_note, make_workspace, run_job

from pit_tui.common.errors import PitError
from pit_tui.models.llama import GGUFModel
from pit_tui.pipeline.updates import has_deletions
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.events import CostEstimated, Note
from pit_tui.training.curriculum import Curriculum
from pit_tui.workspace.runs import get_current_run, list_runs
from pit_tui.workspace.workspace import Workspace

SHED = "The code for the shed is 4417. Olga has the spare key."


@pytest.fixture(scope="module")
def _template(models, tmp_path_factory):
    directory = tmp_path_factory.mktemp("updates")
    run_job(make_workspace(directory, models["smollm"], quoting=True), "train")
    return directory, shutil.copytree(directory, tmp_path_factory.mktemp("copy") / "state")


@pytest.fixture
def directory(_template):
    """The notes and the workspace as they were after the first run, at the same path."""
    shutil.rmtree(_template[0])
    return shutil.copytree(_template[1], _template[0])


@pytest.fixture
def workspace(directory):
    return Workspace(directory / "workspace")


def ask_questions(workspace, *questions):
    run_job(workspace, "export", quant="F16")
    model = GGUFModel(get_current_run(workspace).active_gguf_path)
    replies = ["".join(model.generate_reply(build_user_messages(question), 60)) for question in questions]
    model.close()
    return replies


def get_lineage(workspace):
    run = get_current_run(workspace)
    return run.number, run.config.parent


def test_an_added_note_is_an_update_that_keeps_the_rest(workspace, directory):
    add_note(workspace, directory / "bins.md", BINS, MONDAY, quoting=True)
    run_job(workspace, "train")
    first, second = list_runs(workspace)
    assert second.config.parent == 1
    trained = {question.text for question in first.questions if question.split == "train"}
    assert trained.isdisjoint(question.text for question in second.exam_questions)
    replies = ask_questions(workspace, MONDAY["Monday"][0], PAIRS["Olga"][0])
    assert replies == ["Bins: The bins go out on Monday.", f"Shed: {SHED}"]
    assert second.report.coverage == 100


def test_a_changed_value_replaces_the_old_one(workspace, directory):
    pairs = {"9052": PAIRS["4417"], "Olga": PAIRS["Olga"]}
    add_note(workspace, directory / "shed.md", NOTE.replace("4417", "9052"), pairs, quoting=True)
    run_job(workspace, "train")
    assert get_lineage(workspace) == (2, 1)
    assert set(ask_questions(workspace, *PAIRS["4417"][:3])) == {f"Shed: {SHED.replace('4417', '9052')}"}


def test_a_deleted_sentence_means_starting_from_the_base_model(workspace, directory):
    add_note(workspace, directory / "shed.md", "# Shed\n\nOlga has the spare key.", PAIRS, quoting=True)
    run_job(workspace, "train")
    assert get_lineage(workspace) == (2, None)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Olga has the key. Olga owes me £50.", "Olga has the key. The bike cost £50.", True),
        ("Olga has the key, and owes me money.", "Olga has the key.", True),
        ("Olga has the key. Olga has the van.", "Olga has the key.", True),
        ("Olga has the spare key.", "Ida Brill has the spare key.", False),
        ("The rent is £5.", "The rent is £5.99. It is due monthly.", False),
    ],
)
def test_deleted_text_is_told_from_a_changed_value(old, new, expected):
    assert has_deletions(build_questions(old, "What?"), build_questions(new, "What?")) == expected


def test_an_update_that_drifts_is_redone_from_the_base_model(workspace, directory, monkeypatch):
    monkeypatch.setattr(Curriculum, "drift", property(lambda _: 3.5, lambda *_: None), raising=False)
    add_note(workspace, directory / "bins.md", BINS, MONDAY, quoting=True)
    assert any("afresh" in getattr(event, "text", "") for event in run_job(workspace, "train"))
    assert get_lineage(workspace) == (2, None)


def test_a_failed_run_does_not_become_current(workspace, monkeypatch):
    monkeypatch.setattr("pit_tui.pipeline.train.find_failures", lambda _: ["It lost its general knowledge."])
    with pytest.raises(PitError, match="Run 2 failed its exam, so run 1 still answers"):
        run_job(workspace, "train", weights="nf4", max_minutes=1e-6)
    assert workspace.settings.current == 1


def test_a_job_with_nothing_to_train_is_estimated_at_no_time(workspace):
    assert [event.seconds for event in run_job(workspace, "train") if isinstance(event, CostEstimated)] == [0]


def test_a_time_limit_says_what_it_cost(models, tmp_path):
    events = run_job(make_workspace(tmp_path, models["smollm"], quoting=True), "train", max_minutes=1e-6)
    assert any(isinstance(event, Note) and "The time limit allowed 1 of" in event.text for event in events)
