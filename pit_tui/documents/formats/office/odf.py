"""Normalization of OpenDocument text, spreadsheets and presentations."""

import re
from bisect import bisect_left

from pit_tui.documents.blocks import EncryptedFileError
from pit_tui.documents.formats.archive import Element, Package, get_attributes, remove_element
from pit_tui.documents.typography import format_checkbox, format_run

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_REPEAT_COUNT, _COLUMN_SPAN = f"{_TABLE}number-columns-repeated", f"{_TABLE}number-columns-spanned"
_STYLE_PROPERTIES = ("text-properties", "table-properties", "drawing-page-properties")
_NEVER_SHOWN = ("{*}annotation", "{*}tracked-changes", "{*}page-number", "{*}script")
_MARGIN_CLASSES = ("page-number", "footer", "header", "date-time")
_MIN_RAISED_PERCENT = 10

type _Styles = dict[str, dict[str, str]]


def normalize_odf(package: Package) -> bool:
    """Rewrite the content of `package` as LibreOffice shows it. Return whether any was hidden."""
    if package.has_match(r"META-INF/manifest\.xml", b"encryption-data"):
        raise EncryptedFileError
    (root,) = package.parse_parts(r"content\.xml")
    styles = _read_styles([*package.parse_parts(r"styles\.xml"), root])
    body = root.find("{*}body")
    _replace_checkboxes(body)
    frames = [frame for frame in body.iter("{*}frame") if get_attributes(frame).get("class") in _MARGIN_CLASSES]
    for element in [*body.iter(*_NEVER_SHOWN), *frames]:
        remove_element(element)
    for cell in body.xpath("//*[local-name()='table-cell'][@*[local-name()='value-type']][*][not(normalize-space())]"):
        cell.attrib.pop(f"{_OFFICE}value-type", None)  # Its number format hides the value.
    has_hidden_columns = [_remove_hidden_columns(table) for table in body.iter(f"{_TABLE}table")]
    return _normalize_element(body, styles, {}) or any(has_hidden_columns)


def _read_styles(roots: list[Element]) -> _Styles:
    """Return the properties of each style, with the inherited ones."""
    own: _Styles = {}
    for root in roots:
        # The automatic styles of styles.xml, which may reuse the content's names, are overwritten by the content's.
        for style in root.iter("{*}style"):
            attributes = get_attributes(style)
            groups = [group for group in style if group.tag.endswith(_STYLE_PROPERTIES)]
            own[attributes.get("name", "")] = {"parent": attributes.get("parent-style-name", "")} | {
                name: value for group in groups for name, value in get_attributes(group).items()
            }
    styles: _Styles = {}
    for name in own:
        chain = [name]
        while (parent := own[chain[-1]]["parent"]) in own and parent not in chain:
            chain.append(parent)
        styles[name] = {key: value for ancestor in reversed(chain) for key, value in own[ancestor].items()}
    return styles


def _is_checked(control: dict[str, str]) -> bool:
    return control.get("current-state") == "checked" or control.get("current-selected") == "true"


def _replace_checkboxes(body: Element) -> None:
    controls = [get_attributes(control) for control in body.iter("{*}checkbox", "{*}radio")]
    labels = {
        control.get("id"): f"{format_checkbox(_is_checked(control))} {control.get('label', '')} "
        for control in controls
    }
    for element in list(body.iter("{*}control")):
        if label := labels.get(get_attributes(element).get("control")):
            remove_element(element, label)
    for field in list(body.iter("{*}fieldmark")):
        if get_attributes(field).get("type", "").endswith("FORMCHECKBOX"):
            parameters = {attributes.get("name"): attributes.get("value") for attributes in map(get_attributes, field)}
            remove_element(field, format_checkbox(parameters.get("Checkbox_Checked") == "true"))


def _is_hidden(element: Element, attributes: dict[str, str], style: dict[str, str]) -> bool:
    if element.tag.endswith("}p") and any(
        get_attributes(field).get("is-hidden") == "true" for field in element.iterfind("{*}hidden-paragraph")
    ):
        return True
    return (
        attributes.get("display") == "none"
        or (attributes.get("display") == "condition" and attributes.get("is-hidden") == "true")
        or (element.tag.endswith("}hidden-text") and attributes.get("is-hidden") == "true")
        or (element.tag.endswith("}table-row") and attributes.get("visibility") in ("collapse", "filter"))
        or style.get("display") in ("none", "false")
        or style.get("visibility") == "hidden"
    )


def _normalize_element(element: Element, styles: _Styles, inherited: dict[str, str]) -> bool:
    """Apply the fonts and baseline shifts in `element`. Remove its hidden text, and return whether it had any."""
    position = re.match(r"super|sub|-?\d*", inherited.get("text-position", ""))[0]  # type: ignore[index]
    percent = {"super": 33, "sub": -33}.get(position) or int(position or 0)
    baseline_shift = percent if abs(percent) >= _MIN_RAISED_PERCENT else 0
    font = re.sub(r"(?<=[a-z])\d$", "", inherited.get("font-family") or inherited.get("font-name", ""))
    has_hidden_text = False
    for child in list(element):
        attributes = get_attributes(child)
        style = styles.get(attributes.get("style-name", ""), {})
        if _is_hidden(child, attributes, style):
            has_hidden_text |= bool("".join(child.itertext()).strip())
            remove_element(child)
        elif len(child) or child.text:
            is_note = child.tag.endswith("}note")
            has_hidden_text |= _normalize_element(child, styles, {} if is_note else inherited | style)
    if element.text:
        element.text = format_run(element.text, font, baseline_shift)
    for child in element:
        if child.tail:
            child.tail = format_run(child.tail, font, baseline_shift)
    return has_hidden_text


def _remove_hidden_columns(table: Element) -> bool:
    """Remove the cells of hidden columns from `table`. Return whether there were any."""
    hidden_indices: list[int] = []
    index = 0
    for column in table.iter(f"{_TABLE}table-column"):
        count = min(int(column.get(_REPEAT_COUNT, 1)), 2**14)
        if column.get(f"{_TABLE}visibility") in ("collapse", "filter"):
            hidden_indices += range(index, index + count)
        index += count

    def count_visible(start: int, width: int) -> int:
        return width - (bisect_left(hidden_indices, start + width) - bisect_left(hidden_indices, start))

    for row in table.iter(f"{_TABLE}table-row") if hidden_indices else ():
        index = 0
        for cell in list(row):
            count = int(cell.get(_REPEAT_COUNT, 1))
            if visible_count := count_visible(index, count):
                cell.set(_REPEAT_COUNT, str(visible_count))
                cell.set(_COLUMN_SPAN, str(max(1, count_visible(index, int(cell.get(_COLUMN_SPAN, 1))))))
            else:
                row.remove(cell)
            index += count
    return bool(hidden_indices)
