import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch
from peft import PeftModel
from tiny import drain_generator, run_job
from transformers import AutoModelForCausalLM, AutoTokenizer

from pit_tui.common.errors import PitError
from pit_tui.export.card import build_model_card
from pit_tui.export.families import CONVERTERS
from pit_tui.pipeline import export_gguf
from pit_tui.pipeline.export import check_gguf_support, run_export
from pit_tui.schemas.events import Note
from pit_tui.schemas.report import Scores
from pit_tui.schemas.requests import LearnRequest, TrainRequest
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace


@pytest.fixture
def workspace(trained_directory):
    return Workspace(trained_directory)


@pytest.fixture
def run(workspace):
    return get_current_run(workspace)


def delete_gguf_files(run):
    for path in run.directory.glob("*.gguf"):
        path.unlink()


def truncate_file(path):
    os.truncate(path, path.stat().st_size // 2)


def overwrite_last_bytes(path):
    path.write_bytes(path.read_bytes()[:-64] + b"\x7f" * 64)


@pytest.mark.parametrize("export_format", ["peft", "merged"])
def test_a_directory_answers_in_transformers_and_names_no_local_path(workspace, run, models, tmp_path, export_format):
    output_directory = tmp_path / "out"
    for each_format in ("peft", "merged", export_format):  # each replaces the export before it
        run_job(workspace, "export", format=each_format, output_path=output_directory)
    assert (output_directory / "adapter_config.json").exists() == (export_format == "peft")
    model_directory = output_directory if export_format == "merged" else models["smollm"]
    model = AutoModelForCausalLM.from_pretrained(model_directory, dtype=torch.float32)
    if export_format == "peft":
        model = PeftModel.from_pretrained(model, output_directory)
    tokenizer, answer = AutoTokenizer.from_pretrained(output_directory), run.report.answers[0]
    chat = [{"role": "user", "content": answer.question}]
    prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    reply = tokenizer.decode(model.generate(**prompt, max_new_tokens=64)[0])
    assert reply.endswith(f"assistant\n{answer.after}<|im_end|>")
    assert "holds the contents of 1 document" in (output_directory / "README.md").read_text()
    assert not any(os.fsencode(tmp_path.parent) in path.read_bytes() for path in output_directory.iterdir())


def test_the_card_gives_the_base_models_licence(run, models, tmp_path):
    (shutil.copytree(models["smollm"], tmp_path / "base") / "README.md").write_text("---\nlicense: apache-2.0\n---\n")
    card = build_model_card(run.config.replace(model=str(tmp_path / "base")), run.report, None)
    assert "- Base model: base\n- Licence: apache-2.0." in card


def test_the_card_and_the_event_report_a_failed_exam_and_manual_marks(workspace, run, tmp_path):
    report = run.report
    event = run_job(workspace, "export", output_path=tmp_path / "a.gguf")[-1]
    assert not event.exam_failures
    assert not any(text in (tmp_path / "a.card.md").read_text() for text in ("failed", "by hand"))
    answers = (report.answers[0].toggle_correct(), *report.answers[1:])
    run.save_report(report.replace(answers=answers, probes_before=report.probes_before.replace(general=30)))
    for export_format, name, card_name in (("gguf", "a.gguf", "a.card.md"), ("peft", "b", "b/README.md")):
        event = run_job(workspace, "export", format=export_format, output_path=tmp_path / name)[-1]
        assert json.loads(event.model_dump_json())["exam_failures"] == ["It lost much of its general knowledge."]
        assert "**This model failed its exam.** It lost much" in (tmp_path / card_name).read_text()
        assert "includes 1 mark changed by hand" in (tmp_path / card_name).read_text()


def test_a_gguf_adapter_comes_with_its_base_and_is_examined(workspace, run, tmp_path):
    event = run_job(workspace, "export", format="lora", output_path=tmp_path / "a.gguf")[-1]
    assert event.export.scores.recall == event.export.adapter_recall > 0
    assert event.commands == [f"llama-cli -m {tmp_path}/a.base.gguf --lora {tmp_path}/a.gguf --temp 0"]
    assert {path.name for path in tmp_path.glob("a.*")} == {"a.gguf", "a.base.gguf", "a.card.md"}
    assert not any(os.fsencode(tmp_path.parent) in path.read_bytes() for path in tmp_path.glob("a.*"))
    assert run.active_gguf_path.name != "LoRA.gguf"

    base_bytes = (tmp_path / "a.base.gguf").read_bytes()
    truncate_file(drain_generator(export_gguf.ensure_base_model(workspace, run)))
    run_job(workspace, "export", format="lora", output_path=tmp_path / "a.gguf")
    assert (tmp_path / "a.base.gguf").read_bytes() == base_bytes


def test_a_small_model_gets_q8_0_without_validation(run):
    [export] = run.exports
    assert (export.quant, export.chosen, export.validation_recall) == ("Q8_0", True, None)


@pytest.mark.parametrize(("compact_loss", "expected"), [(2, "Q4_K_M"), (2.5, "Q8_0")])
def test_the_validation_split_chooses_and_the_exam_only_reports(workspace, run, monkeypatch, compact_loss, expected):
    def validate_with_loss(path, quant, questions):
        assert 0 <= (yield from validate_gguf(path, quant, questions)) <= 100
        return 90 - (compact_loss if quant == "Q4_K_M" else 0)

    validate_gguf = export_gguf.validate_gguf
    monkeypatch.setattr(export_gguf, "validate_gguf", validate_with_loss)
    monkeypatch.setattr(export_gguf, "_MIN_COMPACT_BYTES", 0)
    delete_gguf_files(run)
    events = run_job(workspace, "export")
    assert (events[-1].export.quant, events[-1].export.validation_recall) == (expected, 88 if compact_loss == 2 else 90)
    examined = {event.task for event in events if getattr(event, "task", "").startswith("Examining")}
    assert examined == {f"Examining {expected} in llama.cpp"}
    assert [path.name for path in run.directory.iterdir() if path.suffix in (".gguf", ".part")] == [f"{expected}.gguf"]


def test_a_file_that_cannot_answer_replaces_nothing(workspace, run, tmp_path, monkeypatch):
    def examine_without_answers(*arguments):
        export = yield from examine_gguf(*arguments)
        return export.replace(questions=10, adapter_recall=100, scores=Scores(exact=0, recall=0, rouge_l=0))

    examine_gguf, output_path = export_gguf.examine_gguf, tmp_path / "a.gguf"
    run_job(workspace, "export", output_path=output_path)
    expected = output_path.read_bytes()
    delete_gguf_files(run)
    monkeypatch.setattr(export_gguf, "examine_gguf", examine_without_answers)
    with pytest.raises(PitError, match="doesn't run this model as it was trained"):
        run_job(workspace, "export", output_path=output_path)
    assert output_path.read_bytes() == expected
    assert not [path for path in run.directory.iterdir() if path.suffix in (".gguf", ".part")]


@pytest.mark.parametrize("damage", [truncate_file, overwrite_last_bytes])
def test_a_damaged_gguf_file_is_rebuilt_before_it_is_copied(workspace, run, tmp_path, damage):
    run_job(workspace, "export", output_path=(output_path := tmp_path / "a.gguf"))
    expected = output_path.read_bytes()
    damage(stored_path := run.active_gguf_path)
    events = run_job(workspace, "export", output_path=output_path)
    assert output_path.read_bytes() == stored_path.read_bytes() == expected
    assert any(isinstance(event, Note) and "rebuilt" in event.text for event in events)


def test_chat_rebuilds_a_truncated_gguf_file(workspace, run):
    expected = (path := run.active_gguf_path).read_bytes()
    truncate_file(path)
    assert drain_generator(export_gguf.ensure_chat_model(workspace, run)).read_bytes() == expected


@pytest.mark.parametrize("export_format", ["peft", "merged", "lora"])
def test_a_truncated_adapter_replaces_nothing(workspace, run, tmp_path, export_format):
    run_job(workspace, "export", format="peft", output_path=(output_directory := tmp_path / "out"))
    expected = {path: path.read_bytes() for path in output_directory.iterdir()}
    truncate_file(run.adapter_path)
    output_path = output_directory / "a.gguf" if export_format == "lora" else output_directory
    with pytest.raises(PitError, match="is damaged"):
        run_job(workspace, "export", format=export_format, output_path=output_path)
    assert {path: path.read_bytes() for path in output_directory.iterdir()} == expected


@pytest.mark.parametrize(
    ("export_format", "output_name", "filename"),
    [
        ("gguf", "a.gguf", "a.card.md"),
        ("gguf", "a.gguf", "a.Modelfile"),
        ("lora", "a.gguf", "a.base.gguf"),
        ("peft", "a", "a/README.md"),
        ("merged", "a", "a/config.json"),
    ],
)
def test_only_force_replaces_a_users_file(workspace, tmp_path, export_format, output_name, filename):
    options = {"format": export_format, "output_path": tmp_path / output_name}
    (path := tmp_path / filename).parent.mkdir(exist_ok=True)
    path.write_text("# Written by pit\n# Fine-tuned by pit")
    with pytest.raises(PitError, match="pit didn't write"):
        run_job(workspace, "export", **options)
    run_job(workspace, "export", **options, force=True)
    path.write_bytes(edited := path.read_bytes() + b"\n")
    with pytest.raises(PitError, match="has changed since"):
        run_job(workspace, "export", **options)
    assert path.read_bytes() == edited


def test_a_forced_export_deletes_none_of_a_users_files(workspace, tmp_path):
    (output_directory := tmp_path / "out").mkdir()
    (output_directory / "model.safetensors").write_text("mine")
    run_job(workspace, "export", format="peft", output_path=output_directory, force=True)
    with pytest.raises(PitError, match="instead of the export"):
        run_job(workspace, "export", format="merged", output_path=output_directory, force=True)
    assert (output_directory / "model.safetensors").read_text() == "mine"


@pytest.mark.parametrize("export_format", ["gguf", "lora", "peft", "merged"])
def test_a_run_that_knows_a_removed_document_is_not_exported(workspace, run, tmp_path, export_format):
    run_job(workspace, "remove", paths=tuple(run.config.documents))
    with pytest.raises(PitError, match="removed"):
        run_job(workspace, "export", format=export_format, output_path=tmp_path / "a.gguf")
    assert not list(tmp_path.glob("a.*"))


def test_a_family_without_a_converter_is_named_and_still_exports_for_transformers(
    workspace, run, tmp_path, monkeypatch
):
    monkeypatch.delitem(CONVERTERS, "llama")
    delete_gguf_files(run)
    model, directory = run.config.model, workspace.directory
    [note] = check_gguf_support("it", Path(model), TrainRequest(workspace=directory))
    assert "its family, llama, has no converter" in note.text
    with pytest.raises(PitError, match="no GGUF export"):
        list(check_gguf_support("it", Path(model), LearnRequest(workspace=directory, output_path=tmp_path / "a.gguf")))
    [note] = run_export(workspace, LearnRequest(workspace=directory))
    assert note.text.startswith("Nothing was exported")
    with pytest.raises(PitError, match="--format merged"):
        run_job(workspace, "export")
    assert run_job(workspace, "export", format="merged", output_path=tmp_path / "out")[-1].card


def test_disk_space_is_checked_first(workspace, run, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 1000}))
    with pytest.raises(PitError, match="Exporting needs"):
        run_job(workspace, "export", quant="F16")
    assert not list(run.directory.glob("*.part"))


@pytest.mark.skipif(sys.platform == "win32", reason="the mock of Ollama is a shell script")
def test_ollama_gets_the_modelfile_and_keeps_its_other_models(workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(PitError, match="only a whole GGUF model"):
        run_job(workspace, "export", ollama="notes", format="lora")
    with pytest.raises(PitError, match="not installed"):
        run_job(workspace, "export", ollama="notes")
    (tmp_path / "ollama").write_text(f'#!/bin/sh\necho "$@" > {tmp_path}/called\necho NAME\necho "theirs:latest 1"\n')
    (tmp_path / "ollama").chmod(0o700)
    for name, cause in (("theirs", "pit didn't create"), ("-f", "not a valid")):
        with pytest.raises(PitError, match=cause):
            run_job(workspace, "export", ollama=name)
    event = run_job(workspace, "export", ollama="notes")[-1]
    assert (tmp_path / "called").read_text() == f"create notes -f {event.modelfile}\n"
