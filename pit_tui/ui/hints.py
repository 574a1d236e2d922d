"""The hint under the step bar."""

from collections.abc import Mapping, Sequence

from pit_tui.ui.snapshot import Snapshot
from pit_tui.ui.step_state import Notice


def build_hint(snapshot: Snapshot, notices: Mapping[str, Sequence[Notice]], is_job_running: bool) -> str:
    """Return the most urgent thing to know or do. `notices` has each step's, in the order of the F keys."""
    if is_job_running:
        return "You can look around meanwhile. Ctrl+S saves and stops."
    if failed_step := _find_step(notices, "error"):
        return f"There is an error on {failed_step}."
    if _has_unlearned_secret(snapshot):
        return "A document seems to hold a password. Check it (F1) before Ctrl+R teaches it."
    if problem := _describe_problem(snapshot):
        return problem
    if warned_step := _find_step(notices, "warning"):
        return f"Please read the warning on {warned_step}."
    if snapshot.status.current and not snapshot.status.current.exports:
        return "Next: chat with it (F5), or export it (F6)."
    return "All done. Chat with it (F5), or take the file elsewhere (F6)."


def _has_unlearned_secret(snapshot: Snapshot) -> bool:
    paths = (document.path for document in snapshot.status.documents if document.state in ("new", "changed"))
    return any(path in snapshot.documents and snapshot.documents[path].secrets for path in paths)


def _find_step(notices: Mapping[str, Sequence[Notice]], severity: str) -> str | None:
    for number, (step, step_notices) in enumerate(notices.items(), 1):
        if any(notice.severity == severity for notice in step_notices):
            return f"{step} (F{number})"
    return None


def _describe_problem(snapshot: Snapshot) -> str | None:
    """Return why the workspace has no good, up-to-date model, or None if it has one."""
    current = snapshot.status.current
    if snapshot.knows_removed:
        remedy = "Ctrl+R trains one that doesn't" if snapshot.status.documents else "Add another, then Ctrl+R"
        return f"The model still knows a removed document. {remedy}."
    if not snapshot.status.documents:
        return "Next: add a file or folder, or try the samples."
    if snapshot.has_unfinished_run:
        return "Next: Ctrl+R goes on with the run that was stopped."
    if not current:
        return "Next: Ctrl+R does the rest: questions, training, quiz and export."
    if snapshot.rejected_run:
        return (
            f"Run {snapshot.rejected_run} failed its quiz, so run {current.run} still answers. Try other settings (F3)."
        )
    if snapshot.is_stale:
        return "Next: Ctrl+R teaches what has changed."
    match snapshot.grade:
        case "failed":
            return "This run failed its quiz (F4). Try another model or recipe (F3)."
        case "poor":
            return "It gets most answers wrong (F4). Try a larger model (F3), or fewer documents."
        case "unexamined":
            return "It is untested: there were too few questions for a quiz. Try it in Chat (F5)."
    return None
