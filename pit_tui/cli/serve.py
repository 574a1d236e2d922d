"""`pit serve`."""

from typing import Annotated
lazy import socket
lazy from contextlib import closing, suppress
lazy from functools import partial

import typer
lazy import uvicorn

from pit_tui.cli.options import DeviceOption, LibraryOption, WorkspaceOption
from pit_tui.common.errors import PitError
lazy from pit_tui.cli.output import print_text, stderr_console
lazy from pit_tui.cli.progress import Session
lazy from pit_tui.pipeline.serve import MODEL_NAME, create_app
lazy from pit_tui.pipeline.serve_access import AccessPolicy, is_loopback
lazy from pit_tui.pipeline.serve_queue import ReplyQueue
lazy from pit_tui.schemas.chat import build_user_messages
lazy from pit_tui.schemas.requests import ReplyRequest
lazy from pit_tui.worker.client import Worker
lazy from pit_tui.workspace.libraries import open_workspace
lazy from pit_tui.workspace.runs import get_current_run

DEFAULT_PORT = 8765
_SHUTDOWN_TIMEOUT_SECONDS = 3

commands = typer.Typer()


@commands.command("serve")
def run_server(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free port.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but a loopback address needs a key.")] = "127.0.0.1",
    api_key: Annotated[
        str | None, typer.Option(envvar="PIT_API_KEY", metavar="KEY", help="The key that clients must send.")
    ] = None,
    allowed_origins: Annotated[
        list[str] | None, typer.Option("--allow-origin", metavar="URL", help="A web page that may call the server.")
    ] = None,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
) -> None:
    """Serve the fine-tuned model through an OpenAI-compatible API."""
    policy = build_access_policy(host, api_key, allowed_origins or [])
    workspace = open_workspace(directory, library)
    get_current_run(workspace)
    with open_listener(host, port) as listener, Session(device) as session:
        # One token loads the model, and exports it first if necessary, while progress can be shown.
        session.run(
            ReplyRequest(workspace=workspace.directory, messages=tuple(build_user_messages("Hello")), max_new_tokens=1)
        )
        address = f"[{host}]" if ":" in host else host
        url = f"http://{address}:{listener.getsockname()[1]}/v1"
        print_text(f'Serving the model "{MODEL_NAME}" at {url}. Ctrl-C stops it.', "bold", stderr_console)
        if not policy.loopback_only:
            print_text("Traffic is not encrypted: use a network that you trust.", "yellow", stderr_console)
        with closing(ReplyQueue(partial(Worker, device), session.worker)) as queue, suppress(KeyboardInterrupt):
            config = uvicorn.Config(
                create_app(workspace, queue, policy),
                log_level="warning",
                ws="none",
                timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
            )
            uvicorn.Server(config).run([listener])


def build_access_policy(host: str, api_key: str | None, allowed_origins: list[str]) -> AccessPolicy:
    api_key = (api_key or "").strip()
    if not is_loopback(host) and not api_key:
        raise PitError(
            f"--host {host} would let other computers read your documents, so it needs a key.",
            "Set PIT_API_KEY or --api-key, or leave --host out.",
        )
    if not api_key.isascii():
        raise PitError("The API key has characters that an HTTP header can't carry.", "Use ASCII only.")
    origins = tuple(origin.rstrip("/").lower() for origin in allowed_origins)
    if invalid := [origin for origin in origins if "://" not in origin]:
        raise PitError(f"--allow-origin {invalid[0]} is not an origin.", "Give one such as http://localhost:3000.")
    return AccessPolicy(api_key or None, origins, loopback_only=is_loopback(host))


def open_listener(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (while")[0]
        raise PitError(f"Can't listen on {host}, port {port}: {reason}.", "Choose another --port or --host.") from None
