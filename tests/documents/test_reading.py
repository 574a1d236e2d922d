import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from pit_tui.common.errors import PitError
from pit_tui.documents import limits
from pit_tui.documents.formats import READERS
from pit_tui.documents.reading import format_document, read_document

SAMPLES = sorted((Path(__file__).parents[2] / "sample_docs").iterdir())


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.suffix)
def test_each_sample_is_read_whole(path):
    document = read_document(path)
    assert len(document.passages) >= 2
    assert not document.warnings


def test_text_states_the_title_once_and_each_heading_when_it_changes(read_file):
    document = read_file("a.md", "# Shed\n\nIt leans.\n\n## Tools\n\n### Saw\n\nBlunt.\n\n### Axe\n\nSharp.")
    assert format_document(document) == "Shed\n\nIt leans.\n\nTools\n\nSaw\n\nBlunt.\n\nAxe\n\nSharp."


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("car_notes.TXT", "Car notes"),
        ("2025-03-01-côte-trip.txt", "2025-03-01 côte trip"),
        ("e-bike x.txt", "E-bike x"),
    ],
)
def test_an_untitled_file_is_named_after_itself(read_file, name, title):
    assert read_file(name, "Something happened.").title == title


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "", "empty"),
        ("a.txt", " \n---\n", "no text"),
        ("a.html", "<html><script>go()</script></html>", "no text"),
        ("a.mp3", "x", "not supported"),
        ("a.txt", bytes(range(256)) * 4, "binary"),
        ("a.docx", b"PK\x03\x04 cut short", "damaged"),
        ("a.pdf", b"%PDF-1.7 cut short", "damaged"),
        ("a.eml", "no headers at all", "damaged"),
        (".env", "TOKEN=1", "key"),
        ("ssh.txt", f"-----BEGIN RSA PRIVATE KEY-----\n{'A' * 64}\n", "private key"),
    ],
)
def test_a_refusal_names_its_cause(read_error, name, content, cause):
    assert cause in read_error(name, content)


def test_a_missing_file_and_a_directory_are_refused(tmp_path):
    with pytest.raises(PitError, match=r"gone\.txt: it doesn't exist"):
        read_document(tmp_path / "gone.txt")
    with pytest.raises(PitError, match="is a directory"):
        read_document(tmp_path)


def test_a_file_without_permission_is_refused(read_error, monkeypatch):
    def deny(path):
        raise PermissionError(13, "Permission denied")

    # Modes don't bind the superuser, who may be running the tests.
    monkeypatch.setattr(Path, "read_bytes", deny)
    assert "permission denied" in read_error("a.txt", "text")


@pytest.mark.parametrize("suffix", sorted(READERS))
def test_junk_is_refused_without_noise(read_error, suffix, capfd):
    assert read_error(f"junk{suffix}", random.Random(0).randbytes(2_000))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("limit", "value", "name", "content"),
    [
        ("MAX_TEXT_MB", 1, "a.txt", "word " * 200_001),
        ("MAX_ROWS", 3, "a.csv", "a,b\n" * 9),
        ("MAX_ROWS", 3, "a.md", "a|b\n-|-\n" + "1|2\n" * 9),
        ("MAX_CELLS", 9, "a.html", "<table><tr><td colspan=9>a<tr><td>b"),
        ("MAX_CHARACTERS", 10, "a.txt", "More than ten characters."),
    ],
    ids=["bytes", "csv", "markdown", "cells", "characters"],
)
def test_a_limit_is_named(read_error, monkeypatch, limit, value, name, content):
    monkeypatch.setattr(limits, limit, value)
    assert f"over the limit of {value}" in read_error(name, content)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory")
def test_huge_files_are_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.pdf").open("wb") as sparse:
        sparse.truncate(4_000_000_000)
    with (
        zipfile.ZipFile(tmp_path / "bomb.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as package,
        package.open("word/document.xml", "w") as part,
    ):
        for _ in range(limits.MAX_UNPACKED_MB + 1):
            part.write(bytes(1_000_000))
    script = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (300_000_000, 300_000_000))
from pit_tui.documents.reading import PitError, read_document
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    try:
        read_document(path)
    except PitError as error:
        print(error.cause)
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert result.stdout.splitlines() == [
        "Can't read bomb.docx: it is over the limit of 500 MB unpacked.",
        "Can't read huge.pdf: it is over the limit of 200 MB.",
    ]


def test_no_parser_is_imported_until_it_is_needed():
    script = "import sys, pit_tui.documents.finding; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"anydoc", "chardet", "lxml", "markdown_it", "pypdfium2", "spellchecker"} & set(loaded)
