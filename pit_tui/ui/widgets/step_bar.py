"""The bar at the top: each step with its state, and a hint about what to do next."""

from collections.abc import Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from pit_tui.ui.step_state import StepState

_SYMBOLS = {"success": "✓", "warning": "!", "error": "✗"}


class StepTab(Static):
    ALLOW_SELECT = False

    async def on_click(self) -> None:
        await self.app.run_action(f"show_pane('{self.name}')")


class StepBar(Vertical):
    def __init__(self, titles: Sequence[str]) -> None:
        super().__init__()
        self.tabs = [StepTab(f"{number} {title}\n", name=title) for number, title in enumerate(titles, 1)]
        self.hint = Static(id="hint")

    def compose(self) -> ComposeResult:
        yield Horizontal(*self.tabs)
        yield self.hint

    def show_states(self, states: Mapping[str, StepState], visible_step: str, running_step: str | None) -> None:
        for number, tab in enumerate(self.tabs, 1):
            text, severity = states.get(tab.name or "", StepState(""))
            symbol = _SYMBOLS[severity] if severity else str(number)
            if tab.name == running_step:
                symbol, text, severity = "●", "working", None
            title = (f"{symbol} {tab.name}", "bold underline" if tab.name == visible_step else "")
            tab.update(Text.assemble(title, (f"\n{text}", "dim")), layout=False)
            tab.set_class(tab.name == visible_step, "current")
            for class_name in _SYMBOLS:
                tab.set_class(severity == class_name, class_name)

    def show_hint(self, text: str) -> None:
        self.hint.update(Text(text), layout=False)
