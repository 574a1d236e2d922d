"""The record of the files that pit exports: only these are overwritten, and none is added to the library."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_atomically, write_records
from pit_tui.schemas.output import Output
from pit_tui.workspace.hashing import compute_file_digest
from pit_tui.workspace.layout import is_workspace_file
from pit_tui.workspace.runs import Run
from pit_tui.workspace.workspace import Workspace


def read_outputs(workspace: Workspace) -> list[Output]:
    """Return every record, oldest first. Overwritten versions stay, since a copy of one may exist."""
    return workspace.read_records(workspace.outputs_path, Output)


def is_own_output(workspace: Workspace, path: Path) -> bool:
    """Return whether the file at `path` is byte for byte one that pit wrote there."""
    location = _get_location(path)
    digests = {output.digest for output in read_outputs(workspace) if output.location == location}
    return bool(digests) and path.is_file() and compute_file_digest(path) in digests


def is_own_ollama_model(workspace: Workspace, name: str) -> bool:
    return any((output.kind, output.location) == ("ollama", name) for output in read_outputs(workspace))


def check_output_path(workspace: Workspace, path: Path, force: bool = False) -> None:
    """Raise unless `path` can be written without losing a file. `force` allows overwriting a user's file."""
    if path.is_dir() or not path.parent.is_dir():
        reason = "it is a directory" if path.is_dir() else "its directory doesn't exist"
        raise PitError(f"Can't write {path}: {reason}.", "Give a file name in a directory that exists.")
    if not os.access(path.parent, os.W_OK):
        raise PitError(f"Can't write {path}: the directory is read-only.", "Choose another directory.")
    location = _get_location(path)
    if is_workspace_file(Path(location)):
        raise PitError(f"Can't write {path}: it is among a workspace's own files.", "Choose another path.")
    if force or not path.exists() or not path.stat().st_size or is_own_output(workspace, path):
        return
    is_recorded = any(output.location == location for output in read_outputs(workspace))
    reason = "has changed since pit wrote it" if is_recorded else "exists, and pit didn't write it"
    raise PitError(f"{path} {reason}.", "Choose another name, or replace it with --force.")


@contextmanager
def write_output(
    workspace: Workspace, path: Path, run: Run | None = None, documents: Iterable[str] = ()
) -> Iterator[Path]:
    """Yield a temporary path that is recorded and moved to `path` if the block succeeds. The caller holds the lock.

    The file holds the content of `run`, or of the documents whose ids are in `documents`.
    """
    with write_atomically(path) as temporary_path:
        yield temporary_path
        output = Output(location=_get_location(path), digest=compute_file_digest(temporary_path))
        _append_output(workspace, output, run, documents)  # first, so that a crash leaves no unrecorded file


def record_output(
    workspace: Workspace,
    path: Path,
    run: Run | None = None,
    documents: Iterable[str] = (),
    directory: Path | None = None,
) -> None:
    """Record a file that pit has just written, perhaps as part of an exported `directory`."""
    output = Output(
        location=_get_location(path),
        digest=compute_file_digest(path),
        directory=str(directory.resolve()) if directory else "",
    )
    _append_output(workspace, output, run, documents)


def record_ollama_model(workspace: Workspace, name: str, run: Run) -> None:
    _append_output(workspace, Output(kind="ollama", location=name), run, ())


def find_exports(
    workspace: Workspace, run_numbers: Collection[int], document_ids: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """Return the exports of these runs or documents: those still in place, and the paths of moved or deleted ones."""
    latest = {(output.kind, output.location): output for output in read_outputs(workspace)}
    present, missing, ids = [], [], set(document_ids)
    for output in latest.values():
        if output.run not in run_numbers and ids.isdisjoint(output.documents):
            continue
        if output.kind == "ollama":
            present.append(f"Ollama's {output.location}")
        elif Path(output.location).exists():
            present.append(output.directory or output.location)
        elif not (output.directory and Path(output.directory).exists()):
            missing.append(output.directory or output.location)
    return list(dict.fromkeys(present)), list(dict.fromkeys(missing))


def detach_outputs(workspace: Workspace, run_number: int) -> None:
    """Clear a deleted run's number from the records, since a later run may get the same number."""
    outputs = read_outputs(workspace)
    if any(output.run == run_number for output in outputs):
        detached = (output.replace(run=None) if output.run == run_number else output for output in outputs)
        write_records(workspace.outputs_path, detached)


def _append_output(workspace: Workspace, output: Output, run: Run | None, documents: Iterable[str]) -> None:
    if is_workspace_file(Path(output.location)):  # it is deleted with its run
        return
    document_ids = tuple(run.config.document_versions if run else documents)
    output = output.replace(run=run.number if run else None, documents=document_ids)
    write_records(workspace.outputs_path, [*(other for other in read_outputs(workspace) if other != output), output])


def _get_location(path: Path) -> str:
    """Return the absolute path that a write replaces: a symbolic link itself, not its target."""
    return str(path.parent.resolve() / path.name)
