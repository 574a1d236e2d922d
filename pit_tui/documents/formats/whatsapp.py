"""WhatsApp's chat exports, from Android and iOS."""

import re
from collections.abc import Iterator

from pit_tui.documents.blocks import Block, Heading, Paragraph

_TIMESTAMP = r"(?P<date>\d{1,4}[./-]\d\d?[./-]\d{1,4}),? \d\d?[:.]\d\d(?:[:.]\d\d)?(?:\s?[ap]\.?\s?m\.?)?"
_MESSAGE_START = re.compile(
    rf"^(?P<bracket>\[)?{_TIMESTAMP}(?(bracket)\]| [-–]) "
    r"(?:~?\s?(?P<sender>[^:\n]{1,60}):\s)?",
    re.I | re.M,
)
_ENCRYPTION_NOTICE = r"end-to-end.encrypted|Ende-zu-Ende|de bout en bout|de extremo a extremo"
_PLACEHOLDER = re.compile(
    rf"^(?:(?:Messages|Nachrichten|Les messages|Los mensajes) .*(?:{_ENCRYPTION_NOTICE}).*|<[^<>\n]+>|null"
    r"|(?:.* )?(?:image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|.*\.\w+ \((?:file attached|Datei angehängt)\)"
    r"|(?:This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht|Ce message a été supprimé"
    r"|Se eliminó este mensaje|Missed (?:voice|video) call|Waiting for this message).*)$"
    r"| ?<(?:This message was edited|Diese Nachricht wurde bearbeitet\.?|attached: [^<>\n]+)>",
    re.M,
)


def is_chat(text: str) -> bool:
    """Return whether `text` is a chat export. A diary with a timestamp before each entry has no senders."""
    if not _MESSAGE_START.match(text.lstrip()):
        return False
    starts = list(_MESSAGE_START.finditer(text[:20_000]))
    sender_count = sum(bool(start["sender"]) for start in starts)
    return sender_count > 0 and (sender_count >= 0.75 * len(starts) or bool(re.search(_ENCRYPTION_NOTICE, text[:1000])))


def parse_chat(text: str) -> Iterator[Block]:
    """Yield each message as "Sender: text", under its date as written: the order of day and month is unknown."""
    starts = list(_MESSAGE_START.finditer(text))
    date, line_number, offset = "", 1, 0
    for start, end in zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=True):
        line_number += text.count("\n", offset, start.start())
        offset, location = start.start(), f"line {line_number}"
        message = _PLACEHOLDER.sub("", "\n".join(map(str.strip, text[start.end() : end].split("\n")))).strip()
        if start["sender"] and message:
            if start["date"] != date:
                date = start["date"]
                yield Heading(date, 1, location, can_be_title=False)
            yield Paragraph(f"{start['sender']}: {message}", location, author=start["sender"])
