"""Reading lines from the user."""

import sys
from collections.abc import Sequence

lazy from prompt_toolkit import PromptSession
lazy from prompt_toolkit.completion import WordCompleter
lazy from prompt_toolkit.output import create_output

from pit_tui.cli.output import stderr_console


class LineReader:
    """Reads from a terminal with line editing and history, or else from a pipe.

    History stays in memory, since a file would keep the text of removed documents.
    """

    def __init__(self, completions: Sequence[str] = ()) -> None:
        self.is_interactive = sys.stdin.isatty()
        self._session: PromptSession[str] | None = None
        if self.is_interactive and stderr_console.is_terminal:
            self._session = PromptSession(
                completer=WordCompleter(list(completions), sentence=True),
                complete_while_typing=False,
                reserve_space_for_menu=0,
                output=create_output(sys.stderr),
            )

    def read_line(self, prompt: str) -> str | None:
        """Return the next line without surrounding whitespace, or None at the end of input."""
        if not self._session:
            if self.is_interactive:
                print(prompt, end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            return line.strip() if line else None
        while True:
            try:
                return self._session.prompt(prompt).strip()
            except EOFError:
                return None
            except KeyboardInterrupt:
                if not self._session.default_buffer.text:  # Ctrl-C discards typed text, and exits on an empty line
                    raise
