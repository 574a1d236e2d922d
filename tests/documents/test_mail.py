from email.message import EmailMessage

import pytest


def build_message(body, subject="Keys", sender="Zoë Marsh <zoe@example.com>", **content):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = sender, '"Lind, Bo" <bo@example.com>, al@example.com', subject
    message["Date"] = "Sun, 02 Nov 2025 23:30:00 -0800"
    message.set_content(body, **content)
    return message


@pytest.mark.parametrize(
    "content",
    [
        {},
        {"cte": "base64"},
        {"cte": "quoted-printable", "charset": "iso-8859-1"},
        {"subtype": "html", "charset": "cp1252"},
    ],
)
def test_headers_become_fields_and_the_sender_the_author(read_file, content):
    fields, body = read_file("a.eml", build_message("I paid £5.", **content).as_bytes()).passages
    assert (fields.kind, fields.text) == (
        "fields",
        "From: Zoë Marsh; To: Lind, Bo, al@example.com; Date: 2 November 2025",
    )
    assert (body.title, body.author, body.text) == ("Keys", "Zoë Marsh", "I paid £5.")


def test_a_mail_typed_by_hand(read_texts):
    source = "\ufeff\nFrom: Zoë <z@example.com>\nDate: last week\n\nI paid £5."
    assert read_texts("a.eml", source) == ["From: Zoë; Date: last week", "I paid £5."]


@pytest.mark.parametrize(
    ("body", "subtype"),
    [
        ("Yes.\n\nOn 1 Nov 2025, Bo Lind <\nbo@example.com> wrote:\n> Ready?\n>> Soon.", "plain"),
        ("> Ready?\n\nYes.", "plain"),
        ("Yes.\n\n-----Original Message-----\nFrom: Bo\nSent: Saturday\n\nReady?", "plain"),
        ("<p>Yes.</p><div class=gmail_quote>On Saturday Bo wrote:<blockquote>Ready?</blockquote></div>", "html"),
        ("<p>Yes.</p><hr><div><b>From:</b> Bo<br><b>Sent:</b> Saturday</div><p>Ready?</p>", "html"),
    ],
)
def test_quoted_mail_is_left_out_and_the_reader_is_told(read_file, body, subtype):
    document = read_file("a.eml", build_message(body, "Re: Keys", subtype=subtype).as_bytes())
    assert [passage.text for passage in document.passages[1:]] == ["Yes."]
    assert "quotes" in document.warnings[0]


def test_a_forwarded_mail_is_kept_under_its_own_author(read_file):
    body = "See below.\n\n> From: Bo Lind <bo@example.com>\n> Date: 1 May\n>\n> I have the key."
    last = read_file("a.eml", build_message(body, "Fwd: Keys").as_bytes()).passages[-1]
    assert last.author == "Bo Lind"
    assert last.text.endswith("I have the key.")


@pytest.mark.parametrize("plain", ["The key is under the red pot.", "See HTML."])
def test_one_alternative_is_read_and_attachments_are_named(read_file, plain):
    message = build_message(plain)
    message.add_alternative("<p>The key is under the red pot.</p>", subtype="html")
    message.add_attachment(b"%PDF", maintype="application", subtype="pdf", filename="map.pdf")
    message.add_attachment(build_message("Inner.", "Older"))
    document = read_file("a.eml", message.as_bytes())
    prose = [(passage.title, passage.text) for passage in document.passages if passage.kind == "prose"]
    assert prose == [("Keys", "The key is under the red pot."), ("Older", "Inner.")]
    assert "map.pdf" in document.warnings[0]


def test_a_mailbox_gives_each_mail_its_title_and_survives_a_bad_one(read_file):
    sources = [
        build_message("Ready?\n\n>From noon.").as_bytes(),
        b"junk",
        build_message("Yes.\n> Ready?", "Re: Keys", "Bo <b@example.com>").as_bytes(),
    ]
    document = read_file(
        "inbox.mbox", b"".join(b"From - Sun Nov  2 23:30:00 2025\n" + passage + b"\n" for passage in sources)
    )
    assert [
        (passage.title, passage.author, passage.place, passage.text)
        for passage in document.passages
        if passage.kind == "prose"
    ] == [
        ("Keys", "Zoë Marsh", "mail 1", "Ready?\n\nFrom noon."),
        ("Re: Keys", "Bo", "mail 3", "Yes."),
    ]
    assert (document.title, document.warnings) == ("Inbox", ("Mail 2 is damaged, and was left out.",))


def test_attachments_and_invitations_are_read(read_file):
    message = build_message("See the list.")
    event = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Fitting\nDTSTART:20270301T090000\nEND:VEVENT\nEND:VCALENDAR\n"
    message.add_alternative(event, subtype="calendar")
    message.add_attachment("door,cost\nback,£40", subtype="csv", filename="quote.csv")
    message.add_attachment("No", filename="id_rsa.txt")
    document = read_file("a.eml", message.as_bytes())
    assert [(passage.title, passage.place, passage.text) for passage in document.passages[1:]] == [
        ("Keys", "line 1", "See the list."),
        ("Keys", "event 1", "Event: Fitting; When: Monday 1 March 2027, 09:00"),
        ("Keys: quote.csv", "quote.csv, row 2", "door: back; cost: £40"),
    ]
    assert "id_rsa.txt was not read" in document.warnings[0]


@pytest.mark.parametrize("header", ["X-Mozilla-Status: 0009", "X-Gmail-Labels: Opened,Trash"])
def test_deleted_mail_in_a_mailbox_is_left_out(read_texts, header):
    separator = "From - Sun Nov  2 23:30:00 2025\n"
    assert read_texts("a.mbox", f"{separator}{header}\n\nNo.\n\n{separator}Subject: A\n\nYes.") == ["Yes."]
