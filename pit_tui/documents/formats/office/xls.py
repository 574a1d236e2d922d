"""Conversion of Excel's older formats to .xlsx, so that one reader handles them all."""

import io
from datetime import datetime
from itertools import pairwise
from typing import Any

import openpyxl
import xlrd
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from pit_tui.documents.blocks import EncryptedFileError
from pit_tui.documents.cleaning import strip_non_printing
from pit_tui.documents.formats.archive import parse_xml
from pit_tui.documents.typography import format_run

_BASELINE_SHIFTS = {1: 1, 2: -1}
"""By a font's `escapement`."""
_LOCALE_DATE_FORMATS = {14: "yyyy-mm-dd", 22: "yyyy-mm-dd h:mm"}
_SPREADSHEET = "{urn:schemas-microsoft-com:office:spreadsheet}"
_NAMED_FORMATS = {
    "Short Date": "yyyy-mm-dd",
    "General Date": "yyyy-mm-dd h:mm",
    "Medium Date": "d-mmm-yy",
    "Long Date": "dddd d mmmm yyyy",
    "Short Time": "h:mm",
    "Fixed": "0.00",
    "Standard": "#,##0.00",
    "Currency": "#,##0.00",
    "Percent": "0.00%",
}
_BOLD = Font(bold=True)


def convert_xls(data: bytes) -> bytes:
    """Convert a binary workbook of Excel 97 to 2003."""
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except xlrd.XLRDError as error:
        if "encrypted" in str(error):
            raise EncryptedFileError from error
        raise
    workbook = _create_workbook()
    if book.datemode:
        workbook.epoch = openpyxl.utils.datetime.CALENDAR_MAC_1904
    for source in book.sheets():
        sheet = workbook.create_sheet(source.name)
        sheet.sheet_state = "hidden" if source.visibility else "visible"
        for y in range(source.nrows):
            for x, cell in enumerate(source.row(y)):
                if cell.value != "":
                    style = book.xf_list[cell.xf_index]
                    code = _LOCALE_DATE_FORMATS.get(style.format_key) or book.format_map[style.format_key].format_str
                    _write_cell(
                        sheet, y + 1, x + 1, _get_value(source, y, x), code, book.font_list[style.font_index].bold
                    )
        for y, row in source.rowinfo_map.items():
            if row.hidden:
                sheet.row_dimensions[y + 1].hidden = True
        for x, column in source.colinfo_map.items():
            if column.hidden:
                sheet.column_dimensions[get_column_letter(x + 1)].hidden = True
        for top, bottom, left, right in source.merged_cells:
            sheet.merge_cells(start_row=top + 1, end_row=bottom, start_column=left + 1, end_column=right)
    return _serialize(workbook)


def convert_spreadsheet_xml(data: bytes) -> bytes:
    """Convert an "XML Spreadsheet 2003" file."""
    root, workbook = parse_xml(data), _create_workbook()
    codes = {
        code.getparent().get(f"{_SPREADSHEET}ID"): code.get(f"{_SPREADSHEET}Format")
        for code in root.iter("{*}NumberFormat")
    }
    for source in root.iter("{*}Worksheet"):
        sheet = workbook.create_sheet(source.get(f"{_SPREADSHEET}Name"))
        sheet.sheet_state = "hidden" if "Hidden" in (source.findtext(".//{*}Visible") or "") else "visible"
        for x, width, column in _number_elements(source.iter("{*}Column"), "Span"):
            for index in range(x, x + width):
                sheet.column_dimensions[get_column_letter(index)].hidden = column.get(f"{_SPREADSHEET}Hidden") == "1"
        for y, _, row in _number_elements(source.iter("{*}Row"), "Span"):
            sheet.row_dimensions[y].hidden = row.get(f"{_SPREADSHEET}Hidden") == "1"
            for x, _, cell in _number_elements(row.iterfind("{*}Cell"), "MergeAcross"):
                for content in cell.iterfind("{*}Data"):
                    text, code = "".join(content.itertext()), codes.get(cell.get(f"{_SPREADSHEET}StyleID"))
                    parser = {"Number": float, "DateTime": datetime.fromisoformat}.get(
                        content.get(f"{_SPREADSHEET}Type")
                    )
                    _write_cell(
                        sheet, y, x, parser(text) if parser and text else text, _NAMED_FORMATS.get(code or "", code)
                    )
    return _serialize(workbook)


def _number_elements(elements: Any, span_attribute: str) -> list[tuple[int, int, Any]]:
    """Return the 1-based index and the span of each row, column or cell."""
    numbered, index = [], 1
    for element in elements:
        index, span = (
            int(element.get(f"{_SPREADSHEET}Index", index)),
            int(element.get(_SPREADSHEET + span_attribute, 0)) + 1,
        )
        numbered.append((index, span, element))
        index += span
    return numbered


def _get_value(sheet: Any, y: int, x: int) -> object:
    cell = sheet.cell(y, x)
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    if cell.ctype != xlrd.XL_CELL_TEXT:
        return cell.value
    runs = [(0, sheet.book.xf_list[cell.xf_index].font_index), *sheet.rich_text_runlist_map.get((y, x), ()), (None, 0)]
    parts = [
        (cell.value[start:end], sheet.book.font_list[font_index]) for (start, font_index), (end, _) in pairwise(runs)
    ]
    return "".join(format_run(text, font.name, _BASELINE_SHIFTS.get(font.escapement, 0)) for text, font in parts)


def _create_workbook() -> Any:
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    return workbook


def _write_cell(
    sheet: Any, row: int, column: int, value: object, format_code: str | None, is_bold: bool = False
) -> None:
    cell = sheet.cell(row, column, " ".join(strip_non_printing(value).split()) if isinstance(value, str) else value)
    if isinstance(value, str):
        cell.data_type = "s"  # not a formula, even if it starts with "="
    if format_code:
        cell.number_format = format_code
    if is_bold:
        cell.font = _BOLD


def _serialize(workbook: Any) -> bytes:
    workbook.active = next((sheet for sheet in workbook if sheet.sheet_state == "visible"), 0)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()
