import codecs

import pytest

from pit_tui.common.errors import PitError
from pit_tui.common.files import read_records, write_atomically
from pit_tui.schemas.chat import Message

LINE = b'{"role": "user", "content": "Hello"}'


def test_records_are_read_with_a_byte_order_mark_and_crlf(tmp_path):
    (path := tmp_path / "messages.jsonl").write_bytes(codecs.BOM_UTF8 + LINE + b"\r\n\r\n")
    assert read_records(path, Message) == [Message(role="user", content="Hello")]


def test_an_invalid_record_is_reported_with_its_line_number(tmp_path):
    (path := tmp_path / "messages.jsonl").write_bytes(LINE + b"\n{")
    with pytest.raises(PitError, match="Line 2 of"):
        read_records(path, Message)


def test_a_failed_write_keeps_the_original_and_leaves_no_temporary_file(tmp_path):
    (path := tmp_path / "file").write_text("original")
    with pytest.raises(RuntimeError), write_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise RuntimeError
    assert (path.read_text(), list(tmp_path.iterdir())) == ("original", [path])
