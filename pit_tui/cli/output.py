"""Writing text, tables and JSON to the terminal."""

import json
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table

from pit_tui.common.errors import to_user_error
from pit_tui.common.formatting import to_literal_text

stdout_console = Console(highlight=False)
stderr_console = Console(stderr=True, highlight=False)


def print_text(text: object = "", style: str = "", console: Console = stdout_console, wrap: bool = False) -> None:
    """With `wrap`, a terminal's lines break between words. Without it, a long path or command can be copied whole."""
    console.print(to_literal_text(text, style), soft_wrap=not (wrap and console.is_terminal))


def print_error(error: Exception) -> None:
    print_text(f"Error: {to_user_error(error)}", "red", stderr_console)


def print_json(value: object) -> None:
    print(json.dumps(value, default=lambda record: record.model_dump(mode="json")), flush=True)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, show_header=any(columns))
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*map(to_literal_text, row))
    console = stdout_console if stdout_console.is_terminal else Console(width=10_000)  # a piped row is never wrapped
    console.print(table)


def truncate_line(text: str, max_length: int = 66) -> str:
    """Return `text` on one line of at most `max_length` characters."""
    text = " ".join(text.split())
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"
