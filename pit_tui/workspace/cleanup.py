"""Deleting obsolete runs and caches."""

from collections.abc import Iterator
from contextlib import suppress

from pit_tui.common.files import get_directory_size
from pit_tui.workspace.layout import (
    RUN_EXPORT_FILES,
    RUN_FILES,
    RUN_SCRATCH_FILES,
    delete_cache_workspace,
    list_cache_files,
)
from pit_tui.workspace.outputs import detach_outputs, find_exports
from pit_tui.workspace.runs import Run, get_current_run, list_runs
from pit_tui.workspace.workspace import Workspace

MAX_UNFINISHED_RUN_AGE = 2
"""An unfinished run is deleted once the current run's number exceeds its own by more than this."""


def delete_run(run: Run) -> None:
    """Delete the files that pit wrote for `run`, and its directory if that leaves it empty."""
    if run.workspace.settings.current == run.number:
        run.workspace.update_settings(current=None)
    detach_outputs(run.workspace, run.number)
    run.delete_files(RUN_FILES)
    with suppress(OSError):
        run.directory.rmdir()


def delete_obsolete_runs(workspace: Workspace) -> Iterator[str]:
    """Delete abandoned runs and those that know a removed document, and yield a notice for each."""
    current = get_current_run(workspace)
    for run in list_runs(workspace):
        if run.config.knows_removed and not current.config.knows_removed:
            copies = [*find_exports(workspace, [run.number])[0], *map(str, run.list_foreign_files())]
            delete_run(run)
            notice = f"Deleted run {run.number}, which knew a removed document."
            yield f"{notice} Its copies remain: {', '.join(copies)}" if copies else notice
        elif run.number < current.number - MAX_UNFINISHED_RUN_AGE and not run.adapter_path.exists():
            delete_run(run)
            yield f"Deleted run {run.number}, which was never finished."


def delete_partial_files(workspace: Workspace) -> None:
    """Delete what a crash left behind, including the files of a run that has no configuration."""
    workspace.delete_partial_files()
    for directory in workspace.list_run_directories():
        if not (run := Run(workspace, int(directory.name))).config_path.exists():
            delete_run(run)


def prune_workspace(workspace: Workspace) -> int:
    """Delete caches, obsolete runs, and the exports of all runs but the current one. Return the bytes freed."""
    with workspace.lock():
        initial_size = get_directory_size(workspace.directory)
        for run in list_runs(workspace):
            if run.config.knows_removed or not run.adapter_path.exists():
                delete_run(run)
            elif run.number != workspace.settings.current:
                run.delete_files((*RUN_SCRATCH_FILES, *RUN_EXPORT_FILES))
        for path in list_cache_files(workspace.base_model_directory):
            path.unlink()
        delete_cache_workspace(workspace.training_split_directory)
        delete_partial_files(workspace)
        return max(0, initial_size - get_directory_size(workspace.directory))
