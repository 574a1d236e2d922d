import pytest

from pit_tui.common.intervals import compute_wilson_interval


def test_wilson_interval_has_the_known_values():
    assert compute_wilson_interval(8, 10) == pytest.approx((49.0, 94.3), abs=0.1)
    assert compute_wilson_interval(0, 20) == pytest.approx((0, 16.1), abs=0.1)
