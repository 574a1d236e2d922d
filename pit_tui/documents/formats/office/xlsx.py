"""Normalization of Excel's XML format (ECMA-376 part 1, section 18)."""

import re
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree

from pit_tui.documents.formats.archive import Element, Package
from pit_tui.documents.formats.office.dates import format_serial_date
from pit_tui.documents.typography import format_run, is_symbol_font

_SHEETS = r"xl/worksheets/[^/]+\.xml"
_HIDDEN_ELEMENT = rb'<(?:\w+:)?(?:row|col|sheet) [^>]*(?:hidden="(?:1|true)"|state="(?:hidden|veryHidden)")'
_BUILT_IN_DATE_FORMATS = {
    "14": "yyyy-mm-dd",  # 14 and 22 follow the viewer's locale, so they get the unambiguous order.
    "15": "d-mmm-yy",
    "16": "d-mmm",
    "17": "mmm-yy",
    "18": "h:mm AM/PM",
    "19": "h:mm:ss AM/PM",
    "20": "h:mm",
    "21": "h:mm:ss",
    "22": "yyyy-mm-dd h:mm",
    "45": "mm:ss",
    "46": "[h]:mm:ss",
    "47": "mm:ss.0",
}
_NON_DATE_TOKEN = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general', re.I)
_BASELINE_SHIFTS = {"superscript": 1, "subscript": -1}


@dataclass(frozen=True)
class _CellStyle:
    date_format: str
    symbol_font: str
    is_invisible: bool


def normalize_xlsx(package: Package) -> bool:
    """Rewrite the cells in `package` as Excel shows them. Return whether it has hidden parts, which anydoc skips."""
    styles = _read_styles(package)
    uses_1904_epoch = package.has_match(r"xl/workbook\.xml", rb'date1904="(?:1|true)"')
    strings = [item for root in package.parse_parts(r"xl/sharedStrings\.xml") for item in root]
    needs_sheets = styles or package.has_match(_SHEETS, rb"vertAlign|rFont")
    sheets = package.parse_parts(_SHEETS) if needs_sheets else []
    for root in strings + sheets:
        for run in root.iter("{*}r"):
            font, alignment = (_get_value(run, f"{{*}}rPr/{{*}}{name}") for name in ("rFont", "vertAlign"))
            for text in run.iterfind("{*}t"):
                text.text = format_run(text.text or "", font, _BASELINE_SHIFTS.get(alignment, 0))
    for cell in (cell for sheet in sheets for cell in sheet.iter("{*}c")):
        if len(cell) and (style := styles.get(cell.get("s", "0"))):
            _normalize_cell(cell, style, strings, uses_1904_epoch)
    return package.has_match(rf"xl/workbook\.xml|{_SHEETS}", _HIDDEN_ELEMENT)


def _get_value(parent: Element, path: str) -> str:
    return next((element.get("val", "") for element in parent.iterfind(path)), "")


def _read_styles(package: Package) -> dict[str, _CellStyle]:
    """Return the cell styles that anydoc would misread, by index."""
    styles = {}
    for root in package.parse_parts(r"xl/styles\.xml"):
        custom = {entry.get("numFmtId"): entry.get("formatCode") for entry in root.iterfind("{*}numFmts/*")}
        fonts = {str(index): _get_value(font, "{*}name") for index, font in enumerate(root.iterfind("{*}fonts/*"))}
        for index, entry in enumerate(root.iterfind("{*}cellXfs/*")):
            code, font = (
                (_BUILT_IN_DATE_FORMATS | custom).get(entry.get("numFmtId"), ""),
                fonts.get(entry.get("fontId"), ""),
            )
            is_date = re.search("[ymdhs]", _NON_DATE_TOKEN.sub("", code), re.I)
            style = _CellStyle(
                code if is_date else "", font if is_symbol_font(font) else "", code.replace('"', "") == ";;;"
            )
            if style != _CellStyle("", "", False):
                styles[str(index)] = style
    return styles


def _normalize_cell(cell: Element, style: _CellStyle, strings: list[Element], uses_1904_epoch: bool) -> None:
    value, cell_type = cell.findtext("{*}v") or "", cell.get("t", "n")
    if style.is_invisible:
        _set_text(cell, "")
    elif style.date_format and cell_type == "n":
        with suppress(ValueError, OverflowError):  # Excel shows "####" for these, and anydoc the number.
            _set_text(cell, format_serial_date(float(value), style.date_format, uses_1904_epoch))
    elif style.symbol_font and cell_type in ("s", "str", "inlineStr"):
        source = strings[int(value)] if cell_type == "s" else cell
        text = value if cell_type == "str" else "".join(part.text or "" for part in source.iterfind(".//{*}t"))
        if source.find(".//{*}r") is None:
            _set_text(cell, format_run(text, style.symbol_font))


def _set_text(cell: Element, text: str) -> None:
    namespace = etree.QName(cell).namespace
    cell[:] = []
    cell.attrib.update({"t": "inlineStr", "s": "0"})
    etree.SubElement(etree.SubElement(cell, etree.QName(namespace, "is")), etree.QName(namespace, "t")).text = text
