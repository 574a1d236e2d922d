"""A dialog for choosing a name from a table, or typing another."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from pit_tui.common.formatting import to_literal_text
from pit_tui.ui.widgets.row_table import Cell, Column, RowTable


class Choice(NamedTuple):
    name: str
    cells: Sequence[str | Cell]
    description: str = ""


class Picker(ModalScreen[str | None]):
    """The result is the chosen `Choice.name`, or the text typed into the field under the table."""

    BINDINGS: ClassVar = [("escape", "dismiss(None)", "Cancel")]

    def __init__(
        self, heading: str, columns: Sequence[Column], choices: Sequence[Choice], current_name: str, placeholder: str
    ) -> None:
        super().__init__(classes="dialog picker")
        self.heading, self.choices, self.current_name, self.placeholder = heading, choices, current_name, placeholder
        self.initial_name = ""
        self.table = RowTable[Choice](columns, lambda choice: choice.cells, "choices")

    def compose(self) -> ComposeResult:
        with Vertical() as box:
            box.border_title = self.heading
            box.border_subtitle = "Enter chooses · Tab to type another · Escape cancels"
            yield self.table
            yield Static(id="description")
            yield Input(placeholder=self.placeholder, compact=True)

    def on_mount(self) -> None:
        self.call_after_refresh(self._show_choices)

    def set_choices(self, choices: Sequence[Choice], current_name: str) -> None:
        """Replace the rows. The cursor goes to `current_name`, unless the user has moved it."""
        self.choices, self.current_name = choices, current_name
        if self.table.is_mounted:
            self._show_choices()

    def _show_choices(self) -> None:
        highlighted = self.table.highlighted_item
        has_moved = highlighted is not None and highlighted.name != self.initial_name
        name = highlighted.name if highlighted and has_moved else self.current_name
        index = next((index for index, choice in enumerate(self.choices) if choice.name == name), 0)
        self.table.set_items(self.choices, index)
        if not has_moved:
            self.initial_name = self.choices[index].name

    @on(RowTable.Highlighted)
    def show_description(self) -> None:
        choice, label = self.table.highlighted_item, self.query_one("#description", Static)
        label.display = any(item.description for item in self.choices)
        label.update(to_literal_text(choice.description if choice else ""))

    @on(RowTable.Selected)
    def select_row(self) -> None:
        if choice := self.table.highlighted_item:
            self.dismiss(choice.name)

    @on(Input.Submitted)
    def select_typed_name(self, event: Input.Submitted) -> None:
        if name := event.value.strip():
            self.dismiss(name)
