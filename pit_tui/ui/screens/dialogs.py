"""A confirmation dialog and a form."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Button, Static, TextArea

from pit_tui.common.formatting import sanitize_text, to_literal_text
from pit_tui.ui.widgets.checkbox import CompactCheckbox


class ConfirmDialog(ModalScreen[bool]):
    BINDINGS: ClassVar = [("escape", "dismiss(False)", "Cancel")]

    def __init__(self, question: str, confirm_label: str) -> None:
        super().__init__(classes="dialog")
        self.question, self.confirm_label = question, confirm_label

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            yield Static(to_literal_text(self.question))
            with Horizontal(classes="controls"):
                yield Button(self.confirm_label, variant="primary", compact=True, action="screen.dismiss(True)")
                yield Button("Cancel", compact=True, action="screen.dismiss(False)")


class FormResult(NamedTuple):
    values: list[str]
    is_option_checked: bool


class FormField(TextArea):
    """A wrapping text field. Enter submits the form, and Ctrl+J starts a line."""

    BINDINGS: ClassVar = [
        Binding("enter", "screen.submit_form", show=False, priority=True),
        Binding("ctrl+j,shift+enter", "insert_newline", show=False),
    ]

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def action_insert_newline(self) -> None:
        self.insert("\n")


class FormDialog(ModalScreen[FormResult | None]):
    """`fields` maps each required field's label to its initial value. `option` is the label of a checkbox."""

    BINDINGS: ClassVar = [("escape", "dismiss(None)", "Cancel")]

    def __init__(self, heading: str, fields: Mapping[str, str], option: str = "", submit_label: str = "Save") -> None:
        super().__init__(classes="dialog")
        self.heading, self.option, self.submit_label = heading, option, submit_label
        self.fields = {
            label: FormField(sanitize_text(value), compact=True, highlight_cursor_line=False)
            for label, value in fields.items()
        }

    def compose(self) -> ComposeResult:
        with VerticalScroll(can_focus=False):
            yield Static(to_literal_text(self.heading, "bold"))
            for label, field in self.fields.items():
                yield Static(label, classes="label")
                yield field
            if self.option:
                yield CompactCheckbox(self.option)
            with Horizontal(classes="controls"):
                yield Button(self.submit_label, id="submit", variant="primary", compact=True)
                yield Button("Cancel", compact=True, action="screen.dismiss(None)")

    def on_mount(self) -> None:
        (self._find_empty_field() or self.query(FormField).first()).focus()

    def _find_empty_field(self) -> FormField | None:
        return next((field for field in self.fields.values() if not field.text.strip()), None)

    @on(Button.Pressed, "#submit")
    def action_submit_form(self) -> None:
        if empty_field := self._find_empty_field():
            empty_field.focus()
        else:
            values = [field.text.strip() for field in self.fields.values()]
            self.dismiss(FormResult(values, any(checkbox.value for checkbox in self.query(CompactCheckbox))))
