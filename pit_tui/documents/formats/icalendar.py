"""iCalendar events and tasks."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo
from typing import Any

import icalendar

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, Fields, ReadWarning, Title, join_text
from pit_tui.documents.cleaning import WEEKDAY_NAMES, format_date
from pit_tui.documents.formats.decoding import decode_content_lines
from pit_tui.documents.formats.markup import convert_children, parse_html
from pit_tui.documents.formats.recurrence import describe_rule

_STATUS_NAMES = {"CANCELLED": "cancelled", "TENTATIVE": "tentative", "COMPLETED": "done"}


def read_blocks(data: bytes) -> Iterator[Block]:
    for calendar in icalendar.Calendar.from_ical(decode_content_lines(data), multiple=True):
        if name := calendar.get("X-WR-CALNAME"):
            yield Title(str(name))
        yield from parse_calendar(calendar)


def parse_calendar(calendar: icalendar.Component) -> Iterator[Block]:
    """Yield a row for the latest revision of each event and task."""
    zone = icalendar.timezone.tzp.timezone(str(calendar["X-WR-TIMEZONE"])) if "X-WR-TIMEZONE" in calendar else None
    entries = [entry for entry in calendar.subcomponents if entry.name in ("VEVENT", "VTODO", "VJOURNAL")]
    limits.check_limit(len(entries), limits.MAX_ROWS, "events")
    latest: dict[tuple[str, date | None], tuple[int, Any]] = {}
    numbered: list[tuple[int, Any]] = list(enumerate(entries, 1))
    for number, entry in sorted(numbered, key=lambda pair: int(pair[1].get("SEQUENCE", 0))):
        if any(name in ("DTSTART", "DTEND", "RRULE", "EXDATE", "RECURRENCE-ID") for name, _ in entry.errors):
            yield ReadWarning(f"Event {number} has a malformed date, and was left out.")
        else:
            latest[str(entry.get("UID", number)), _get_time(entry, "RECURRENCE-ID")] = number, entry
    overridden: dict[str, list[date]] = {}
    for (uid, occurrence), (_, entry) in latest.items():
        if occurrence and (entry.get("STATUS") == "CANCELLED" or _get_time(entry, "DTSTART") != occurrence):
            overridden.setdefault(uid, []).append(occurrence)
    for (uid, occurrence), (number, entry) in sorted(latest.items(), key=lambda item: item[1][0]):
        series = latest.get((uid, None), (number, entry))[1]
        status = "CANCELLED" if calendar.get("METHOD") == "CANCEL" else str(entry.get("STATUS", ""))
        cells = [
            (
                "Task" if entry.name == "VTODO" else "Event",
                str(entry.get("SUMMARY") or series.get("SUMMARY", "untitled")),
            ),
            ("Status", _STATUS_NAMES.get(status, "")),
            *_describe_times(entry, [] if occurrence else overridden.get(uid, []), zone),
            ("Location", str(entry.get("LOCATION", ""))),
            ("Organizer", _format_people(entry, "ORGANIZER")),
            ("Attendees", _format_people(entry, "ATTENDEE")),
            ("Notes", _strip_html(str(entry.get("DESCRIPTION", "")))),
        ]
        yield Fields(cells, f"event {number}", "row")


def _get_time(entry: Any, name: str) -> date | None:
    return entry[name].dt if name in entry else None


def _get_all(entry: Any, name: str) -> list[Any]:
    value = entry.get(name, [])
    return value if isinstance(value, list) else [value]


def _get_dates(entry: Any, name: str) -> list[date]:
    values = (item.dt for group in _get_all(entry, name) for item in group.dts)
    return [value[0] if isinstance(value, tuple) else value for value in values]


def _describe_times(entry: Any, overridden: list[date], zone: tzinfo | None) -> list[tuple[str, str]]:
    occurrence = _get_time(entry, "RECURRENCE-ID")
    start, end = _get_time(entry, "DTSTART") or occurrence, _get_time(entry, "DTEND")
    if start and not end and "DURATION" in entry:
        end = start + entry["DURATION"].dt
    rules = _get_all(entry, "RRULE")
    # A rule's weekdays are those of the start's own time zone.
    zone = start.tzinfo if isinstance(start, datetime) and (rules or start.tzname() != "UTC") else zone

    def localize(moment: date) -> date:
        return moment.astimezone(zone) if zone and isinstance(moment, datetime) and moment.tzinfo else moment

    def format_days(moments: list[date]) -> str:
        return ", ".join(dict.fromkeys(format_date(localize(moment)) for moment in moments))

    due = _get_time(entry, "DUE")
    return [
        ("First" if rules else "When", _format_period(localize(start), end and localize(end)) if start else ""),
        ("Moved from", _format_period(localize(occurrence), None) if occurrence and occurrence != start else ""),
        ("Due", _format_period(localize(due), None) if due else ""),
        *(("Repeats", describe_rule(rule, format_days(rule.get("UNTIL", [])))) for rule in rules),
        ("Also on", format_days(_get_dates(entry, "RDATE"))),
        ("Except on", format_days(_get_dates(entry, "EXDATE") + overridden)),
    ]


def _format_day(day: date) -> str:
    return f"{WEEKDAY_NAMES[day.weekday()]} {format_date(day)}"


def _format_period(start: date, end: date | None) -> str:
    if not isinstance(start, datetime):
        # The end of an all-day event is exclusive.
        last_day = end - timedelta(days=1) if end and not isinstance(end, datetime) else start
        return _format_day(start) + (f" to {_format_day(last_day)}" if last_day > start else "")
    text = f"{_format_day(start)}, {start:%H:%M}"
    if isinstance(end, datetime) and end != start:
        text += f" to {end:%H:%M}" if end.date() == start.date() else f" to {_format_day(end)}, {end:%H:%M}"
    return f"{text} ({getattr(start.tzinfo, 'key', None) or start.tzname()})" if start.tzinfo else text


def _format_people(entry: Any, name: str) -> str:
    return ", ".join(
        (person.params.get("CN") or str(person).partition(":")[2])
        + (" (declined)" if person.params.get("PARTSTAT") == "DECLINED" else "")
        for person in _get_all(entry, name)
    )


def _strip_html(text: str) -> str:
    """Google Calendar stores descriptions as HTML."""
    return join_text(convert_children(parse_html(text))) if "</" in text or "<br" in text else text
