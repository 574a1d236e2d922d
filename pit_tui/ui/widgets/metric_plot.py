"""A live plot of one metric against the training step."""

import math
from collections.abc import Mapping, Sequence
from itertools import batched
from statistics import fmean

from textual_plot import HiResMode, PlotWidget

_MAX_POINTS = 80
_EDGE_INSET = 0.001
"""A fraction of an axis's range. A point that lies exactly on a limit would be hidden by the plot's frame."""

type Series = Mapping[int, float]


class MetricPlot(PlotWidget, can_focus=False):
    def __init__(self, name: str, y_min: float, y_max: float | None = None, value_format: str = "{:.2f}") -> None:
        super().__init__(name=name, allow_pan_and_zoom=False, classes="box")
        self.y_min, self.y_max, self.value_format = y_min, y_max, value_format
        self.border_title = name
        self._drawn_state: object = None

    def on_mount(self) -> None:
        self.margin_top, self.margin_bottom, self.margin_left = 0, 1, 4

    def draw_series(self, runs: Sequence[Series], last_step: int, phase_starts: Sequence[int]) -> None:
        """Plot the last of `runs` in the accent colour and the others in grey, from step 0 to `last_step`."""
        theme, latest = self.app.current_theme, runs[-1]
        state = ([len(run) for run in runs], id(latest), last_step, phase_starts, theme.name, self.size)
        if state == self._drawn_state:
            return
        self._drawn_state = state
        lines = [downsample_series(run) for run in runs]
        y_max = self.y_max or max([self.y_min + 1, *(value for _, values in lines for value in values)])
        self.border_title = f"{self.name} {self.value_format.format(latest[max(latest)])}" if latest else self.name
        self.clear()
        self.set_xlimits(0, last_step)
        interval_count = 2 if self.size.width < 50 else 4
        self.set_xticks(sorted({last_step * index // interval_count for index in range(interval_count + 1)}))
        self.set_ylimits(self.y_min, y_max)
        if len(phase_starts) > 1:
            self._draw_phases(phase_starts, y_max)
        for index, (steps, values) in enumerate(lines):
            steps, values = _inset_values(steps, 0, last_step), _inset_values(values, self.y_min, y_max)
            color = (theme.accent or "") if index == len(lines) - 1 else "grey50"
            if len(steps) == 1:
                self.scatter(steps, values, marker="•", marker_style=color)
            elif steps:
                self.plot(steps, values, line_style=color, hires_mode=HiResMode.BRAILLE)

    def _draw_phases(self, phase_starts: Sequence[int], y_max: float) -> None:
        """Draw each phase's boundary and number as markers, under the data. `add_v_line` would draw over it."""
        row_count = max(1, self.size.height)
        heights = [self.y_min + (y_max - self.y_min) * row / row_count for row in range(row_count)]
        for number, step in enumerate(phase_starts[1:], 2):
            self.scatter([step] * len(heights), heights, marker="┊", marker_style="grey50")
            if number < 10:
                self.scatter([step], heights[-1:], marker=str(number), marker_style="grey50")


def _inset_values(values: Sequence[float], lower: float, upper: float) -> list[float]:
    inset = _EDGE_INSET * (upper - lower)
    return [min(max(value, lower + inset), upper - inset) for value in values]


def downsample_series(series: Series) -> tuple[list[float], list[float]]:
    """Return the steps and values of about `_MAX_POINTS` group means. The last group lies at the last step."""
    steps = sorted(step for step, value in series.items() if math.isfinite(value))
    if not steps:
        return [], []
    groups = list(batched(steps, math.ceil(len(steps) / _MAX_POINTS), strict=False))
    return [*map(fmean, groups[:-1]), steps[-1]], [fmean(series[step] for step in group) for group in groups]
