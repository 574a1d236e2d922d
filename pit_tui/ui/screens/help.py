"""The help screen."""

from typing import ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

_ROWS = (
    ("Documents", "Add the files that the model should learn."),
    ("Questions", "A local model writes questions about them. You may edit them."),
    ("Train", "The model studies the questions and the text."),
    ("Quiz", "An exam shows what it learned. It can also quiz you."),
    ("Chat", "It answers from memory. Each reply is then checked."),
    ("Export", "One file, for llama.cpp or Ollama."),
    ("", ""),
    ("Ctrl+R", "Run every step, or go on from where it stopped"),
    ("Ctrl+S", "Save and stop"),
    ("F1-F6, 1-6", "Go to a step"),
    ("Tab", "Next control. The bottom line shows the keys that work there"),
    ("Ctrl+L", "Switch to another library, or start one"),
    ("Ctrl+P", "Search all commands"),
    ("Ctrl+T", "Light or dark"),
    ("Escape", "Hide this step's errors and warnings"),
    ("Ctrl+Q", "Quit"),
)


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar = [("escape,question_mark,enter,q", "dismiss", "Close")]

    def __init__(self) -> None:
        super().__init__(classes="dialog")

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        for name, description in _ROWS:
            table.add_row(Text(name, "bold"), description)
        with VerticalScroll():
            yield Static("pit teaches a local model your documents. Escape closes this.\n", classes="muted")
            yield Static(table)

    def on_click(self) -> None:
        self.dismiss()
