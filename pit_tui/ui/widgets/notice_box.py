"""The errors and warnings of the visible step."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Button, Static

from pit_tui.common.formatting import format_count, to_literal_text
from pit_tui.ui.step_state import Notice


class NoticeBox(Horizontal):
    def __init__(self) -> None:
        super().__init__()
        self.label = Static(id="notices")
        self.resume_button = Button("Resume", variant="warning", compact=True, action="app.retry_request")
        self.border_subtitle = "Escape hides this"

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self.label)
        yield self.resume_button

    def show_notices(self, notices: Sequence[Notice]) -> None:
        self.display = bool(notices)
        if notices:
            has_error = any(notice.severity == "error" for notice in notices)
            self.set_class(has_error, "error")
            self.border_title = "Error" if has_error else format_count(len(notices), "warning")
            self.label.update(to_literal_text("\n".join(notice.text for notice in notices)))
            self.resume_button.display = any(notice.is_resumable for notice in notices)
