"""A saved web page, without the site's navigation and other boilerplate."""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from pit_tui.documents.blocks import Block, Title, join_text
from pit_tui.documents.formats.decoding import decode_text
from pit_tui.documents.formats.markup import convert_children, parse_html

_BOILERPLATE_ROLES = {
    "navigation",
    "banner",
    "contentinfo",
    "search",
    "dialog",
    "alertdialog",
    "menu",
    "menubar",
    "toolbar",
}
_BOILERPLATE_NAME = re.compile(
    r"(?<![a-z])(?:(?:site|page)?footer|(?:cookies?|consent)[-_]?(?:banner|bar|notice|consent|dialog)"
    r"|advert|advertisement|editsection|headerlink|noprint|sr-only|screen-reader-text|visually-?hidden)(?![a-z])"
)
_BOILERPLATE_NAME_IF_LINKED = re.compile(
    r"(?<![a-z])(?:(?:site|page|top|main)?nav(?:bar|igation)?|breadcrumbs?|sidebar|masthead|skip|newsletter"
    r"|subscribe|share|sharing|social|related|ads|promo|popup|comments)(?![a-z])"
)
"""Without a link, these may well name content, as in "share-price"."""
_MENU_TAGS = {"ul", "ol", "div", "table", "td", "p", "section", "header", "aside", "center"}


def read_blocks(data: bytes) -> Iterator[Block]:
    page = parse_html(decode_text(data))
    content = _find_main_content(page)
    _strip_boilerplate(content, _count_characters(content), in_article=content is not page)
    headings = content.findall(".//h1")
    title = join_text(convert_children(headings[0])) if len(headings) == 1 else ""
    yield Title(title or page.findtext(".//title") or "")
    yield from convert_children(content)


def _count_characters(element: HtmlElement) -> int:
    return len("".join(element.text_content().split()))


def _find_main_content(page: HtmlElement) -> HtmlElement:
    """Return the element that `page` marks as its main content, or else `page`."""
    candidates = page.xpath("//main | //*[@role='main']")
    if candidates and _count_characters(main := max(candidates, key=_count_characters)) > 0.1 * _count_characters(page):
        return main
    return page


def _strip_boilerplate(parent: HtmlElement, total_length: int, in_article: bool) -> None:
    for element in list(parent):
        if _is_boilerplate(element, total_length, in_article):
            element.drop_tree()
        else:
            _strip_boilerplate(element, total_length, in_article or element.tag == "article")


def _is_boilerplate(element: HtmlElement, total_length: int, in_article: bool) -> bool:
    names = f"{element.get('class', '')} {element.get('id', '')}".lower()
    if "footnote" in names or element.tag in ("h1", "h2", "h3", "tr", "th"):
        return False
    if element.tag == "nav" or (element.tag == "a" and element.text_content().strip() in ("#", "¶", "↩", "↩\ufe0e")):
        return True
    has_boilerplate_name = element.tag not in ("td", "li", "section") and (
        _BOILERPLATE_NAME.search(names)
        or (_BOILERPLATE_NAME_IF_LINKED.search(names) and element.xpath("self::a | .//a | .//input"))
    )
    if (
        has_boilerplate_name
        or element.get("role") in _BOILERPLATE_ROLES
        or (element.tag == "footer" and not in_article)
    ):
        # A wrapper around everything is often named after its neighbour, as in "with-sidebar".
        return _count_characters(element) < 0.4 * total_length and element.find(".//h1") is None
    if element.tag in _MENU_TAGS and not in_article and element.find(".//h1") is None:
        links = element.xpath(".//a[@href and not(starts-with(@href, 'mailto:') or starts-with(@href, 'tel:'))]")
        return (
            len(links) > 2
            and 0.8 * (length := _count_characters(element)) < sum(map(_count_characters, links))
            and length < 0.5 * total_length
        )
    return False
