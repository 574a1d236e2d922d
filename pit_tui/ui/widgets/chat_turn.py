"""One question in the chat, with its replies and the result of checking them."""

from functools import partial

from markdown_it import MarkdownIt
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Markdown, Static

from pit_tui.common.formatting import sanitize_text, to_literal_text
from pit_tui.exam.formatting import format_attribution, format_source_text
from pit_tui.schemas.attribution import Attribution
from pit_tui.schemas.requests import ReplyRequest


class ReplyView(Vertical):
    """A reply, rendered as Markdown unless it quotes a document: Markdown would swallow a quotation's * and _."""

    def __init__(self, title: str = "") -> None:
        super().__init__(classes="titled" if title else None)
        self.border_title = title
        self.text = self.rendered_text = ""
        # With HTML enabled, the parser would drop "<this>".
        parser_factory = partial(MarkdownIt("commonmark", {"html": False, "breaks": True}).enable, "table")
        self.markdown = Markdown("…", parser_factory=parser_factory, open_links=False)
        self.verbatim = Static(classes="verbatim")

    def compose(self) -> ComposeResult:
        yield self.markdown
        yield self.verbatim

    async def flush_text(self) -> None:
        if self.rendered_text != self.text and self.is_mounted:
            self.rendered_text = self.text
            await self.markdown.update(sanitize_text(self.text))

    def show_verbatim(self, text: Text) -> None:
        self.verbatim.update(text)
        self.markdown.display, self.verbatim.display = False, True


class ChatTurn(Vertical):
    def __init__(self, request: ReplyRequest) -> None:
        super().__init__()
        self.question, self.is_open_book = request.messages[-1].content, request.open_book
        self.replies = [ReplyView("Taught"), ReplyView("Untrained")] if request.compare else [ReplyView()]
        self.attribution: Attribution | None = None
        self.is_queued = False
        self.check_label, self.footnote = Static(classes="check"), Static(classes="footnote")

    @property
    def reply(self) -> str:
        return self.replies[0].text

    def compose(self) -> ComposeResult:
        mode = ("  (open book)" if self.is_open_book else "", "dim not bold")
        yield Static(Text.assemble(to_literal_text(self.question), mode), classes="question")
        yield Horizontal(*self.replies)
        yield self.check_label
        yield self.footnote

    def show_attribution(self, attribution: Attribution) -> None:
        self.attribution = attribution
        if attribution.verdict == "unchecked":
            return
        text, shows_every_source = highlight_reply(self.reply.strip(), attribution)
        if attribution.verdict in ("quoted", "altered"):
            self.replies[0].show_verbatim(text)
        self.check_label.update(format_attribution(attribution, show_text=not shows_every_source))
        self.check_label.add_class(attribution.verdict)
        self.check_label.display = True
        if attribution.best_match and (attribution.verdict != "quoted" or attribution.related):
            self.show_footnote(f"F7 teaches it the {'closer' if attribution.related else 'matching'} text.")

    def show_footnote(self, text: str) -> None:
        self.footnote.update(to_literal_text(text))
        self.footnote.display = bool(text)


def highlight_reply(reply: str, attribution: Attribution) -> tuple[Text, bool]:
    """Return `reply` with the question's words and any altered text marked, and whether it holds every source."""
    text, located_count = to_literal_text(reply), 0
    for source in attribution.sources:
        if (offset := reply.find(source.text)) >= 0:
            located_count += 1
            for span in format_source_text(source).spans:
                text.stylize(span.style, offset + span.start, offset + span.end)
    altered_texts = [item.reply for item in attribution.differences if item.reply and reply.count(item.reply) == 1]
    if altered_texts:
        text.highlight_words(altered_texts, "bold reverse yellow")
    return text, attribution.verdict == "quoted" and located_count == len(
        attribution.sources
    ) and not attribution.related
