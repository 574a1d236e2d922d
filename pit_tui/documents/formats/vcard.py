"""vCard contacts, versions 2.1 to 4.0."""

import re
from collections.abc import Iterator
from typing import Any

import vobject

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, DamagedFileError, Fields, ReadWarning
from pit_tui.documents.cleaning import MONTH_NAMES
from pit_tui.documents.formats.decoding import decode_content_lines

_CARD = re.compile(r"^BEGIN:VCARD.*?^END:VCARD", re.I | re.M | re.S)
_BINARY_PROPERTY = re.compile(r"^(?:PHOTO|LOGO|SOUND|KEY)[;:].*\n(?:[ \t].*\n|[\w+/=]*\n)*", re.I | re.M)
_DATE = re.compile(r"(\d{4}|-)-?(0[1-9]|1[0-2])-?(\d\d)(?:T.*)?")
_APPLE_UNKNOWN_YEAR = "1604"
_LABELS = {
    "nickname": "Nickname",
    "org": "Organization",
    "title": "Job title",
    "role": "Role",
    "tel": "Phone",
    "email": "Email",
    "adr": "Address",
    "url": "Website",
    "bday": "Birthday",
    "anniversary": "Anniversary",
    "x-abdate": "Date",
    "related": "Related",
    "x-abrelatednames": "Related",
    "note": "Note",
}
_TYPE_NAMES = {"cell": "mobile", "home": "home", "work": "work", "fax": "fax", "spouse": "spouse", "child": "child"}


def read_blocks(data: bytes) -> Iterator[Block]:
    # Photos make up most of an address book's size.
    sources = _CARD.findall(_BINARY_PROPERTY.sub("", decode_content_lines(data)))
    if not sources:
        raise DamagedFileError
    limits.check_limit(len(sources), limits.MAX_ROWS, "contacts")
    for number, source in enumerate(sources, 1):
        try:
            yield Fields(list(_iterate_cells(vobject.readOne(source + "\n", allowQP=True))), f"contact {number}", "row")
        except vobject.base.VObjectError, ValueError, LookupError:
            yield ReadWarning(f"Contact {number} is damaged, and was left out.")


def _iterate_cells(card: Any) -> Iterator[tuple[str, str]]:
    yield "Name", str(card.getChildValue("fn") or card.getChildValue("n") or "")
    custom_labels = {line.group: line.value.strip("_$!<>") for line in card.contents.get("x-ablabel", ())}
    for name, label in _LABELS.items():
        for line in card.contents.get(name, ()):
            types = ",".join([*line.params.get("TYPE", ()), *line.singletonparams]).lower().split(",")
            kind = custom_labels.get(line.group) or " ".join(_TYPE_NAMES[name] for name in types if name in _TYPE_NAMES)
            yield f"{label} ({kind})" if kind else label, _format_value(name, line.value)


def _format_value(name: str, value: Any) -> str:
    if name == "adr":
        value = [value.box, value.extended, value.street, value.city, value.region, value.code, value.country]
    if isinstance(value, list):
        return ", ".join(_format_value("", part).replace("\n", ", ") for part in value if part)
    if name in ("bday", "anniversary", "x-abdate") and (match := _DATE.fullmatch(value)):
        year = "" if match[1] in ("-", _APPLE_UNKNOWN_YEAR) else match[1]
        return f"{int(match[3])} {MONTH_NAMES[int(match[2]) - 1]} {year}"
    return value.removeprefix("tel:")
