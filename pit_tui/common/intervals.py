"""Confidence intervals of scores."""

import math

_Z_95 = 1.96


def compute_wilson_interval(correct_count: float, total: int) -> tuple[float, float]:
    """Return the Wilson score interval at 95% confidence, in percent."""
    if not total:
        return 0, 100
    center = correct_count + _Z_95**2 / 2
    margin = _Z_95 * math.sqrt(correct_count * (total - correct_count) / total + _Z_95**2 / 4)
    scale = 100 / (total + _Z_95**2)
    return max(0, (center - margin) * scale), min(100, (center + margin) * scale)
