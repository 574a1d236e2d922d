import pytest


def build_calendar(*events, header=""):
    body = "".join(f"BEGIN:VEVENT \nUID:1\n{event}\nEND:VEVENT\n" for event in events)
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{header}{body}END:VCALENDAR\n"


CHOIR = "SUMMARY:Choir\nDTSTART;TZID=Europe/London:20270301T190000"
FIRST = "Monday 1 March 2027, 19:00 (Europe/London)"


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("DTSTART;VALUE=DATE:20270301\nDTEND;VALUE=DATE:20270302", "Monday 1 March 2027"),
        ("DTSTART;VALUE=DATE:20270301\nDTEND;VALUE=DATE:20270303", "Monday 1 March 2027 to Tuesday 2 March 2027"),
        ("DTSTART:20270301T090000\nDURATION:PT90M", "Monday 1 March 2027, 09:00 to 10:30"),
        ("DTSTART:20270701T233000Z", "Friday 2 July 2027, 00:30 (Europe/London)"),
    ],
)
def test_event_times(read_texts, event, expected):
    calendar = build_calendar(f"SUMMARY:Fair\n{event}", header="X-WR-TIMEZONE:Europe/London\n")
    assert read_texts("a.ics", calendar) == [f"Event: Fair; When: {expected}"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,TH;COUNT=5", "every 2 weeks on Monday and Thursday, 5 times"),
        ("FREQ=MONTHLY;BYDAY=1MO;UNTIL=20270607T180000Z", "every month on the 1st Monday until 7 June 2027"),
        ("FREQ=YEARLY;BYMONTH=3;BYDAY=MO;BYSETPOS=-1", "every year on the last Monday in March"),
        ("FREQ=DAILY", "every day"),
    ],
)
def test_recurrence_is_stated_in_words(read_texts, rule, expected):
    assert read_texts("a.ics", build_calendar(f"{CHOIR}\nRRULE:{rule}")) == [
        f"Event: Choir; First: {FIRST}; Repeats: {expected}"
    ]


def test_cancelled_and_moved_occurrences(read_texts):
    calendar = build_calendar(
        f"{CHOIR}\nRRULE:FREQ=WEEKLY\nEXDATE;TZID=Europe/London:20270308T190000",
        "RECURRENCE-ID:20270315T190000\nSTATUS:CANCELLED",
        "RECURRENCE-ID:20270322T190000\nDTSTART:20270323T180000",
    )
    assert read_texts("a.ics", calendar) == [
        f"Event: Choir; First: {FIRST}; Repeats: every week; Except on: 8 March 2027, 15 March 2027, 22 March 2027",
        "Event: Choir; Status: cancelled; When: Monday 15 March 2027, 19:00",
        "Event: Choir; When: Tuesday 23 March 2027, 18:00; Moved from: Monday 22 March 2027, 19:00",
    ]


def test_latest_revision_wins(read_texts):
    calendar = build_calendar(f"{CHOIR}\nSEQUENCE:2", "SUMMARY:Old\nSEQUENCE:1", header="METHOD:CANCEL\n")
    assert read_texts("a.ics", calendar) == [f"Event: Choir; Status: cancelled; When: {FIRST}"]


def test_malformed_event_is_named(read_file):
    document = read_file("a.ics", build_calendar("DTSTART:soon", CHOIR))
    assert (len(document.passages), document.warnings) == (1, ("Event 1 has a malformed date, and was left out.",))


@pytest.mark.parametrize(
    "card",
    [
        "VERSION:3.0\nFN:Zoë Lind\nTEL;TYPE=CELL,VOICE:+44 1\nADR:;;4 Quay\\nRye;;;TN1;\n"
        "BDAY:1604-06-02\nPHOTO;ENCODING=b:AAAA\n AAAA",
        "VERSION:4.0\nN:Lind;Zoë;;;\nTEL;VALUE=uri;TYPE=cell:tel:+44 1\nADR:;;4 Quay;Rye;;TN1;\nBDAY:--0602",
        "VERSION:2.1\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:Zo=C3=AB =\nLind\nTEL;CELL:+44 1\n"
        "ADR:;;4 Quay;Rye;;TN1\nBDAY:--06-02",
    ],
)
def test_each_vcard_version(read_texts, card):
    expected = "Name: Zoë Lind; Phone (mobile): +44 1; Address: 4 Quay, Rye, TN1; Birthday: 2 June"
    assert read_texts("a.vcf", f"BEGIN:VCARD \n{card}\nEND:VCARD\n" * 2) == [expected] * 2
