"""The whole job with the real small writer and the real 135M model."""

import json

import pytest
from tiny import drain_generator, run_cli

from pit_tui.models.catalog import TEST_MODEL
from pit_tui.models.embeddings import EMBEDDING_MODEL, EmbeddingModel
from pit_tui.models.hub import download_model
from pit_tui.schemas.recipe import UnanswerableConfig

pytestmark = pytest.mark.end_to_end

HISTORY = "Quarrendale is a fishing village in the county of Morrowshire. It was founded in 1742 by Edmund Thrale."
ECONOMY = "The village has a population of 615. Its largest employer is Halloran Ropeworks."
UNSEEN = {
    "Can you tell me who founded Quarrendale?": "Edmund Thrale",
    "Quarrendale lies in which county?": "Morrowshire",
    "Name the population of Quarrendale.": "615",
    "Quarrendale's largest employer is which firm?": "Halloran Ropeworks",
}


def test_a_document_is_learned_and_the_exported_file_quotes_it_for_new_wordings(tmp_path):
    (article := tmp_path / "Quarrendale.md").write_text(f"{HISTORY}\n\n{ECONOMY}")
    options = "--model", TEST_MODEL, "--recipe", "quick", "--out", tmp_path / "model.gguf", "--json"
    process = run_cli("learn", article, *options)
    assert process.returncode == 0, process.stderr
    result = json.loads(process.stdout)
    assert result["export"]["scores"]["recall"] >= 50 > result["before"]["recall"]
    assert result["probes_after"]["general"] >= 0.7 * result["probes_before"]["general"]
    process = run_cli("ask", "Who founded Quarrendale?")
    assert process.stdout.strip() == f"Quarrendale: {HISTORY}"
    assert "Quarrendale.md" in process.stderr

    rows = [{"question": question, "answer": answer} for question, answer in UNSEEN.items()]
    (tmp_path / "unseen.json").write_text(json.dumps(rows))
    quiz = json.loads(run_cli("quiz", "--questions", tmp_path / "unseen.json", "--json").stdout)
    assert quiz["before"]["recall"] == 0
    assert quiz["after"]["recall"] >= 75


def test_the_embedding_model_keeps_a_synonym_from_being_trained_as_unknown():
    model = EmbeddingModel(drain_generator(download_model(EMBEDDING_MODEL)))
    dog, mortgage = model.compute_max_similarities(["dog", "mortgage"], ["poppy", "spaniel"])
    assert dog > UnanswerableConfig().max_similarity > mortgage
