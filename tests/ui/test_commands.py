from pit_tui.ui.app import STEP_PANES
from pit_tui.ui.commands import PANE_COMMANDS


def test_every_palette_command_names_an_action_of_its_pane():
    for pane_type in STEP_PANES:
        for action in PANE_COMMANDS[pane_type.TITLE]:
            assert action.startswith("app.") or hasattr(pane_type, f"action_{action}")
