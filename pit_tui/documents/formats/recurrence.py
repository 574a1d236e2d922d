"""iCalendar recurrence rules (RFC 5545, section 3.3.10) in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from pit_tui.documents.cleaning import MONTH_NAMES, WEEKDAY_NAMES

_WEEKDAYS = {name[:2].upper(): name for name in WEEKDAY_NAMES}
_NUMBERED_PARTS = {"BYWEEKNO": "in week", "BYYEARDAY": "on day", "BYHOUR": "at hour", "BYMINUTE": "at minute"}


def describe_rule(rule: Mapping[str, Sequence[Any]], until: str) -> str:
    """Return `rule` as text such as "every 2 weeks on Monday, 5 times". `until` is its formatted end date, or ""."""
    unit = str(rule["FREQ"][0]).lower().replace("daily", "day").removesuffix("ly")
    interval = rule.get("INTERVAL", [1])[0]
    parts = [f"every {unit}" if interval == 1 else f"every {interval} {unit}s"]
    weekdays = [
        f"the {_format_ordinal(int(day[:-2]))} {_WEEKDAYS[day[-2:]]}" if day[:-2] else _WEEKDAYS[day]
        for day in rule.get("BYDAY", ())
    ]
    days = weekdays + [f"the {_format_ordinal(day)} day" for day in rule.get("BYMONTHDAY", ())]
    if positions := " and ".join(map(_format_ordinal, rule.get("BYSETPOS", ()))):
        parts.append(f"on the {positions} {' or '.join(days) or 'occurrence'}")
    elif weekdays and len(days) > len(weekdays):
        parts.append(f"on {' or '.join(weekdays)} if it is {' or '.join(days[len(weekdays) :])}")
    elif days:
        parts.append(f"on {' and '.join(days)}")
    if months := rule.get("BYMONTH"):
        parts.append(f"in {' and '.join(MONTH_NAMES[int(month) - 1] for month in months)}")
    parts += [f"{words} {' and '.join(map(str, rule[key]))}" for key, words in _NUMBERED_PARTS.items() if key in rule]
    if until:
        parts.append(f"until {until}")
    return " ".join(parts) + (f", {rule['COUNT'][0]} times" if "COUNT" in rule else "")


def _format_ordinal(number: int) -> str:
    if number < 0:
        return "last" if number == -1 else f"{_format_ordinal(-number)} last"
    return f"{number}{'th' if 10 < number % 100 < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"
