"""A dialog for choosing a file or a directory."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from rich.text import Text, TextType
from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, DirectoryTree, Static

from pit_tui.common.formatting import to_literal_text


class FileTree(DirectoryTree):
    ICON_NODE, ICON_NODE_EXPANDED, ICON_FILE = "▸ ", "▾ ", "  "

    def filter_paths(self, paths: Iterable[Path]) -> Iterable[Path]:
        return [path for path in paths if not path.name.startswith(".")]

    def process_label(self, label: TextType) -> Text:
        return to_literal_text(" ".join(str(label).splitlines()))


class FileBrowser(ModalScreen[Path | None]):
    BINDINGS: ClassVar = [
        ("escape", "dismiss(None)", "Cancel"),
        ("a", "select_path", "Add"),
        ("backspace", "open_parent", "Up"),
    ]

    def __init__(self) -> None:
        super().__init__(classes="dialog tall")

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Static("Enter opens a folder or adds a file. A adds a whole folder.", classes="muted")
            yield FileTree(Path.cwd())
            with Horizontal(classes="controls"):
                yield Button("Add", variant="primary", compact=True, action="screen.select_path")
                yield Button("Up (Backspace)", compact=True, action="screen.open_parent")
                yield Button("Cancel", compact=True, action="screen.dismiss(None)")

    @on(DirectoryTree.FileSelected)
    def action_select_path(self) -> None:
        if (node := self.query_one(FileTree).cursor_node) and node.data:
            self.dismiss(node.data.path)

    def action_open_parent(self) -> None:
        tree = self.query_one(FileTree)
        tree.path = Path(tree.path).parent
