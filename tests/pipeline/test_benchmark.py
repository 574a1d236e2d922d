import codecs
import json

import pytest
from tiny import NOTE, PAIRS, add_note, make_workspace, run_cli, run_job

from pit_tui.cli.benchmark import format_result
from pit_tui.common.errors import PitError
from pit_tui.pipeline.benchmark import follows_paper_protocol, run_benchmark
from pit_tui.pipeline.recipes import expand_recipes, load_recipe
from pit_tui.questions.corpus import read_corpus
from pit_tui.schemas.events import BenchmarkCompleted, Note, StepCompleted
from pit_tui.schemas.requests import BenchmarkRequest
from pit_tui.training.example_builder import ExampleBuilder
from pit_tui.workspace.library import read_library
from pit_tui.workspace.removal import remove_paths
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def data_directory(tmp_path):
    for split, numbers in (("test", range(4)), ("train", range(3, 8))):  # document 3 is in both
        documents = [{"wiki_id": n, "title": f"Shed {n}", "text": f"The code for shed {n} is {n}17."} for n in numbers]
        write_rows(tmp_path / "data" / split / "doc.jsonl", documents)
        questions = [{"wiki_id": n, "question": f"What is the code for shed {n}?", "answer": f"{n}17"} for n in numbers]
        write_rows(tmp_path / "data" / split / "qa.jsonl", questions)
    return tmp_path / "data"


@pytest.fixture
def trained_texts(monkeypatch):
    """The text of every item that is trained on."""
    texts, examples = set(), ExampleBuilder.build_batch

    def record_examples(self, step, rng):
        texts.update(getattr(item, "question", item).text for item in step.items)
        return examples(self, step, rng)

    monkeypatch.setattr(ExampleBuilder, "build_batch", record_examples)
    return texts


def start_benchmark(data_directory, model, *recipes):
    workspace = Workspace(data_directory.parent / "workspace")
    request = BenchmarkRequest(
        workspace=workspace.directory, model=str(model), data_directory=data_directory, recipes=recipes
    )
    return run_benchmark(workspace, request)


def collect_results(stream):
    return [event.result for event in stream if isinstance(event, BenchmarkCompleted)]


def test_the_table_has_both_references_and_each_recipes_scores_and_cost(data_directory, models):
    command = (
        "bench",
        data_directory,
        "--recipe",
        "paper/continued-pretraining",
        "--model",
        models["smollm"],
        "--limit",
        3,
    )
    untrained, open_book, learned = json.loads(run_cli(*command, "--json").stdout)
    assert [row["recipe"] for row in (untrained, open_book)] == ["untrained", "open-book"]
    assert learned["perplexity"] < untrained["perplexity"] / 10
    assert (learned["questions"], learned["protocol"], untrained["retention"]) == (3, "paper", 0)
    assert untrained["intervals"]["exact"] == [0, 56.2]
    assert learned["tokens"] > 10 * 3 * 10 and learned["seconds"] > 0 == untrained["tokens"]
    repeated = run_cli(*command)
    assert "is already trained" in repeated.stderr and "Examining" not in repeated.stderr
    assert f"{learned['perplexity']:.2f}" in repeated.stdout.splitlines()[3]


def test_no_tested_question_is_trained_on_even_if_the_training_split_has_it(data_directory, models, trained_texts):
    collect_results(start_benchmark(data_directory, models["smollm"], "paper/pit++"))
    assert trained_texts == {f"The code for shed {n} is {n}17." for n in range(8)} | {
        f"What is the code for shed {n}?" for n in range(4, 8)
    }


def test_a_stopped_comparison_resumes_to_the_same_result(data_directory, models, tmp_path):
    stream = start_benchmark(data_directory, models["smollm"], "paper/pit")
    next(event for event in stream if isinstance(event, StepCompleted) and event.step == 20)
    stream.close()
    events = list(start_benchmark(data_directory, models["smollm"], "paper/pit"))
    assert next(event.step for event in events if isinstance(event, StepCompleted)) == 21
    (tmp_path / "workspace").rename(tmp_path / "stopped")
    resumed, uninterrupted = (
        collect_results(events)[-1],
        collect_results(start_benchmark(data_directory, models["smollm"], "paper/pit"))[-1],
    )
    assert resumed.model_dump(exclude={"seconds"}) == uninterrupted.model_dump(exclude={"seconds"})


class ScriptedWriter:
    def write_drafts(self, excerpts, temperature, seed):
        return enumerate([("detail", f"What does {excerpt.label} say?")] for excerpt in excerpts)

    def extract_answers(self, pairs):
        return ["code"] * len(pairs)


def draft_one_question(monkeypatch):
    def load_writer(name):
        yield from ()
        return ScriptedWriter()

    monkeypatch.setattr("pit_tui.pipeline.drafts.load_writer", load_writer)


def test_a_recipe_that_writes_its_own_questions_is_marked(data_directory, models, tmp_path, monkeypatch, trained_texts):
    make_workspace(tmp_path, models["smollm"], epochs=2)
    draft_one_question(monkeypatch)
    own = collect_results(start_benchmark(data_directory, models["smollm"], str(tmp_path / "tiny.toml")))[-1]
    assert (own.protocol, format_result(own)["Recipe"][-1]) == ("own", "*")
    assert {text for text in trained_texts if "?" in text} == {f"What does Shed {n} say?" for n in range(4)}


def test_only_the_answer_weighted_paper_recipe_is_not_blind():
    names = [name for name in expand_recipes(["paper"]) if not follows_paper_protocol(load_recipe(name))]
    assert names == ["paper/weighted-docs"]


def test_a_slice_is_the_first_documents_or_follows_from_the_seed(data_directory):
    def read_titles(*options):
        corpus = read_corpus(data_directory / "train", "train", *options)
        assert {question.passage for question in corpus.questions} == {passage.id for passage in corpus.passages}
        return [passage.title for passage in corpus.passages]

    assert read_titles(2) == ["Shed 3", "Shed 4"]
    assert read_titles(2, 1) == read_titles(99, 1)[:2]
    assert len({tuple(read_titles(2, seed)) for seed in range(5)}) > 1


def test_a_data_set_keeps_its_values_however_it_was_saved(data_directory):
    questions = [
        {"WIKI_ID": "0", "Question": "Q?", "Answer": answer, "note": 1} for answer in ("007", 12, "2023-01-26")
    ]
    text = "\r\n\r\n".join(map(json.dumps, questions))
    for content in (codecs.BOM_UTF8 + text.encode(), text.encode()):
        (data_directory / "test/qa.jsonl").write_bytes(content)
        assert [question.answer for question in read_corpus(data_directory / "test", "exam").questions] == [
            "007",
            "12",
            "2023-01-26",
        ]


@pytest.mark.parametrize(
    ("name", "rows", "cause"),
    [
        ("doc", [], "is empty"),
        ("doc", [{"wiki_id": 0, "title": "A"}], "Row 1 of .* has no text"),
        ("doc", [{"wiki_id": 0, "title": "A", "text": "B"}] * 2, "have the wiki_id 0"),
        ("qa", [{"wiki_id": 99, "question": "A?", "answer": "B"}], "No question in"),
    ],
)
def test_an_invalid_data_set_is_reported(data_directory, name, rows, cause):
    write_rows(data_directory / f"test/{name}.jsonl", rows)
    with pytest.raises(PitError, match=cause):
        read_corpus(data_directory / "test", "exam")


def test_a_persons_documents_are_learned_as_text_after_a_data_sets_questions(
    data_directory, models, tmp_path, trained_texts
):
    workspace = make_workspace(tmp_path, models["smollm"])
    run_job(workspace, "train", recipe="paper/pit++", training_split=str(data_directory))
    assert {text for text in trained_texts if "?" in text} == {f"What is the code for shed {n}?" for n in range(3, 8)}
    assert NOTE.splitlines()[-1] in trained_texts
    assert not any(isinstance(event, StepCompleted) for event in run_job(workspace, "train"))  # the split is remembered


def test_a_folder_is_a_training_split_without_what_the_library_has(models, tmp_path, monkeypatch, trained_texts):
    workspace = make_workspace(tmp_path, models["smollm"])
    (others := tmp_path / "others").mkdir()
    (others / "copy.md").write_text(NOTE)
    (others / "gate.md").write_text(gate := "# Gate\n\nThe code for the gate is 9021.\n")
    draft_one_question(monkeypatch)
    events = run_job(workspace, "train", recipe="paper/pit++", training_split=str(others))
    assert any("being in the library: 1 document" in event.text for event in events if isinstance(event, Note))
    assert {text for text in trained_texts if "?" in text} == {"What does Gate say?"}
    assert [entry.document.title for entry in read_library(workspace)] == ["Shed"]

    add_note(workspace, others / "gate.md", gate, PAIRS)
    with workspace.lock():
        assert remove_paths(workspace, [others]).runs == [get_current_run(workspace).number]
    assert not [path for path in workspace.directory.rglob("*.json*") if "Gate" in path.read_text()]
