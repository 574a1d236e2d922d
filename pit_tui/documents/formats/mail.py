"""A mail message or a mailbox, with attachments and invitations."""

import email.policy
import re
from collections.abc import Iterator
from dataclasses import replace
from email.message import MIMEPart
from email.utils import getaddresses
from pathlib import PurePath

from pit_tui.documents import limits
from pit_tui.documents.blocks import (
    Block,
    DamagedFileError,
    Fields,
    Paragraph,
    ReadWarning,
    Title,
    UnreadableError,
    join_text,
    set_location,
)
from pit_tui.documents.cleaning import format_date
from pit_tui.documents.formats import OPT_IN_SUFFIXES, READERS, read_by_suffix
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.markup import convert_children, parse_html
from pit_tui.documents.formats.text import parse_text
from pit_tui.documents.secrets import is_key_file

_MBOX_SEPARATOR = re.compile(rb"^From \S+ +[A-Z][a-z]{2},? .*\d:\d\d.*\n", re.M)
_FORWARD_MARKER = re.compile(r"^\W*(?:Forwarded message|Begin forwarded message)\W*$", re.I | re.M)
_FORWARD_SUBJECT = re.compile(r"\s*(?:fwd?|wg|tr|rv):", re.I)
_REPLY_SUBJECT = re.compile(r"\s*(?:re|aw|sv|antw) ?:", re.I)
_QUOTED_LINE = re.compile(r"^ {0,3}(?:>(?![\d=£$€]) ?)+(.*)", re.M)
_HTML_QUOTES = "//blockquote[@type='cite'] | //*[contains(@class, 'gmail_quote') or contains(@class, 'yahoo_quoted')]"
_ATTRIBUTION = re.compile(r"^(?:On|Am|Le|El|Op) (?:.*\n)?.*\b(?:wrote|schrieb|a écrit|escribió|schreef)\b.*: ?\Z", re.M)
_INLINE_HEADERS = re.compile(
    r"^(?:-+ ?Original Message ?-+\s*)?(?:From|Von|De) ?: (?P<sender>.+)\n(?:Sent|Date|To|Subject|Gesendet|Envoyé) ?:"
    r"|^-+ ?Original Message ?-+$",
    re.I | re.M,
)
_UNRELIABLE_CHARSETS = {None, "us-ascii", "iso-8859-1", "utf-8", "unknown-8bit"}
"""What mail programs declare when they don't know the charset."""
_SUFFIXES_BY_TYPE = {"text/calendar": ".ics", "text/vcard": ".vcf", "text/x-vcard": ".vcf", "application/pdf": ".pdf"}
_THUNDERBIRD_EXPUNGED_FLAG = 0x0008
_QUOTE_WARNING = ReadWarning("The earlier mail that this one quotes was left out. Add that mail to learn it.")


def read_blocks(data: bytes) -> Iterator[Block]:
    data = data.removeprefix(b"\xef\xbb\xbf").lstrip()
    if not _MBOX_SEPARATOR.match(data):
        yield from _read_message(_parse_message(data))
        return
    sources = _MBOX_SEPARATOR.split(data)[1:]
    limits.check_limit(len(sources), limits.MAX_ROWS, "messages")
    for number, source in enumerate(sources, 1):
        try:
            message = _parse_message(source.replace(b"\n>From ", b"\nFrom "))
            blocks = [] if _is_discarded(message) else list(_read_message(message))
        except UnreadableError, LookupError, ValueError:
            blocks = [ReadWarning(f"Mail {number} is damaged, and was left out.")]
        for block in blocks:
            # In a mailbox, what a reply quotes is there as a message of its own.
            if block is not _QUOTE_WARNING:
                yield set_location(block, f"mail {number}")


def _parse_message(source: bytes) -> MIMEPart:
    message = email.message_from_bytes(source, policy=email.policy.default)
    if not message.keys():
        raise DamagedFileError
    return message


def _is_discarded(message: MIMEPart) -> bool:
    """Return whether `message` was deleted or marked as spam, but is still stored in its mailbox."""
    return (
        not {"Trash", "Spam"}.isdisjoint(str(message.get("X-Gmail-Labels", "")).split(","))
        or bool(int(message.get("X-Mozilla-Status", "0"), 16) & _THUNDERBIRD_EXPUNGED_FLAG)
        or "D" in message.get("X-Status", "")
    )


def _read_message(message: MIMEPart) -> Iterator[Block]:
    subject = str(message.get("Subject", ""))
    people = {name: _format_addresses(str(message.get(name, ""))) for name in ("From", "To", "Cc")}
    sent = message["Date"] and message["Date"].datetime
    yield Title(subject, people["From"])
    yield Fields([*people.items(), ("Date", format_date(sent) if sent else str(message.get("Date", "")))], "headers")
    is_reply = "In-Reply-To" in message or bool(_REPLY_SUBJECT.match(subject))
    attachments = []
    for part in _iterate_leaves(message):
        if part.get_content_type() in ("text/plain", "text/html") and not part.is_attachment():
            yield from _read_body(part, subject, is_reply)
        # An inline image is usually a logo.
        elif part.get_content_maintype() != "image" or (part.is_attachment() and "Content-ID" not in part):
            attachments.append(part)
    has_invitation = False
    for part in attachments:
        is_invitation = _get_suffix(part) == ".ics"
        if part.get_content_type() == "message/rfc822":
            yield from _read_message(part.get_content())
        # An invitation is often sent both as an alternative body and as an attachment.
        elif not (is_invitation and has_invitation and part.get_filename() == "invite.ics"):
            yield from _read_attachment(part, Title(subject, people["From"]))
        has_invitation |= is_invitation


def _get_suffix(part: MIMEPart) -> str:
    return PurePath(part.get_filename("")).suffix.lower() or _SUFFIXES_BY_TYPE.get(part.get_content_type(), "")


def _read_attachment(part: MIMEPart, message_title: Title) -> Iterator[Block]:
    name, suffix = part.get_filename() or f"of type {part.get_content_type()}", _get_suffix(part)
    payload = part.get_payload(decode=True)
    if part.get_content_subtype().endswith("signature") or not isinstance(payload, bytes):
        return
    if suffix not in READERS or suffix in OPT_IN_SUFFIXES or is_key_file(name):
        yield ReadWarning(f"The attachment {name} was not read: pit does not read attachments of its type.")
        return
    try:
        blocks = list(read_by_suffix(payload, suffix))
    except Exception as error:  # Parsers fail in many ways, and an attachment must not stop its message.
        refusal = error if isinstance(error, UnreadableError) else DamagedFileError()
        yield ReadWarning(
            f"The attachment {name} was not read: {refusal.reason}. {refusal.remedy}", "Tesseract" in refusal.remedy
        )
        return
    is_named = part.get_filename() and suffix != ".ics"
    title = (
        Title(f"{message_title.text}: {name}".removeprefix(": "), message_title.author) if is_named else message_title
    )
    yield title
    for block in blocks:
        if isinstance(block, ReadWarning):
            yield replace(block, message=f"In the attachment {name}: {block.message}")
        elif isinstance(block, Title):
            yield Title(block.text or title.text, block.author or title.author)
        else:
            yield set_location(block, f"{name}, {{}}" if is_named else "{}")


def _format_addresses(header: str) -> str:
    return ", ".join(name or address for name, address in getaddresses([header]) if name or address) or header


def _iterate_leaves(part: MIMEPart) -> Iterator[MIMEPart]:
    """Yield the parts of a message, with one body from each set of alternatives."""
    children = list(part.iter_parts()) if part.get_content_maintype() == "multipart" else []
    if not children:
        yield part
        return
    if part.get_content_subtype() == "alternative":
        calendars = [child for child in children if child.get_content_type() == "text/calendar"]
        bodies = [child for child in children if child not in calendars]
        children = ([part.get_body(("plain",))] if _prefers_plain_text(part) else bodies[-1:]) + calendars  # type: ignore[assignment]
    for child in children:
        yield from _iterate_leaves(child)


def _prefers_plain_text(alternatives: MIMEPart) -> bool:
    """Return whether the plain body says all that the HTML body shows, and nothing that it hides."""
    plain, rich = alternatives.get_body(("plain",)), alternatives.get_body(("html",))
    if not plain or not rich or any(part.get_filename() for part in alternatives.walk()):
        return False
    source = _decode_part(rich)
    page = parse_html(source)
    is_stub = len(_decode_part(plain).split()) < len(join_text(convert_children(page)).split()) / 2
    has_formatting = page.xpath("//table | //sup | //s | //strike") or re.search(r"display: ?none|hidden", source)
    return not is_stub and not has_formatting


def _decode_part(part: MIMEPart) -> str:
    payload = part.get_payload(decode=True)
    if part.get_content_charset() in _UNRELIABLE_CHARSETS and isinstance(payload, bytes):
        return decode_text(payload)
    return str(part.get_content()).replace("\r\n", "\n")


def _read_body(part: MIMEPart, subject: str, is_reply: bool) -> Iterator[Block]:
    """Yield what the sender wrote or forwarded, without the earlier message that a reply quotes."""
    text = _decode_part(part)
    is_forward = _FORWARD_SUBJECT.match(subject) or (not is_reply and _FORWARD_MARKER.search(text))
    if part.get_content_subtype() == "html":
        page = parse_html(text)
        quotes = [] if is_forward else page.xpath(_HTML_QUOTES)
        for quote in quotes:
            quote.drop_tree()
        blocks = convert_children(page)
    else:
        quotes = [] if is_forward else _QUOTED_LINE.findall(text)
        blocks = list(parse_text(_QUOTED_LINE.sub(r"\1" if is_forward else "", text)))
    for block in blocks:
        if not isinstance(block, Paragraph):
            yield block
            continue
        headers = _INLINE_HEADERS.search(block.text)
        if headers and is_reply and not is_forward:
            yield replace(block, text=block.text[: headers.start()])
            quotes = [block.text]
            break
        if headers and headers["sender"] and is_forward:
            yield Title(subject, _format_addresses(headers["sender"]))
        yield replace(block, text=_ATTRIBUTION.sub("", block.text)) if quotes else block
    if quotes:
        yield _QUOTE_WARNING
