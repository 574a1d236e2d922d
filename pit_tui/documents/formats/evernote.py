"""Evernote exports (.enex)."""

from collections.abc import Iterator
from datetime import datetime

from pit_tui.documents.blocks import Block, Fields, ReadWarning, Title, set_location
from pit_tui.documents.cleaning import format_date
from pit_tui.documents.formats.archive import parse_xml
from pit_tui.documents.formats.markup import convert_children, parse_html
from pit_tui.documents.typography import format_checkbox


def read_blocks(data: bytes) -> Iterator[Block]:
    for number, note in enumerate(parse_xml(data).iter("note"), 1):
        location, created = f"note {number}", note.findtext("created")
        yield Title(note.findtext("title") or "")
        tags = ", ".join(tag.text or "" for tag in note.iter("tag"))
        yield Fields(
            [("Created", format_date(datetime.fromisoformat(created)) if created else ""), ("Tags", tags)], location
        )
        page = parse_html(note.findtext("content") or "")
        for item in page.xpath("//li[contains(@style, '--en-checked')]"):
            item.set("data-marker", format_checkbox("--en-checked:true" in item.get("style").replace(" ", "")))
        yield from (set_location(block, location) for block in convert_children(page))
        for task in note.iter("task"):
            yield Fields(
                [("Task", task.findtext("title") or ""), ("Status", task.findtext("taskStatus") or "")], location, "row"
            )
        for name in note.xpath("resource[not(starts-with(mime, 'image/'))]//file-name/text()"):
            yield ReadWarning(f"The attachment {name} of note {number} was not read. Save it and add it.")
