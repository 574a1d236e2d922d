"""Judging a run by its exam report."""

from typing import Literal

from pit_tui.schemas.report import Report

type Grade = Literal["good", "poor", "failed", "unexamined"]

MIN_GOOD_PERCENT = 50
_MIN_QUESTIONS_TO_FAIL = 5
_MIN_PROBE_RETENTION = 0.75


def find_failures(report: Report) -> list[str]:
    """Return the reasons why the run must not replace another."""
    before, after = report.probes_before, report.probes_after
    failures = []
    if report.questions >= _MIN_QUESTIONS_TO_FAIL and report.after.recall <= report.before.recall:
        failures.append("It answers no more questions than the base model.")
    if after.general < _MIN_PROBE_RETENTION * before.general - 1:
        failures.append("It lost much of its general knowledge.")
    if after.chat < _MIN_PROBE_RETENTION * before.chat - 1:
        failures.append("It got worse at everyday requests.")
    return failures


def grade_report(report: Report) -> Grade:
    """Grade the run. A poor run is used like a good one, with a warning. Manual marks count."""
    if find_failures(report):
        return "failed"
    if not report.questions:
        return "unexamined"
    return "poor" if get_correct_percent(report) < MIN_GOOD_PERCENT else "good"


def find_warnings(report: Report) -> list[str]:
    """Return what the user should know before relying on the run. A good run has no warning."""
    match grade_report(report):
        case "failed":
            return find_failures(report)
        case "unexamined":
            return ["There were too few questions to hold any out for an exam."]
        case "poor":
            return [
                f"This is a poor result: {get_correct_percent(report):.0f}% correct, so most answers are wrong or "
                "missing. Try a larger model, longer training or fewer documents; `pit search` needs no training."
            ]
        case "good":
            return []


def get_correct_percent(report: Report) -> float:
    """Return the fine-tuned model's score, with manual marks applied."""
    changed_count = sum(1 if answer.right_after else -1 for answer in report.answers if answer.overruled)
    return report.after.recall + 100 * changed_count / max(1, report.questions)
