"""Exporting a run as a `peft` or `merged` directory."""

import os
import shutil
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.export.card import build_model_card, get_base_model_name
from pit_tui.pipeline.export_gguf import check_disk_space, read_run_adapter
from pit_tui.schemas.events import EventStream, ExportCompleted
from pit_tui.schemas.requests import ExportRequest
from pit_tui.workspace.outputs import check_output_path, is_own_output, record_output
from pit_tui.workspace.runs import Run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.export.directories import write_merged_directory, write_peft_directory
lazy from pit_tui.export.merge import MergedWeights
lazy from pit_tui.models.hub import METADATA_PATTERNS, WEIGHT_PATTERNS, download_model

_CARD_FILENAME = "README.md"
_NF4_NOTE = (
    "It was trained on NF4 weights: load the base model in 4 bits (nf4, double quantisation), or it loses answers."
)


def check_output_directory(workspace: Workspace, directory: Path, force: bool) -> None:
    """Raise `PitError` unless `directory` is new, empty, or an earlier export whose files are unchanged."""
    if directory.is_file() or not directory.parent.is_dir():
        raise PitError(f"Can't export to {directory}.", "Give a directory, or a new name in a directory that exists.")
    if not directory.exists():
        check_output_path(workspace, directory)
        return
    model_files = _list_model_files(directory)
    if not force and not model_files and any(directory.iterdir()):
        raise PitError(f"{directory} holds files that pit didn't write.", "Choose another directory, or use --force.")
    for path in {*model_files, directory / _CARD_FILENAME}:
        check_output_path(workspace, path, force)


def export_directory(workspace: Workspace, run: Run, request: ExportRequest) -> EventStream[ExportCompleted]:
    """Write the whole export beside `request.output_path`, and only then move its files there."""
    assert request.output_path
    output_directory, is_peft = request.output_path.resolve(), request.format == "peft"
    adapter = read_run_adapter(run)
    model_directory = yield from download_model(run.config.model, weights=not is_peft, revision=run.config.revision)
    if output_directory == model_directory.resolve():
        raise PitError(f"{output_directory} is the base model, which the run needs.", "Choose another directory.")
    staging_directory = output_directory.with_name(f".{output_directory.name}.pit-part")
    shutil.rmtree(staging_directory, ignore_errors=True)  # left by an export that was killed
    staging_directory.mkdir(mode=0o700)
    try:
        if is_peft:
            check_disk_space(staging_directory, run.adapter_path.stat().st_size)
            write_peft_directory(staging_directory, model_directory, adapter, get_base_model_name(run.config))
        else:
            weights = MergedWeights(model_directory, adapter)
            check_disk_space(staging_directory, 2 * weights.parameter_count)
            yield from write_merged_directory(staging_directory, weights)
        card = build_model_card(run.config, run.report, None, _NF4_NOTE if is_peft and run.config.nf4 else "")
        (staging_directory / _CARD_FILENAME).write_text(card, "utf-8")
        check_output_directory(workspace, output_directory, request.force)
        _move_files(workspace, run, staging_directory, output_directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    return ExportCompleted(export=None, path=str(output_directory), card=str(output_directory / _CARD_FILENAME))


def _move_files(workspace: Workspace, run: Run, staging_directory: Path, output_directory: Path) -> None:
    """Move the new files into place, and delete the rest of pit's earlier export, which transformers would load."""
    output_directory.mkdir(mode=0o700, exist_ok=True)
    new_names = sorted(path.name for path in staging_directory.iterdir())
    stale_paths = [path for path in _list_model_files(output_directory) if path.name not in new_names]
    foreign_names = {path.name for path in stale_paths if not is_own_output(workspace, path)}
    if "config.json" in new_names and (conflicts := foreign_names & {"model.safetensors", "adapter_config.json"}):
        raise PitError(
            f"transformers would load {output_directory / min(conflicts)} instead of the export.",
            "Move that file away, or choose another directory.",
        )
    for name in new_names:
        (staging_directory / name).chmod(0o600)
        with (staging_directory / name).open("rb+") as file:
            os.fsync(file.fileno())
    for name in new_names:
        (staging_directory / name).replace(output_directory / name)
        record_output(workspace, output_directory / name, run=run, directory=output_directory)
    for path in stale_paths:
        if path.name not in foreign_names:
            path.unlink()


def _list_model_files(directory: Path) -> list[Path]:
    """Return the files in `directory` that have a name that an export uses."""
    adapter_patterns = ("adapter_config.json", "adapter_model.safetensors")
    patterns = (*METADATA_PATTERNS, *WEIGHT_PATTERNS, *adapter_patterns, "generation_config.json", _CARD_FILENAME)
    return sorted({path for pattern in patterns for path in directory.glob(pattern)})
