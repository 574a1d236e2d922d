"""`pit quiz --interactive`: pit asks, and the user answers."""

from rich.console import Group
from rich.table import Table

from pit_tui.cli.chat import request_reply
from pit_tui.cli.input import LineReader
from pit_tui.cli.output import print_text, stderr_console, stdout_console
from pit_tui.cli.progress import Session
from pit_tui.common.formatting import to_literal_text
from pit_tui.exam.formatting import format_attribution, format_source
from pit_tui.pipeline.practice import PracticeSession, suggest_correct
from pit_tui.schemas.chat import build_user_messages
from pit_tui.schemas.question import Question
from pit_tui.workspace.workspace import Workspace


def run_practice(workspace: Workspace, device: str | None) -> None:
    """Ask questions until the end of input. Without a fine-tuned model, only the source is shown."""
    practice, reader = PracticeSession(workspace), LineReader()
    marks: list[bool] = []
    print_text("Type your answer, or press Enter to pass. Ctrl-D ends the quiz.", "dim", stderr_console)
    with Session(device) as session:
        while True:
            question = practice.select_question()
            print_text(f"\n{question.text}", "bold")
            if (typed := reader.read_line("> ")) is None or typed.lower() == "/quit":
                break
            _print_answers(session, workspace, practice, question)
            correct = _confirm_mark(reader, suggest_correct(question, typed)) if typed else False
            if correct is None:
                break
            practice.record_answer(question, correct)
            marks.append(correct)
    progress = practice.count_progress()
    print_text(
        f"\nYou got {sum(marks)} of {len(marks)} right. "
        f"Learned: {progress.learned_count} of {progress.total_count}; due for review: {progress.due_count}."
    )


def _print_answers(session: Session, workspace: Workspace, practice: PracticeSession, question: Question) -> None:
    columns: dict[str, Group] = {}
    if workspace.settings.current is not None:
        result = request_reply(session, workspace, build_user_messages(question.text))
        check = format_attribution(result.attribution.replace(related=()), show_text=False)
        columns["The model"] = Group(to_literal_text(result.reply), check)
    columns["The source"] = Group(format_source(practice.get_source(question)))
    table = Table(box=None, pad_edge=False, expand=True, padding=(0, 2))
    for heading in columns:
        table.add_column(heading, ratio=1, overflow="fold")
    table.add_row(*columns.values())
    stdout_console.print(table)


def _confirm_mark(reader: LineReader, suggested: bool) -> bool | None:
    """Return the user's own mark, or None at the end of input. Enter accepts `suggested`."""
    marks = {"": suggested, "y": True, "yes": True, "n": False, "no": False}
    while (line := reader.read_line(f"Were you right? [{'Y/n' if suggested else 'y/N'}] ")) is not None:
        if line.lower() in marks:
            return marks[line.lower()]
    return None
