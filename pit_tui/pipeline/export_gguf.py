"""The GGUF files that a workspace keeps: a run's, by quantisation, and its base model's.

Each is written and scored under a temporary name, and one that is damaged is rebuilt.
"""

import gc
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_atomically
from pit_tui.common.formatting import format_bytes
from pit_tui.common.records import compute_hash
from pit_tui.exam.formatting import format_export_summary
from pit_tui.export.evaluation import examine_gguf, has_lost_most_answers, select_validation_questions, validate_gguf
from pit_tui.schemas.events import EventStream, Note, StageStarted
from pit_tui.schemas.export_options import AUTO, LORA
from pit_tui.schemas.report import ExportResult
from pit_tui.workspace.hashing import compute_sha256
from pit_tui.workspace.runs import Run
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.export.families import find_gguf_obstacle
lazy from pit_tui.export.gguf_writer import write_lora_gguf, write_model_gguf
lazy from pit_tui.export.merge import MergedWeights, StoredAdapter, read_adapter
lazy from pit_tui.export.quantization import quantize_gguf
lazy from pit_tui.models.allocator import release_memory
lazy from pit_tui.models.hub import download_model, get_revision
lazy from pit_tui.models.llama import read_metadata
lazy from pit_tui.models.selection import choose_base_model

_NO_GGUF_REMEDY = "It can be trained, examined, and exported with `pit export --format peft` or `--format merged`."
_REFERENCE_QUANT = "Q8_0"
_COMPACT_QUANT = "Q4_K_M"
_MIN_COMPACT_BYTES = 2 * 10**9
"""Below this F16 size `auto` takes Q8_0 at once: Q4_K_M would save under 500 MB, and small models lose most by it."""
_MAX_VALIDATION_LOSS = 2
_DISK_BYTES_PER_PARAMETER = 3.7
"""F16, Q8_0 and Q4_K_M together."""


def check_disk_space(directory: Path, required_bytes: float) -> None:
    if shutil.disk_usage(directory).free < required_bytes:
        raise PitError(
            f"Exporting needs {format_bytes(int(required_bytes))} free in {directory}.",
            "Free some space and export again.",
        )


def find_gguf_error(model: str, model_directory: Path) -> PitError | None:
    """Return the error for a model that has no GGUF export. No weights are read."""
    if obstacle := find_gguf_obstacle(model_directory):
        return PitError(f"{model} has no GGUF export, and so no chat: {obstacle}.", _NO_GGUF_REMEDY)
    return None


def read_run_adapter(run: Run) -> StoredAdapter:
    return read_adapter(run.adapter_path, run.config.recipe.adapter.alpha, run.config.nf4, run.config.dtype)


def ensure_chat_model(workspace: Workspace, run: Run) -> EventStream[Path]:
    """Return the run's latest GGUF file. If it is missing or truncated, take the workspace's lock and build one."""
    if not run.active_gguf_path:
        with workspace.lock():
            yield StageStarted(stage="export")
            yield from export_merged_gguf(run, AUTO)
    assert run.active_gguf_path
    return run.active_gguf_path


def ensure_base_model(workspace: Workspace, source: Run | str | None) -> EventStream[Path]:
    """As `export_base_gguf`, but take the workspace's lock if the file has to be written."""
    path = yield from _get_base_gguf_path(workspace, source)
    if not _is_loadable(path):
        with workspace.lock():
            yield from export_base_gguf(workspace, source)
    return path


def export_base_gguf(workspace: Workspace, source: Run | str | None) -> EventStream[Path]:
    """Return a Q8_0 file of the weights that a run was trained against, of a named model, or of the default one."""
    path = yield from _get_base_gguf_path(workspace, source)
    if _is_loadable(path):
        return path
    if isinstance(source, Run):
        model, revision = source.config.model, source.config.revision
        adapter = read_run_adapter(source) if source.config.nf4 else None  # it names the weights that were NF4
    else:
        model, revision, adapter = choose_base_model(source), "", None
    model_directory = yield from _download_convertible_model(model, revision or None)
    with _create_temporary_path(path.parent, "F16") as f16_path, write_atomically(path) as temporary_path:
        yield from _write_f16(f16_path, MergedWeights(model_directory, adapter, apply_update=False), Path(model).name)
        quantize_gguf(f16_path, temporary_path, _REFERENCE_QUANT)
    return path


def export_merged_gguf(run: Run, quant: str) -> EventStream[ExportResult]:
    """Return the result of an intact, examined file of the run, writing it if need be. It becomes the one for chat."""
    if export := (yield from _find_intact_export(run, quant)):
        run.save_export(export)
        return export
    adapter = read_run_adapter(run)
    model_directory = yield from _download_convertible_model(run.config.model, run.config.revision)
    is_auto, validation_recall = quant == AUTO, None
    with _create_temporary_path(run.directory, "quantized") as candidate_path:
        with _create_temporary_path(run.directory, "F16") as f16_path:
            yield from _write_f16(f16_path, MergedWeights(model_directory, adapter), _get_model_name(run))
            if is_auto:
                quant, validation_recall = yield from _choose_quantization(run, f16_path, candidate_path)
            elif quant == "F16":
                f16_path.replace(candidate_path)
            else:
                quantize_gguf(f16_path, candidate_path, quant)
        export = yield from _examine_candidate(run, candidate_path, quant)
        # A K-quant that the user named may simply be too coarse, which is reported as a warning.
        if is_auto or quant in (_REFERENCE_QUANT, "F16"):
            _check_answers_survive(export)
        return _store_export(run, candidate_path, export.replace(chosen=is_auto, validation_recall=validation_recall))


def export_lora_gguf(run: Run, base_path: Path) -> EventStream[ExportResult]:
    """Return the result of an intact, examined GGUF adapter for `base_path`, writing it if need be."""
    if export := (yield from _find_intact_export(run, LORA)):
        return export
    adapter = read_run_adapter(run)
    model_directory = yield from _download_convertible_model(run.config.model, run.config.revision)
    with _create_temporary_path(run.directory, LORA) as candidate_path:
        yield from write_lora_gguf(candidate_path, model_directory, adapter, _get_model_name(run))
        export = yield from _examine_candidate(run, candidate_path, LORA, base_path)
        _check_answers_survive(export)
        return _store_export(run, candidate_path, export)


def _choose_quantization(run: Run, f16_path: Path, output_path: Path) -> EventStream[tuple[str, float | None]]:
    """Write Q4_K_M to `output_path` if it matches Q8_0 on the validation split, and else Q8_0. Return it and its score.

    The exam has no part in the choice, so its score is an unbiased one.
    """
    quantize_gguf(f16_path, output_path, _REFERENCE_QUANT)
    questions = run.questions
    if f16_path.stat().st_size < _MIN_COMPACT_BYTES or not select_validation_questions(questions):
        return _REFERENCE_QUANT, None
    reference_recall = yield from validate_gguf(output_path, _REFERENCE_QUANT, questions)
    with _create_temporary_path(run.directory, _COMPACT_QUANT) as compact_path:
        quantize_gguf(f16_path, compact_path, _COMPACT_QUANT)
        compact_recall = yield from validate_gguf(compact_path, _COMPACT_QUANT, questions)
        if reference_recall - compact_recall <= _MAX_VALIDATION_LOSS:
            compact_path.replace(output_path)
            return _COMPACT_QUANT, compact_recall
    yield Note(
        text=f"{_COMPACT_QUANT} scores {compact_recall:.0f}% on the validation questions, against "
        f"{reference_recall:.0f}% for {_REFERENCE_QUANT}, so the file is {_REFERENCE_QUANT}."
    )
    return _REFERENCE_QUANT, reference_recall


def _find_intact_export(run: Run, quant: str) -> EventStream[ExportResult | None]:
    for export in reversed(run.export_results):
        path = run.get_gguf_path(export.quant)
        if (export.chosen if quant == AUTO else export.quant == quant) and path.exists():
            if path.stat().st_size == export.size and export.sha256 in ("", compute_sha256(path)):
                return export
            path.unlink()
            yield Note(text=f"{path} was damaged, so it is being rebuilt.", warning=True)
    return None


def _examine_candidate(run: Run, path: Path, quant: str, base_path: Path | None = None) -> EventStream[ExportResult]:
    if not (report := run.report):
        raise PitError(f"Run {run.number} has not taken its exam.", "Run `pit train` to finish it.")
    return (yield from examine_gguf(path, quant, run.questions, report, base_path))


def _check_answers_survive(export: ExportResult) -> None:
    if has_lost_most_answers(export):
        raise PitError(
            f"llama.cpp doesn't run this model as it was trained: {format_export_summary(export)}.",
            "The run is kept. Try `pit export --quant F16`, reinstall llama-cpp-python, or use --format merged.",
        )


def _store_export(run: Run, candidate_path: Path, export: ExportResult) -> ExportResult:
    export = export.replace(sha256=compute_sha256(candidate_path))
    with write_atomically(run.get_gguf_path(export.quant)) as temporary_path:
        candidate_path.replace(temporary_path)
    run.save_export(export)
    return export


def _get_base_gguf_path(workspace: Workspace, source: Run | str | None) -> EventStream[Path]:
    if isinstance(source, Run):
        return workspace.base_model_directory / f"{source.config.base_model_hash}.gguf"
    model = choose_base_model(source)
    model_directory = yield from download_model(model, weights=False)
    return workspace.base_model_directory / f"{compute_hash(model, get_revision(model, model_directory))}.gguf"


def _download_convertible_model(model: str, revision: str | None) -> EventStream[Path]:
    if error := find_gguf_error(model, (yield from download_model(model, weights=False, revision=revision))):
        raise error
    return (yield from download_model(model, revision=revision))


def _write_f16(path: Path, weights: MergedWeights, model_name: str) -> EventStream[None]:
    check_disk_space(path.parent, weights.parameter_count * _DISK_BYTES_PER_PARAMETER)
    yield from write_model_gguf(path, weights, model_name)
    gc.collect()
    release_memory()  # llama.cpp may need the GPU next


@contextmanager
def _create_temporary_path(directory: Path, name: str) -> Iterator[Path]:
    path = directory / f".{name}.part"
    path.touch(mode=0o600)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _is_loadable(path: Path) -> bool:
    with suppress(FileNotFoundError):
        stat = path.stat()
        return _check_header(path, stat.st_size, stat.st_mtime_ns)
    return False


@cache
def _check_header(path: Path, size: int, modified_ns: int) -> bool:
    """Return whether llama.cpp finds every tensor within the file. The other arguments are the cache key."""
    try:
        return bool(read_metadata(path))
    except PitError:
        return False


def _get_model_name(run: Run) -> str:
    return f"{Path(run.config.model).name}, fine-tuned by pit"
