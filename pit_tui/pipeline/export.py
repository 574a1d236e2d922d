"""Exporting a run: checking the destination, and writing the model there with its card and Modelfile."""

import shutil
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.exam.assessment import find_failures
from pit_tui.exam.formatting import format_export_summary
from pit_tui.export.card import build_model_card
from pit_tui.export.commands import build_run_commands
from pit_tui.export.evaluation import get_lost_points
from pit_tui.export.modelfile import build_modelfile
from pit_tui.export.ollama import check_ollama_name, create_ollama_model
from pit_tui.pipeline.export_directory import check_output_directory, export_directory
from pit_tui.pipeline.export_gguf import (
    check_disk_space,
    export_base_gguf,
    export_lora_gguf,
    export_merged_gguf,
    find_gguf_error,
)
from pit_tui.schemas.events import EventStream, ExportCompleted, Note, StageStarted
from pit_tui.schemas.export_options import AUTO, DIRECTORY_FORMATS
from pit_tui.schemas.requests import ExportRequest, LearnRequest, Request
from pit_tui.workspace.outputs import check_output_path, is_own_ollama_model, record_ollama_model, write_output
from pit_tui.workspace.runs import Run, check_exportable, get_current_run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.hub import download_model
lazy from pit_tui.models.llama import read_chat_format

_MAX_SILENT_LOSS = 3
"""The exam points that a GGUF file may lose without a warning."""


def run_export(workspace: Workspace, request: ExportRequest) -> EventStream[None]:
    check_export_request(workspace, request)
    run = get_current_run(workspace)
    check_exportable(run)
    if isinstance(request, LearnRequest) and not _requires_gguf(request) and not run.active_gguf_path:
        model_directory = yield from download_model(run.config.model, weights=False, revision=run.config.revision)
        if request.format == "gguf" and (error := find_gguf_error(run.config.model, model_directory)):
            yield Note(text=f"Nothing was exported. {error}", warning=True)
            return
    yield StageStarted(stage="export")
    export = export_directory if request.format in DIRECTORY_FORMATS else _export_gguf
    event = yield from export(workspace, run, request)
    yield event.replace(exam_failures=find_failures(report) if (report := run.report) else ())


def check_export_request(workspace: Workspace, request: ExportRequest) -> None:
    """Raise `PitError` if the options conflict, or if the export would replace something that pit didn't write."""
    output_path = request.output_path
    if request.ollama and request.format != "gguf":
        raise PitError(
            f"Ollama loads only a whole GGUF model, not a {request.format} export.", "Leave out --format or --ollama."
        )
    if request.format in DIRECTORY_FORMATS:
        if not output_path:
            raise PitError(f"A {request.format} export is a directory for transformers.", "Give --out DIRECTORY.")
        check_output_directory(workspace, output_path, request.force)
    elif output_path:
        if output_path.suffix.lower() != ".gguf" or any(character in output_path.name for character in '"\n\r'):
            raise PitError(
                f"Can't export to '{output_path}'.", "Give a file name that ends with .gguf and has no double quote."
            )
        companion_suffix = ".base.gguf" if request.format == "lora" else ".Modelfile"
        for path in (output_path, output_path.with_suffix(companion_suffix), output_path.with_suffix(".card.md")):
            check_output_path(workspace, path, request.force)
    if request.ollama:
        check_ollama_name(request.ollama, request.force or is_own_ollama_model(workspace, request.ollama))


def check_gguf_support(model: str, model_directory: Path, request: Request) -> EventStream[None]:
    """Before any weights are downloaded, warn that `model` has no GGUF export, or raise if `request` needs one."""
    if error := find_gguf_error(model, model_directory):
        if isinstance(request, ExportRequest) and _requires_gguf(request):
            raise PitError(error.cause, f"Leave out --out, --ollama and --quant. {error.remedy}")
        yield Note(text=str(error), warning=True)


def _requires_gguf(request: ExportRequest) -> bool:
    is_explicit = bool(request.output_path or request.ollama) or request.quant != AUTO
    return is_explicit and request.format not in DIRECTORY_FORMATS


def _export_gguf(workspace: Workspace, run: Run, request: ExportRequest) -> EventStream[ExportCompleted]:
    stored_base_path = (yield from export_base_gguf(workspace, run)) if request.format == "lora" else None
    if stored_base_path:
        export = yield from export_lora_gguf(run, stored_base_path)
    else:
        export = yield from export_merged_gguf(run, request.quant)
    if get_lost_points(export) > _MAX_SILENT_LOSS:
        advice = "" if stored_base_path or export.quant == "F16" else " A larger --quant keeps more."
        yield Note(text=f"This file loses answers: {format_export_summary(export)}.{advice}", warning=True)

    stored_path = run.get_gguf_path(export.quant)
    chat_format = read_chat_format(stored_base_path or stored_path)
    check_export_request(workspace, request)  # again, since the files may have changed during the exam
    path = (request.output_path or stored_path).absolute()
    card_path, base_path, modelfile_path, note = path.with_suffix(".card.md"), None, None, ""
    if request.output_path:
        _copy_output(workspace, run, stored_path, path)
    if stored_base_path:
        _copy_output(workspace, run, stored_base_path, base_path := path.with_suffix(".base.gguf"))
        note = "It is an adapter for the .base.gguf file beside it."
    else:
        modelfile_path = path.with_suffix(".Modelfile")
        _write_text_output(workspace, run, modelfile_path, build_modelfile(path.name, chat_format))
    _write_text_output(workspace, run, card_path, build_model_card(run.config, run.report, export, note))
    if request.ollama and modelfile_path:
        create_ollama_model(request.ollama, modelfile_path)
        record_ollama_model(workspace, request.ollama, run)
    return ExportCompleted(
        export=export,
        path=str(path),
        modelfile=str(modelfile_path) if modelfile_path else None,
        card=str(card_path),
        commands=build_run_commands(path, base_path, request.ollama),
    )


def _copy_output(workspace: Workspace, run: Run, source_path: Path, output_path: Path) -> None:
    check_disk_space(output_path.parent, source_path.stat().st_size)
    with write_output(workspace, output_path, run=run) as temporary_path:
        shutil.copyfile(source_path, temporary_path)


def _write_text_output(workspace: Workspace, run: Run, output_path: Path, text: str) -> None:
    with write_output(workspace, output_path, run=run) as temporary_path:
        temporary_path.write_text(text, "utf-8")
