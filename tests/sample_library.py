"""A small library and a scripted model, for the tests of search, reply checks and chat."""

from types import SimpleNamespace

from pit_tui.pipeline import chat
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.workspace import Workspace

FILES = {
    "lease.md": (
        "# Lease\n\n## Rent\n\nThe rent is £950.50 a month, due on the first. Do not pay it in cash.\n\n"
        "## Repairs\n\nReport a leak to Marta Oyelaran within two days. She keeps the spare key.\n"
    ),
    "network.md": "# Network\n\nThe guest password is BlueHeron7. The freezer alarm rings above -18 degrees.\n",
    "gyms.csv": "gym,fee,opens\nNorthside,£31,06:30\nRiverside,£44,07:15\n",
}
RENT = "Lease, Rent: The rent is £950.50 a month, due on the first. Do not pay it in cash."
REPAIRS = "Lease, Repairs: Report a leak to Marta Oyelaran within two days. She keeps the spare key."


def add_files(workspace, directory, files):
    directory.mkdir(exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text, "utf-8")
    with workspace.lock():
        add_paths(workspace, [directory / name for name in files])


def create_library(directory, files=FILES):
    workspace = Workspace(directory / "workspace")
    add_files(workspace, directory / "documents", files)
    return workspace


def script_models(monkeypatch, directory, reply):
    """Make every model give `reply`. Return a state whose `run` is the current run's number.

    Its `calls` get the file name and the messages of each generation, and `closed` the name of each closed file.
    """
    state = SimpleNamespace(run=1, calls=[], closed=[])

    class ScriptedModel:
        finish_reason, prompt_token_count, reply_token_count = "stop", 1, 1

        def __init__(self, path):
            self.name = path.name

        def generate_reply(self, messages, max_new_tokens=None):
            state.calls.append((self.name, [message.content for message in messages]))
            yield from reply

        def close(self):
            state.closed.append(self.name)

    def ensure_file(name):
        yield from ()
        if not (path := directory / name).exists():
            path.touch()
        return path

    monkeypatch.setattr(chat, "GGUFModel", ScriptedModel)
    monkeypatch.setattr(chat, "_loaded_models", {})
    monkeypatch.setattr(chat, "get_current_run", lambda _: SimpleNamespace(number=state.run))
    monkeypatch.setattr(chat, "ensure_chat_model", lambda _, run: ensure_file(f"run{run.number}"))
    monkeypatch.setattr(chat, "ensure_base_model", lambda *_: ensure_file("base"))
    return state
