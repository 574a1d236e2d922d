"""ZIP packages of XML parts: Office Open XML, OpenDocument and EPUB."""

import io
import re
import zipfile

from lxml import etree

from pit_tui.documents import limits

type Element = etree._Element


def parse_xml(data: bytes) -> Element:
    """Parse `data` without expanding entities or loading anything that it refers to."""
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, huge_tree=True, remove_comments=True))


def get_attributes(element: Element) -> dict[str, str]:
    """Return the attributes by their local names."""
    return {name.rpartition("}")[2]: value for name, value in element.items()}


def remove_element(element: Element, replacement: str = "") -> None:
    """Replace `element` with the text `replacement`. The text that follows it stays."""
    if (parent := element.getparent()) is None:
        return
    if text := replacement + (element.tail or ""):
        if (previous := element.getprevious()) is None:
            parent.text = (parent.text or "") + text
        else:
            previous.tail = (previous.tail or "") + text
    parent.remove(element)


class Package:
    """A ZIP package whose XML parts can be edited in memory."""

    def __init__(self, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        self._trees: dict[str, Element] = {}
        unpacked_size = sum(part.file_size for part in self._archive.infolist())
        limits.check_limit(unpacked_size / 1e6, limits.MAX_UNPACKED_MB, "MB unpacked")

    def find_names(self, pattern: str) -> list[str]:
        return [name for name in self._archive.namelist() if re.fullmatch(pattern, name)]

    def read_part(self, name: str) -> bytes:
        return self._archive.read(name)

    def has_match(self, name_pattern: str, content_pattern: bytes) -> bool:
        return any(re.search(content_pattern, self.read_part(name)) for name in self.find_names(name_pattern))

    def parse_parts(self, pattern: str) -> list[Element]:
        """Return the root of each part whose name matches `pattern`. `serialize` includes any changes to them."""
        names = self.find_names(pattern)
        self._trees |= {name: parse_xml(self.read_part(name)) for name in names if name not in self._trees}
        return [self._trees[name] for name in names]

    def serialize(self) -> bytes:
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            for name in dict.fromkeys(self._archive.namelist()):
                tree = self._trees.get(name)
                archive.writestr(name, self.read_part(name) if tree is None else etree.tostring(tree, encoding="utf-8"))
        return buffer.getvalue()
