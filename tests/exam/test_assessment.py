import pytest

from pit_tui.exam.assessment import find_failures, find_warnings, grade_report
from pit_tui.exam.formatting import format_headline, format_score_rows
from pit_tui.pipeline.updates import has_general_regression
from pit_tui.schemas.report import Answer, ProbeResults, Report, Scores


def create_report(recall=60, general=25, chat=6, **fields):
    defaults = {
        "run": 1,
        "questions": 40,
        "before": Scores(exact=0, recall=3, rouge_l=0),
        "after": Scores(exact=0, recall=recall, rouge_l=0),
        "probes_before": ProbeResults(general=26, general_of=30, chat=6, chat_of=6),
        "probes_after": ProbeResults(general=general, general_of=30, chat=chat, chat_of=6),
        "answers": (),
    }
    return Report(**defaults | fields)


@pytest.mark.parametrize(
    ("change", "expected"), [({"recall": 3}, "no more"), ({"general": 15}, "general"), ({"chat": 2}, "everyday")]
)
def test_run_that_learned_nothing_or_regressed_fails(change, expected):
    report = create_report(**change)
    [failure] = find_failures(report)
    assert expected in failure
    assert (grade_report(report), find_warnings(report)) == ("failed", [failure])


def test_poor_run_has_a_warning_but_does_not_fail():
    report = create_report(recall=19)
    assert (grade_report(report), find_failures(report)) == ("poor", [])
    assert "poor result: 19%" in find_warnings(report)[0]
    assert (grade_report(create_report()), find_warnings(create_report())) == ("good", [])
    assert grade_report(create_report(recall=0, questions=0)) == "unexamined"


def test_manual_marks_count_and_are_disclosed():
    miss = Answer(question="Q", expected="A", source="", before="", after="", right_before=False, right_after=False)
    report = create_report(recall=0, questions=1, answers=(miss.toggle_correct(),))
    assert grade_report(report) == "good"
    assert "1 of 1" in format_headline(report)
    assert "1 mark changed by hand" in format_headline(report)


def test_optional_measures_have_a_row_only_when_measured():
    rows = format_score_rows(create_report(unsupported=0, coverage=87.5))
    assert rows[1:3] == [("Unsupported replies", "", "0%"), ("Excerpts it can quote", "", "88%")]
    assert format_score_rows(create_report()) == [rows[0], *rows[3:]]


@pytest.mark.parametrize(("current", "previous", "expected"), [(24, 28, False), (23, 24, True), (22, 22, False)])
def test_updates_may_not_reduce_general_knowledge(current, previous, expected):
    assert has_general_regression(create_report(general=current), create_report(general=previous)) == expected
