"""`pit ask` and `pit chat`."""

from typing import Annotated
lazy import re
lazy from collections.abc import Sequence

import typer
lazy from rich.text import Text

from pit_tui.cli.options import DeviceOption, JsonOption, LibraryOption, WorkspaceOption
from pit_tui.common.errors import PitError
lazy from pit_tui.cli.input import LineReader
lazy from pit_tui.cli.output import print_json, print_text, stderr_console
lazy from pit_tui.cli.progress import Session, select_events
lazy from pit_tui.common.formatting import format_count
lazy from pit_tui.exam.formatting import build_attribution_json, format_attribution, format_source
lazy from pit_tui.pipeline.search import load_index, search_sources
lazy from pit_tui.schemas.attribution import Attribution, Source
lazy from pit_tui.schemas.chat import Message, build_user_messages
lazy from pit_tui.schemas.events import ReplyCompleted
lazy from pit_tui.schemas.requests import ReplyRequest
lazy from pit_tui.workspace.libraries import open_workspace
lazy from pit_tui.workspace.runs import get_current_run
lazy from pit_tui.workspace.user_questions import queue_question
lazy from pit_tui.workspace.workspace import Workspace

CHAT_COMMANDS = {
    "/source": "List the excerpts that match the last question and its reply.",
    "/learn": "Teach the last question next time; /learn N picks excerpt N.",
    "/clear": "Start a new conversation.",
    "/help": "Show these commands.",
    "/quit": "End the chat, as Ctrl-D does.",
}
_LISTED_SOURCE_COUNT = 5

OpenBookOption = Annotated[
    bool, typer.Option("--open-book", help="Let the base model read the best excerpts. It needs no training.")
]

commands = typer.Typer()


@commands.command("ask")
def ask_question(
    question: str,
    open_book: OpenBookOption = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask one question, and check the reply against the documents."""
    if not question.strip():
        raise typer.BadParameter("The question is empty.")
    workspace = open_workspace(directory, library)
    with Session(device) as session:
        result = request_reply(session, workspace, build_user_messages(question), open_book, echo=not as_json)
    if as_json:
        print_json({"question": question, "reply": result.reply, **build_attribution_json(result.attribution)})
    else:
        print_attribution(result.attribution)


@commands.command("chat")
def run_chat(
    open_book: OpenBookOption = False,
    device: DeviceOption = None,
    directory: WorkspaceOption = None,
    library: LibraryOption = None,
) -> None:
    """Chat with the model. Every reply is checked against the documents."""
    workspace = open_workspace(directory, library)
    if not open_book:
        get_current_run(workspace)
    with Session(device) as session:
        Chat(session, workspace, LineReader(list(CHAT_COMMANDS)), open_book).run_loop()


class Chat:
    def __init__(self, session: Session, workspace: Workspace, reader: LineReader, open_book: bool) -> None:
        self._session = session
        self._workspace = workspace
        self._reader = reader
        self._open_book = open_book
        self._messages: list[Message] = []
        self._attribution: Attribution | None = None

    def run_loop(self) -> None:
        """Handle lines until the end of input. On a terminal, an error or Ctrl-C ends only the current reply."""
        if self._reader.is_interactive:
            mode = "Open-book" if self._open_book else "Closed-book"
            _print_notice(f"{mode} chat. /help lists the commands, and Ctrl-D ends it.")
        while (line := self._reader.read_line("> ")) is not None and line.lower() not in ("/quit", "/exit"):
            try:
                if match := re.fullmatch(r"(/\w+)(?:\s+(\S+))?", line):
                    self._run_command(match[1].lower(), match[2])
                elif line:
                    self._ask_question(line)
            except (PitError, KeyboardInterrupt) as error:
                if not (self._reader.is_interactive and self._session.worker.is_alive):
                    raise
                if isinstance(error, PitError):
                    print_text(f"Error: {error}", "red", stderr_console)

    def _ask_question(self, question: str) -> None:
        messages = [*self._messages, *build_user_messages(question)]
        result = request_reply(self._session, self._workspace, messages, self._open_book, echo=True)
        self._messages = [*messages, Message(role="assistant", content=result.reply)]
        self._attribution = result.attribution
        print_attribution(result.attribution)
        is_missed = result.attribution.verdict != "quoted" or result.attribution.related
        if self._reader.is_interactive and is_missed and result.attribution.best_match and not self._open_book:
            _print_notice("/learn teaches this question in the next update.")

    def _run_command(self, command: str, argument: str | None) -> None:
        match command:
            case "/help":
                for name, description in CHAT_COMMANDS.items():
                    _print_notice(f"{name:8} {description}")
            case "/clear":
                self._messages, self._attribution = [], None
                _print_notice("The conversation is cleared.")
            case "/source":
                for number, source in enumerate(self._list_sources(), 1):
                    _print_wrapped(Text(f"{number}. ") + format_source(source))
            case "/learn":
                self._queue_question(argument or "1")
            case _:
                raise PitError(f"There is no command {command}.", "/help lists them.")

    def _list_sources(self) -> list[Source]:
        """Return the likeliest answer to the last question first."""
        if not self._attribution:
            raise PitError("There is no reply yet.", "Ask a question first.")
        matches = search_sources(load_index(self._workspace), self._messages[-2].content, _LISTED_SOURCE_COUNT)
        sources = (*self._attribution.related, *self._attribution.sources, *matches)
        if not sources:
            raise PitError("Nothing in your documents matches the last question.", "Try other words.")
        return list({(source.file, source.label, source.text): source for source in sources}.values())

    def _queue_question(self, number: str) -> None:
        sources = self._list_sources()
        if not (number.isdecimal() and 1 <= int(number) <= len(sources)):
            raise PitError(f"There is no excerpt {number}.", f"/source lists {format_count(len(sources), 'excerpt')}.")
        source = sources[int(number) - 1]
        if not source.excerpt:
            raise PitError("That is one of your own answers, not an excerpt.", "Choose another from /source.")
        queue_question(self._workspace, self._messages[-2].content, source.excerpt)
        _print_notice("The next `pit learn` teaches this answer:")
        _print_wrapped(format_source(source))


def request_reply(
    session: Session, workspace: Workspace, messages: Sequence[Message], open_book: bool = False, *, echo: bool = False
) -> ReplyCompleted:
    """Return the checked reply. `echo` streams its text to stdout."""
    request = ReplyRequest(workspace=workspace.directory, messages=tuple(messages), open_book=open_book)
    events = session.run(request, echo)
    if echo:
        print(flush=True)
    return select_events(ReplyCompleted, events)[0]


def print_attribution(attribution: Attribution) -> None:
    if text := format_attribution(attribution):
        _print_wrapped(text)


def _print_wrapped(text: Text) -> None:
    stderr_console.print(text, soft_wrap=not stderr_console.is_terminal)


def _print_notice(text: str) -> None:
    print_text(text, "dim", stderr_console)
