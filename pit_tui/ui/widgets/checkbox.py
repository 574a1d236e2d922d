"""A checkbox whose state is visible without colour."""

from textual.widgets import Checkbox


class CompactCheckbox(Checkbox):
    def __init__(self, label: str, id: str | None = None) -> None:
        super().__init__(label, compact=True, id=id)

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "✓" if self.value else " "
