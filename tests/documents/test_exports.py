"""Chats, transcripts, exported notes, data files and scripts."""

import json

import pytest

from pit_tui.documents import limits
from pit_tui.documents.finding import find_files


@pytest.mark.parametrize("stamp", ["3/4/26, 6:02\u202fPM - ", "03.04.26, 18:02 - ", "[03/04/2026, 18:02:11] "])
def test_whatsapp_messages_keep_their_sender(read_file, stamp):
    messages = [
        "Messages and calls are end-to-end encrypted.",
        "Ida: my plot is 23\nby the tap <This message was edited>",
        "Bo: <Media omitted>  ",
        "Bo: \u200eimage omitted",
        "Bo: This message was deleted",
        "+44 7700 900123: Code: 4471",
    ]
    passages = read_file("chat.txt", "\n".join(stamp + message for message in messages)).passages
    assert [(passage.author, passage.place, passage.text) for passage in passages] == [
        ("Ida", "line 2", "Ida: my plot is 23\nby the tap"),
        ("+44 7700 900123", "line 7", "+44 7700 900123: Code: 4471"),
    ]
    assert passages[0].label == f"Chat > {stamp.strip('[').partition(',')[0]}"


def test_timestamped_diary_is_not_a_chat(read_texts):
    diary = "03/04/2026, 18:02 - Fed the hens.\n03/04/2026, 19:00 - Eggs: 4."
    assert read_texts("a.txt", diary) == [diary]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.vtt",
            "WEBVTT\n\nNOTE No\n\n00:01.000 --> 00:02.000\n<v Ida>The fair is\n\n"
            "00:02.000 --> 00:04.000\n<v Ida>in <i>June</i>.</v> <v Bo>Good.",
        ),
        (
            "a.srt",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\nIda: The fair is\r\nin June.\r\n\r\n"
            "2\r\n00:00:02,000 --> 00:00:04,000\r\n[music]\r\nBo: Good.",
        ),
    ],
)
def test_transcript_joins_each_speakers_captions(read_file, name, content):
    assert [(passage.author, passage.place, passage.text) for passage in read_file(name, content).passages] == [
        ("Ida", "00:00:01", "Ida: The fair is in June."),
        ("Bo", "00:00:02", "Bo: Good."),
    ]


def test_evernote_notes(read_labeled_texts):
    content = "<?xml version='1.0'?><en-note><div><en-todo checked='true'/>Paint</div><en-crypt>No</en-crypt></en-note>"
    notes = (
        f"<note><title>Hall</title><content><![CDATA[{content}]]></content><created>20260302T101500Z</created></note>"
    )
    notes += "<note><title>Shed</title><content>Oil it.</content></note>"
    expected = [("Hall", "Created: 2 March 2026"), ("Hall", "☒ Paint"), ("Shed", "Oil it.")]
    assert read_labeled_texts("a.enex", f"<en-export>{notes}</en-export>") == expected


KEEP_NOTE = {
    "isTrashed": False,
    "userEditedTimestampUsec": 1,
    "title": "Shop",
    "listContent": [{"text": "Tea", "isChecked": True}],
}


def test_keep_note(read_labeled_texts, read_error):
    assert read_labeled_texts("a.json", json.dumps(KEEP_NOTE)) == [("Shop", "- Done: Tea")]
    assert "trash" in read_error("a.json", json.dumps(KEEP_NOTE | {"isTrashed": True}))


def test_notion_ids_are_removed(read_labeled_texts):
    page_id = "0123456789abcdef" * 2
    table = f'Name,Job\nIvo,"Loft (Loft%20{page_id}.md), Roof (https://www.notion.so/Roof-{page_id}?pvs=21)"'
    assert read_labeled_texts(f"Trades {page_id}_all.csv", table) == [("Trades", "Name: Ivo; Job: Loft, Roof")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.json",
            '{"land": "NO", "nas": {"version": 1.10, "ports": [80, 443], "disks": [{"id": "007", "ok": true}]}}',
        ),
        ("a.yaml", "land: NO\nnas:\n  version: 1.10\n  ports: [80, 443]\n  disks:\n  - id: 007\n    ok: true"),
        ("a.toml", 'land = "NO"\n[nas]\nversion = 1.10\nports = [80, 443]\n[[nas.disks]]\nid = "007"\nok = true'),
    ],
)
def test_data_files_keep_values_as_written(read_labeled_texts, name, content):
    assert read_labeled_texts(name, content) == [
        ("A", "land: NO"),
        ("A > nas", "version: 1.10; ports: 80, 443"),
        ("A > nas > disks", "id: 007; ok: true"),
    ]


@pytest.mark.parametrize(("name", "content"), [("a.json", "{\n]"), ("a.yaml", "a: 1\nb: c: d"), ("a.toml", "a = 1\nb")])
def test_syntax_error_is_named_by_line(read_error, name, content):
    assert "line 2 is not" in read_error(name, content)


def test_yaml_aliases_are_bounded(read_error, monkeypatch):
    monkeypatch.setattr(limits, "MAX_VALUES", 1_000)
    levels = "".join(f"k{level + 1}: &a{level + 1} [*a{level}, *a{level}]\n" for level in range(30))
    assert "limit of 1,000 values" in read_error("a.yaml", f"k0: &a0 [x]\n{levels}")


def test_script_is_verbatim(read_texts):
    script = 'backup() {\n    rsync -a "$1"  nas:/srv/the-family-photographs\n    sync\n}'
    assert read_texts("a.sh", script) == [script]


def test_directory_yields_configuration_only_on_request(tmp_path):
    files = {"a.md": "A", "b.yaml": "b: 1", "c.json": json.dumps(KEEP_NOTE), "c.html": "Tea", "T/day.md": "No"}
    for name, text in (files | {".obsidian/templates.json": '{"folder": "T/"}'}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    def find_names(*paths, include=()):
        return [path.name for path in find_files(paths, include)[0]]

    assert find_names(tmp_path) == ["a.md", "c.json"]
    assert find_names(tmp_path, include=["*.yaml"]) == ["a.md", "b.yaml", "c.json"]
    assert find_names(tmp_path, tmp_path / "b.yaml") == ["a.md", "b.yaml", "c.json"]
