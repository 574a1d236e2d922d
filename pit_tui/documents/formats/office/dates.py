"""Spreadsheet date and time formats (ECMA-376 part 1, section 18.8.31)."""

import re
from datetime import datetime, timedelta

from pit_tui.documents.cleaning import MONTH_NAMES, WEEKDAY_NAMES

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|am/pm|a/p|y+|m+|d+|h+|s+(?:\.0+)?|.', re.I)
_SYSTEM_FORMATS = {"[$-f800]": "dddd d mmmm yyyy", "[$-x-sysdate]": "dddd d mmmm yyyy"}
_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1}


def format_serial_date(serial: float, format_code: str, uses_1904_epoch: bool) -> str:
    """Return the text that a spreadsheet shows for the day count `serial` in `format_code`. Names are in English."""
    # Excel counts 29 February 1900, which did not exist.
    epoch = datetime(1904, 1, 1) if uses_1904_epoch else datetime(1899, 12, 30 if serial >= 60 else 31)
    elapsed = timedelta(seconds=round(serial * 86_400, 3 if ".0" in format_code else 0))
    moment = epoch + elapsed
    format_code = _SYSTEM_FORMATS.get(format_code.lower().partition("]")[0] + "]", format_code)
    tokens = _TOKEN.findall(format_code + ";")
    tokens = tokens[: tokens.index(";")]
    codes = [token.lower() for token in tokens]
    units = [
        (index, code.lstrip("[")[0])
        for index, code in enumerate(codes)
        if re.fullmatch(r"[ymdhs]+[.0]*|\[[hms]+\]", code)
    ]
    # "m" means minutes after hours or before seconds, and the month elsewhere.
    minute_indices = {
        index
        for position, (index, _) in enumerate(units)
        if (position and units[position - 1][1] == "h") or (position + 1 < len(units) and units[position + 1][1] == "s")
    }
    hour = (moment.hour % 12 or 12) if {"am/pm", "a/p"} & set(codes) else moment.hour
    parts = []
    for index, (token, code) in enumerate(zip(tokens, codes, strict=True)):
        width = len(code)
        match code[0]:
            case "y":
                parts.append(str(moment.year)[-2 if width < 3 else 0 :])
            case "m" if width < 3:
                parts.append(f"{moment.minute if index in minute_indices else moment.month:0{width}}")
            case "m":
                parts.append(MONTH_NAMES[moment.month - 1][: {3: 3, 5: 1}.get(width)])
            case "d":
                parts.append(
                    f"{moment.day:0{width}}" if width < 3 else WEEKDAY_NAMES[moment.weekday()][: {3: 3}.get(width)]
                )
            case "h":
                parts.append(f"{hour:0{width}}")
            case "s":
                whole, point, fraction = code.partition(".")
                parts.append(f"{moment.second:0{len(whole)}}{point}{f'{moment.microsecond:06}'[: len(fraction)]}")
            case "a" if "/" in code:
                parts.append(token.split("/")[moment.hour >= 12])
            case "[":
                if re.fullmatch(r"\[[hms]+\]", code):
                    parts.append(f"{int(elapsed.total_seconds() // _SECONDS_PER_UNIT[code[1]]):0{width - 2}}")
            case "_" | "*":
                parts.append(" ")
            case _:
                parts.append(token[1:] if code[0] == "\\" else token.strip('"'))
    return "".join(parts)
