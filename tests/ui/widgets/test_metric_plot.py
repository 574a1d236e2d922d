import math

import pytest
from textual.app import App
from ui_harness import get_screen_text

from pit_tui.ui.widgets.metric_plot import MetricPlot, downsample_series


@pytest.mark.parametrize("compute_value", [lambda step: 1 + math.sin(step / 9), lambda _: 0, lambda _: 1])
async def test_neither_a_phase_boundary_nor_the_frame_erases_data(compute_value):
    series = {step: compute_value(step) for step in range(101)}
    async with App().run_test(size=(60, 15)) as pilot:
        await pilot.app.mount(plot := MetricPlot("Loss", y_min=0))

        async def get_data_cells(phase_starts):
            await pilot.pause()
            plot.draw_series([series], 100, phase_starts)
            await pilot.pause(0.1)
            return {index: cell for index, cell in enumerate(get_screen_text(pilot)) if "⠁" <= cell <= "⣿"}

        expected_cells = await get_data_cells([1])
        assert len(expected_cells) >= 50
        assert await get_data_cells([1, 30, 70]) == expected_cells
        assert "┊" in get_screen_text(pilot)


def test_downsampling_ends_at_the_last_step_and_skips_non_finite_values():
    steps, values = downsample_series({0: math.nan} | dict.fromkeys(range(1, 1001), 2.0))
    assert len(steps) <= 80
    assert steps[-1] == 1000
    assert set(values) == {2.0}
