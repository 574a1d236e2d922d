"""The result of checking a reply against the documents."""

from typing import Literal

from pit_tui.common.records import Record
from pit_tui.schemas.question import Excerpt

type Support = Literal["quoted", "unsupported", "declined"]
type Verdict = Literal["quoted", "altered", "unsupported", "declined", "unchecked"]


class Source(Record):
    """An excerpt, or an answer that the user wrote, with its origin."""

    file: str
    location: str
    label: str
    """The excerpt's title and heading, or the question of the user's answer."""
    text: str
    highlights: tuple[tuple[int, int], ...] = ()
    """The character ranges of `text` that match the question."""
    is_outdated: bool = False
    """Whether the file has changed or moved since it was read."""
    excerpt: Excerpt | None = None
    """None for an answer that the user wrote."""


class Difference(Record):
    """Text of the reply, and what the source has in its position. Either may be empty."""

    reply: str
    source: str


class Attribution(Record):
    verdict: Verdict
    """A near quotation is "altered". The reply to an ordinary request, such as for a poem, is "unchecked"."""
    sources: tuple[Source, ...] = ()
    """What the reply quotes or alters. For other replies, the best matches of the question."""
    related: tuple[Source, ...] = ()
    """Excerpts that match the question better than those that the reply quotes or alters."""
    differences: tuple[Difference, ...] = ()
    is_unrelated: bool = False
    """Whether the reply quotes excerpts that share no term with the question."""
    is_open_book: bool = False
    """Whether the model read excerpts, and so is expected to paraphrase them."""
    has_draft: bool = False
    """Whether a requested draft follows the quotation. The verdict is about the quotation alone."""

    @property
    def support(self) -> Support | None:
        """The verdict as `--json` and the server report it."""
        match self.verdict:
            case "unchecked":
                return None
            case "altered":
                return "unsupported"
            case verdict:
                return verdict

    @property
    def best_match(self) -> Source | None:
        """The excerpt that is the likeliest answer to the question."""
        return next((source for source in (*self.related, *self.sources) if source.excerpt), None)
