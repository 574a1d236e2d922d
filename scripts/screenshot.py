"""Make the README's picture: ask a workspace's model questions in the app's chat, and save the screen as SVG."""

import argparse
import asyncio
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from textual.pilot import Pilot
from textual.widgets import Input

from pit_tui.ui.app import PitApp
from pit_tui.ui.widgets.chat_turn import ChatTurn
from pit_tui.workspace.workspace import Workspace

TIMEOUT_SECONDS = 600


async def wait_until(pilot: Pilot[None], condition: Callable[[], object]) -> None:
    await pilot.pause(0.3)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not condition():
            await pilot.pause(0.3)


async def capture_chat(workspace: Workspace, questions: Sequence[str], size: tuple[int, int]) -> str:
    """Print each question's verdict and reply, and return the final screen."""
    app = PitApp(workspace)
    async with app.run_test(size=size) as pilot:
        await wait_until(pilot, lambda: app.snapshot)
        await pilot.press("f5")
        for question in questions:
            app.query_one("#message", Input).value = question
            await pilot.press("enter")
            await wait_until(pilot, lambda: not app.job)
            turn = app.query(ChatTurn).last()
            if not turn.attribution:
                sys.exit(" ".join(notice.text for notice in app.notices["Chat"]))
            print(f"{question}\n  [{turn.attribution.verdict}] {turn.reply}")
        await pilot.pause(1)
        return re.sub(r"@font-face \{.*?\}", "", app.export_screenshot(), flags=re.DOTALL)  # it would fetch a font


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="a workspace with a finished run")
    parser.add_argument("questions", nargs="+", help="about three fit the default size")
    parser.add_argument("--size", type=int, nargs=2, default=(100, 27), metavar=("COLUMNS", "ROWS"))
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "docs/screenshot.svg")
    options = parser.parse_args()
    screenshot = asyncio.run(capture_chat(Workspace(options.workspace), options.questions, tuple(options.size)))
    options.out.write_text(screenshot, "utf-8")
