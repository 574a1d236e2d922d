"""A table that renders only its visible rows, so that its cost does not depend on its length."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from pit_tui.common.formatting import sanitize_text
from pit_tui.ui.step_state import Severity

_HEADER_HEIGHT = 1
_CURSOR_WIDTH = 2


class Column(NamedTuple):
    heading: str
    width: int = 0
    """A fixed width in cells, including the gap after the column."""
    fraction: float = 0
    """The column's share of the width that the fixed columns leave."""


class Cell(NamedTuple):
    text: str
    severity: Severity | None = None


class RowTable[T](ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar = {f"row-table--{name}" for name in ("header", "cursor", "success", "warning", "error")}
    BINDINGS: ClassVar = [
        Binding("up,k", "move_cursor(-1)", show=False),
        Binding("down,j", "move_cursor(1)", show=False),
        Binding("pageup", "move_cursor(-10)", show=False),
        Binding("pagedown", "move_cursor(10)", show=False),
        Binding("home", f"move_cursor({-(10**9)})", show=False),
        Binding("end", f"move_cursor({10**9})", show=False),
        Binding("enter", "select_row", show=False),
    ]

    class Highlighted(Message):
        """The cursor has moved, or the rows have changed."""

    class Selected(Message):
        """Enter was pressed on a row, or a row was double-clicked."""

    def __init__(self, columns: Sequence[Column], format_row: Callable[[T], Sequence[str | Cell]], id: str) -> None:
        super().__init__(id=id, classes="box")
        self.columns, self.format_row = columns, format_row
        self.items: Sequence[T] = ()
        self.cursor_index = 0

    @property
    def highlighted_item(self) -> T | None:
        return self.items[self.cursor_index] if self.items else None

    def set_items(self, items: Sequence[T], cursor_index: int | None = None) -> None:
        """Replace the rows. The cursor keeps its index unless `cursor_index` is given."""
        self.items, self.virtual_size = items, Size(1, len(items) + _HEADER_HEIGHT)
        self.set_cursor(self.cursor_index if cursor_index is None else cursor_index)

    def set_cursor(self, index: int) -> None:
        self.cursor_index = max(0, min(len(self.items) - 1, index))
        self.call_after_refresh(self._scroll_to_cursor)
        self.refresh()
        self.post_message(self.Highlighted())

    def _scroll_to_cursor(self) -> None:
        if self.size.height:  # a hidden table has no viewport, and would scroll past the row
            self.scroll_to_region(Region(0, self.cursor_index, 1, 1 + _HEADER_HEIGHT), animate=False)

    def on_show(self) -> None:
        self.call_after_refresh(self._scroll_to_cursor)

    def action_move_cursor(self, row_count: int) -> None:
        self.set_cursor(self.cursor_index + row_count)

    def action_select_row(self) -> None:
        self.post_message(self.Selected())

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y >= _HEADER_HEIGHT:
            self.set_cursor(offset.y - _HEADER_HEIGHT + self.scroll_offset.y)
            if event.chain == 2:
                self.action_select_row()

    def render_line(self, y: int) -> Strip:
        index = y - _HEADER_HEIGHT + self.scroll_offset.y
        if index >= len(self.items) or not self.items:
            return Strip.blank(self.scrollable_content_region.width, self.rich_style)
        if y < _HEADER_HEIGHT:
            headings = (column.heading for column in self.columns)
            return self._render_cells(headings, self.get_component_rich_style("row-table--header"))
        cells = self.format_row(self.items[index])
        if index == self.cursor_index:  # the marker is for terminals without colour
            return self._render_cells(cells, self.get_component_rich_style("row-table--cursor"), marker="›")
        return self._render_cells(cells, self.rich_style)

    def _render_cells(self, cells: Iterable[str | Cell], style: Style, marker: str = "") -> Strip:
        total_width = self.scrollable_content_region.width
        flexible_width = total_width - _CURSOR_WIDTH - sum(column.width for column in self.columns)
        segments = [Segment(marker.ljust(_CURSOR_WIDTH), style)]
        for column, cell in zip(self.columns, cells, strict=True):
            text, severity = cell if isinstance(cell, Cell) else Cell(cell)
            width = max(2, column.width or int(column.fraction * flexible_width))
            text = " ".join(sanitize_text(text).split())
            if cell_len(text) >= width:
                text = set_cell_size(text, width - 2) + "…"
            color = self.get_component_rich_style(f"row-table--{severity}").color if severity else None
            segments.append(Segment(set_cell_size(text, width), style + Style(color=color)))
        return Strip(segments).adjust_cell_length(total_width, style)
