import pytest

from pit_tui.common.errors import PitError
from pit_tui.documents import ocr
from pit_tui.documents.reading import read_document


@pytest.fixture
def read_file(tmp_path):
    """Save text or bytes under a name, and return the document read from that file."""

    def save_and_read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_document(path, **options)

    return save_and_read


@pytest.fixture
def read_texts(read_file):
    return lambda name, content, **options: [passage.text for passage in read_file(name, content, **options).passages]


@pytest.fixture
def read_labeled_texts(read_file):
    return lambda name, content: [(passage.label, passage.text) for passage in read_file(name, content).passages]


@pytest.fixture
def read_error(read_file):
    def get_message(name, content):
        with pytest.raises(PitError) as caught:
            read_file(name, content)
        assert name in caught.value.cause
        return str(caught.value)

    return get_message


@pytest.fixture
def without_tesseract(monkeypatch):
    monkeypatch.setattr(ocr, "find_tesseract", lambda: None)
