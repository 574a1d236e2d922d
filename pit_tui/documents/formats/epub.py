"""EPUB e-books."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from pit_tui.documents.blocks import Block, Title, UnreadableError, set_location
from pit_tui.documents.formats.archive import Package, parse_xml
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.markup import convert_children, parse_html

_STYLESHEET_LINK = re.compile(r"""<link\b[^>]*href=["']([^"']+\.css)["']""", re.I)


def read_blocks(data: bytes) -> Iterator[Block]:
    package = Package(data)
    manifest_name = parse_xml(package.read_part("META-INF/container.xml")).find(".//{*}rootfile").get("full-path")
    manifest = parse_xml(package.read_part(manifest_name))
    names = {item.get("id"): _resolve_link(manifest_name, item.get("href")) for item in manifest.iter("{*}item")}
    encrypted_names = {
        unquote(reference.get("URI"))
        for root in package.parse_parts("META-INF/encryption.xml")
        for reference in root.iter("{*}CipherReference")
    }
    existing_names = set(package.find_names(".*"))
    yield Title((manifest.findtext(".//{*}title") or "").removeprefix("Unknown Title"))
    for number, reference in enumerate(manifest.iter("{*}itemref"), 1):
        name = names[reference.get("idref")]
        if name in encrypted_names:
            raise UnreadableError("it is encrypted with DRM", "Add a copy without DRM.")
        text = decode_text(package.read_part(name))
        links = [_resolve_link(name, link) for link in _STYLESHEET_LINK.findall(text)]
        stylesheets = [package.read_part(link).decode(errors="replace") for link in links if link in existing_names]
        page = parse_html(text, stylesheets)
        for element in page.xpath("//nav | //*[@role='doc-pagebreak' or @*[name()='epub:type']='pagebreak']"):
            element.drop_tree()
        yield from (set_location(block, f"section {number}") for block in convert_children(page))


def _resolve_link(source_name: str, link: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(source_name), unquote(link)))
