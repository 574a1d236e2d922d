"""Conversion of an HTML tree into blocks. Web pages, e-books, mail and Markdown share it."""

import re
from collections.abc import Iterator, Sequence

from lxml import html
from lxml.html import HtmlElement, defs

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, Heading, Paragraph, Row, Table, is_layout_table, join_text, prepend_marker
from pit_tui.documents.cleaning import clean_line, detect_wrap_width, unwrap_lines
from pit_tui.documents.formats.css import compute_styles, is_hidden
from pit_tui.documents.tables import infer_header_hint
from pit_tui.documents.typography import (
    decode_symbols,
    format_checkbox,
    format_strikethrough,
    format_subscript,
    format_superscript,
    is_symbol_font,
)

_SKIPPED_TAGS = "script style template svg iframe noscript select button del rt rp xml annotation en-crypt".split()
_SECTION_TAGS = {
    "article",
    "aside",
    "details",
    "figcaption",
    "figure",
    "footer",
    "header",
    "main",
    "section",
    "summary",
}
BLOCK_TAGS = (defs.block_tags - {"del", "ins"}) | _SECTION_TAGS
_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_INLINE_FORMATTERS = {
    "s": format_strikethrough,
    "strike": format_strikethrough,
    "sup": format_superscript,
    "sub": format_subscript,
}
_TAGS_BY_VERTICAL_ALIGN = {"super": "sup", "sub": "sub"}
_PAGE_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
_EMPTY_XHTML_ELEMENT = re.compile(r"<(?!(?:br|hr|img|input|link|meta|col)\b)([a-z][\w-]*)((?:\s[^<>]*[\"'\s])?)/>")
_MAX_SPAN = 100


def parse_html(text: str, linked_stylesheets: Sequence[str] = ()) -> HtmlElement:
    """Parse HTML or XHTML, and remove the elements that a browser does not show."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # A browser shows what follows the end tags, and the parser would not.
    text = _EMPTY_XHTML_ELEMENT.sub(r"<\1\2></\1>", _PAGE_END.sub("", text))
    page = html.document_fromstring(f"<html>{text}".encode(errors="replace"), parser=parser)
    embedded = [sheet.text or "" for sheet in page.iter("style") if sheet.get("media") != "print"]
    styles = compute_styles(page, [*linked_stylesheets, *embedded])
    hidden = [element for element in styles if is_hidden(element, styles)]
    for element in {*hidden, *page.iter(*_SKIPPED_TAGS), *page.xpath("//*[@hidden] | //dialog[not(@open)]")}:
        if element.tag in ("td", "th"):
            element.set("data-hidden", "")
            element.text, element[:] = "", []
        elif element.tag not in ("html", "body"):
            element.drop_tree()
    for element, style in styles.items():
        _apply_style(element, style)
    for element in page.xpath("//font[@face]"):
        _apply_style(element, {"font-family": element.get("face")})
    return page


def _apply_style(element: HtmlElement, style: dict[str, str]) -> None:
    """Express the formatting in `style` as the tags and characters that mean the same."""
    if is_symbol_font(font := style.get("font-family", "")):
        element.text = decode_symbols(element.text or "", font)
    tag = _TAGS_BY_VERTICAL_ALIGN.get(style.get("vertical-align", ""))
    tag = "s" if "line-through" in style.get("text-decoration", "") else tag
    if tag and element.tag not in _INLINE_FORMATTERS and next(element.iterdescendants(*BLOCK_TAGS), None) is None:
        wrapper = element.makeelement(tag)
        wrapper.text, wrapper[:] = element.text, list(element)
        element.text, element[:] = None, [wrapper]


def convert_children(element: HtmlElement) -> list[Block]:
    """Return the blocks inside `element`."""
    blocks: list[Block] = []
    texts: list[str] = []
    location = _get_location(element)
    for part in _iterate_content(element):
        if isinstance(part, str):
            texts.append(part)
        else:
            blocks += [*_split_paragraphs("".join(texts), location), *_convert_block(part)]
            texts, location = [], _get_location(part)
    return [*blocks, *_split_paragraphs("".join(texts), location)]


def _get_location(element: HtmlElement) -> str:
    source = element[0] if element.tag == "pre" and len(element) else element
    return f"line {source.get('data-source-line') or element.sourceline or 1}"


def _iterate_content(element: HtmlElement) -> Iterator[str | HtmlElement]:
    """Yield the inline text of `element`, and the block elements that interrupt it."""
    yield (element.text or "").replace("\n", " ")
    for child in element:
        if child.tag in BLOCK_TAGS:
            yield child
        elif child.tag == "br":
            yield "\n"
        elif formatter := _INLINE_FORMATTERS.get(child.tag):
            parts = (part if isinstance(part, str) else f" {part.text_content()} " for part in _iterate_content(child))
            yield formatter("".join(parts))
        elif child.tag == "a" and _is_note_reference(child):
            yield format_superscript(child.text_content())
        elif child.tag == "input" and child.get("type") in ("checkbox", "radio"):
            yield f" {format_checkbox('checked' in child.attrib)} "
        elif child.tag == "en-todo":
            yield f"{format_checkbox(child.get('checked') == 'true')} "
        elif child.tag != "title":
            yield from _iterate_content(child)
        yield (child.tail or "").replace("\n", " ")


def _is_note_reference(link: HtmlElement) -> bool:
    """Return whether `link` is a footnote mark, which a stylesheet that is not at hand may raise."""
    if re.search("noteref|footnote-?ref|fnref", " ".join(link.attrib.values()), re.I):
        return True
    previous = link.getprevious()
    before = link.getparent().text if previous is None else previous.tail or previous.text_content()
    return "#" in link.get("href", "") and link.text_content().isdigit() and bool((before or "")[-1:].strip())


def _split_paragraphs(text: str, location: str) -> list[Block]:
    if not text.strip():
        return []
    lines = [clean_line(line) for line in text.split("\n")]
    # Verse and addresses start every line with a capital.
    width = detect_wrap_width(lines) if any(line[:1].islower() for line in lines) else None
    runs = re.split("\n\n+", "\n".join(lines).strip())
    return [Paragraph(unwrap_lines(run.split("\n"), width), location) for run in runs]


def _convert_block(element: HtmlElement) -> list[Block]:
    if element.tag in _HEADING_LEVELS:
        return [Heading(join_text(convert_children(element)), _HEADING_LEVELS[element.tag], _get_location(element))]
    if element.tag == "pre":
        for line_break in element.iter("br"):
            line_break.text = "\n"
        # Without <code>, it is usually prose that was wrapped by hand.
        if element.find("code") is None:
            return _split_paragraphs(element.text_content(), _get_location(element))
        return [Paragraph(element.text_content(), _get_location(element), is_code=True)]
    if element.tag == "table":
        return _convert_table(element)
    if element.tag == "ol":
        _number_items(element)
    if element.tag == "li":
        return prepend_marker(element.get("data-marker", "-"), convert_children(element))
    if element.tag == "dt" and (definition := element.getnext()) is not None and definition.tag == "dd":
        definition.set("data-marker", join_text(convert_children(element)).rstrip(":") + ":")
        if definition.text_content().strip() and definition.find(".//table") is None:
            return []
    if element.tag == "dd":
        return prepend_marker(element.get("data-marker", ""), convert_children(element))
    return convert_children(element)


def _get_integer(element: HtmlElement, attribute: str, default: int) -> int:
    value = element.get(attribute, "").strip()
    return int(value) if value.isdecimal() else default


def _number_items(element: HtmlElement) -> None:
    number = _get_integer(element, "start", 1) - 1
    for item in element.iterchildren("li"):
        number = _get_integer(item, "value", number + 1)
        item.set("data-marker", f"{number}.")


def _convert_table(element: HtmlElement) -> list[Block]:
    rows = element.xpath("tr | thead/tr | tbody/tr | tfoot/tr")
    cells = [row.xpath("td | th") for row in rows]
    has_stray_content = element.xpath(
        "(. | thead | tbody | tfoot | tr | */tr)/text()[normalize-space()] | */tr/div | form | div | p"
    )
    if has_stray_content or element.get("role") == "presentation" or element.xpath(".//table | .//h1 | .//h2"):
        return convert_children(element)
    content = {cell: convert_children(cell) for row in cells for cell in row}
    if len(rows) < 2 or is_layout_table(list(content.values())):
        return convert_children(element)
    grid = _build_grid(cells, {cell: join_text(blocks) for cell, blocks in content.items()})
    emphasis = [[cell.tag == "th" for cell in row if content[cell]] for row in cells]
    table = Table(
        [Row(texts, _get_location(row), all(flags)) for texts, row, flags in zip(grid, rows, emphasis, strict=True)],
        infer_header_hint(emphasis),
    )
    return [*(block for caption in element.iterchildren("caption") for block in convert_children(caption)), table]


def _build_grid(rows: list[list[HtmlElement]], texts: dict[HtmlElement, str]) -> list[list[str]]:
    """Repeat each cell's text in every position that it spans, and leave out the hidden columns."""
    spans = {
        cell: [min(_get_integer(cell, name, 1) or 1, _MAX_SPAN) for name in ("rowspan", "colspan")] for cell in texts
    }
    limits.check_limit(sum(height * width for height, width in spans.values()), limits.MAX_CELLS, "cells in a table")
    grid: list[dict[int, HtmlElement]] = [{} for _ in rows]
    for index, row in enumerate(rows):
        column = 0
        for cell in row:
            while column in grid[index]:
                column += 1
            height, width = spans[cell]
            for covered_row in grid[index : index + height]:
                covered_row.update(dict.fromkeys(range(column, column + width), cell))
    visible = sorted({column for row in grid for column, cell in row.items() if "data-hidden" not in cell.attrib})
    return [
        [texts[row[column]] if column in row else "" for column in visible if column <= max(row)] if row else []
        for row in grid
    ]
