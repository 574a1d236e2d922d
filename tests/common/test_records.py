import pytest
from pydantic import ValidationError

from pit_tui.common.records import compute_hash
from pit_tui.schemas.document import Passage

PASSAGE = Passage(title="Shed", place="line 1", text="Olga has the key.")


@pytest.mark.parametrize("changes", [{"unknown_key": "x"}, {"text": 3}])
def test_replace_rejects_an_unknown_key_or_a_wrong_type(changes):
    with pytest.raises(ValidationError):
        PASSAGE.replace(**changes)


def test_replace_keeps_other_fields_and_recomputes_cached_properties():
    original_id = PASSAGE.id
    changed = PASSAGE.replace(text="Ida has the key.")
    assert changed == Passage(title="Shed", place="line 1", text="Ida has the key.")
    assert changed.id != original_id


def test_hash_is_stable():
    assert compute_hash("a", "b") == "59b271ae1bbcb1d3"
