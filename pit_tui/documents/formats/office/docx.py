"""Normalization of Word's XML format (ECMA-376 part 1, section 17)."""

import re

from lxml import etree

from pit_tui.documents.formats.archive import Element, Package, get_attributes, remove_element
from pit_tui.documents.typography import UNREADABLE, decode_symbols, format_checkbox, format_run, is_symbol_font

type _Properties = dict[str, dict[str, str]]
"""The attributes of each run property, by local name."""

_FALSE = ("0", "false", "off")
_BASELINE_SHIFTS = {"superscript": 1, "subscript": -1}
_MIN_RAISED_HALF_POINTS = 4
_SYMBOL_FIELD = re.compile(r'\s*SYMBOL (\d+) .*\\f "([^"]+)"')
_DELETIONS = (
    "//*[local-name()='moveFrom' or (local-name()='del' and *)]"
    " | //*[local-name()='tr'][*[local-name()='trPr']/*[local-name()='del' or local-name()='hidden']]"
)


def normalize_docx(package: Package) -> bool:
    """Rewrite the text in `package` as Word shows it. Return whether any was formatted as hidden."""
    styles = _Styles(package)
    has_hidden_text = False
    for root in package.parse_parts(r"word/(?:document\d?|footnotes|endnotes)\.xml"):
        hidden_drawings = [shape.getparent() for shape in root.iter("{*}docPr") if shape.get("hidden") in ("1", "true")]
        for element in root.xpath(_DELETIONS) + hidden_drawings:
            remove_element(element)
        has_backdrop = next(root.iter("{*}background", "{*}anchor", "{*}pict"), None) is not None
        for run in list(root.iter(etree.QName(root.nsmap[root.prefix], "r").text)):
            properties = styles.resolve_run(run)
            if _is_on(properties, "vanish") or (not has_backdrop and _is_white_on_white(run, properties)):
                has_hidden_text |= any((text.text or "").strip() for text in run.iter("{*}t"))
                # A field's delimiters must stay balanced.
                run[:] = run.findall("{*}fldChar")
            else:
                _normalize_run(run, properties)
    return has_hidden_text


def _get_value(parent: Element, path: str) -> str | None:
    """Return the `val` attribute of the element at `path`, which defaults to "1", or None if there is no element."""
    element = parent.find(path)
    return None if element is None else get_attributes(element).get("val", "1")


def _read_properties(parent: Element) -> _Properties:
    children = [*parent.iterfind("{*}pPr/{*}shd"), *parent.iterfind("{*}rPr/*")]
    return {child.tag.rpartition("}")[2]: get_attributes(child) for child in children}


def _is_on(properties: _Properties, name: str) -> bool:
    return name in properties and properties[name].get("val") not in _FALSE


class _Styles:
    def __init__(self, package: Package) -> None:
        roots = package.parse_parts(r"word/styles\.xml")
        self._elements = {
            get_attributes(style).get("styleId"): style for root in roots for style in root.iter("{*}style")
        }
        self._resolved: dict[str | None, _Properties] = {}

    def resolve_run(self, run: Element) -> _Properties:
        """Return the properties of `run`, with those that its paragraph style and character style give it."""
        paragraph = next(run.iterancestors("{*}p"), run)
        direct = _read_properties(run)
        paragraph_style = self._resolve_style(_get_value(paragraph, "{*}pPr/{*}pStyle"))
        return paragraph_style | self._resolve_style(direct.get("rStyle", {}).get("val")) | direct

    def _resolve_style(self, style_id: str | None) -> _Properties:
        if style_id not in self._resolved:
            self._resolved[style_id] = {}  # ends a cycle of parents
            if style_id and (style := self._elements.get(style_id)) is not None:
                self._resolved[style_id] = self._resolve_style(_get_value(style, "{*}basedOn")) | _read_properties(
                    style
                )
        return self._resolved[style_id]


def _is_white_on_white(run: Element, properties: _Properties) -> bool:
    if properties.get("color", {}).get("val", "").upper() != "FFFFFF" or properties.keys() & {"shd", "highlight"}:
        return False
    return next(run.iterancestors("{*}tc"), None) is None and run.getparent().find("{*}pPr/{*}shd") is None


def _normalize_run(run: Element, properties: _Properties) -> None:
    position = properties.get("position", {}).get("val", "")
    is_raised = position.isdecimal() and int(position) >= _MIN_RAISED_HALF_POINTS
    baseline_shift = _BASELINE_SHIFTS.get(properties.get("vertAlign", {}).get("val", ""), is_raised)
    font = properties.get("rFonts", {}).get("ascii", "")
    for child in list(run):
        match child.tag.rpartition("}")[2]:
            case "t":
                child.text = format_run(child.text or "", font, baseline_shift)
            case "sym":
                attributes = get_attributes(child)
                _replace_with_text(
                    child,
                    format_run(
                        _decode_symbol(int(attributes["char"], 16), attributes.get("font", "")), "", baseline_shift
                    ),
                )
            case "noBreakHyphen":
                _replace_with_text(child, "-")
            case "fldChar" if text := _format_form_field(child):
                _insert_run(run, text)
            case "instrText" if field := _SYMBOL_FIELD.match(child.text or ""):
                start = next(
                    (sibling for sibling in run.itersiblings(preceding=True) if sibling.find("{*}fldChar") is not None),
                    run,
                )
                _insert_run(start, _decode_symbol(int(field[1]), field[2]))


def _decode_symbol(code: int, font: str) -> str:
    if is_symbol_font(font):
        return decode_symbols(chr(code), font)
    return UNREADABLE if 0xF000 <= code <= 0xF0FF else chr(code)


def _format_form_field(field: Element) -> str:
    """Return the state of a legacy check box or drop-down list, which has no text of its own."""
    if (checkbox := field.find("{*}ffData/{*}checkBox")) is not None:
        return format_checkbox(
            (_get_value(checkbox, "{*}checked") or _get_value(checkbox, "{*}default") or "0") not in _FALSE
        )
    if entries := field.findall("{*}ffData/{*}ddList/{*}listEntry"):
        choices = entries[0].getparent()
        return get_attributes(entries[int(_get_value(choices, "{*}result") or _get_value(choices, "{*}default") or 0)])[
            "val"
        ]
    return ""


def _make_sibling(element: Element, local_name: str) -> Element:
    return element.makeelement(etree.QName(etree.QName(element).namespace, local_name))


def _replace_with_text(element: Element, text: str) -> None:
    replacement = _make_sibling(element, "t")
    replacement.text = text
    element.getparent().replace(element, replacement)


def _insert_run(next_run: Element, text: str) -> None:
    run, text_element = _make_sibling(next_run, "r"), _make_sibling(next_run, "t")
    text_element.text = text
    run.append(text_element)
    next_run.addprevious(run)
