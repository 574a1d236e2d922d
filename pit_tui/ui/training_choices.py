"""The rows of the model picker and the recipe picker."""

from collections.abc import Mapping
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.formatting import format_bytes, format_duration
from pit_tui.models.catalog import CATALOG, CatalogEntry
from pit_tui.pipeline.recipes import list_recipe_names, load_recipe
from pit_tui.schemas.events import CostEstimated
from pit_tui.ui.screens.picker import Choice
from pit_tui.ui.widgets.row_table import Cell, Column

MODEL_COLUMNS = (
    Column("Model", fraction=1),
    Column("Download", 10),
    Column("Memory", 9),
    Column("Time", 9),
    Column("", 13),
)
RECIPE_COLUMNS = (Column("Recipe", 14), Column("What it does", fraction=1))


def build_model_choices(estimates: Mapping[str, CostEstimated]) -> list[Choice]:
    """Return a row for each catalogue model, those that fit first. `estimates` may be incomplete."""
    entries = sorted(CATALOG, key=lambda entry: entry.name in estimates and not estimates[entry.name].fits)
    return [_build_model_choice(entry, estimates.get(entry.name)) for entry in entries]


def _build_model_choice(entry: CatalogEntry, estimate: CostEstimated | None) -> Choice:
    name, description = Path(entry.name).name, f"{entry.name}\n{entry.description}"
    if not estimate:
        return Choice(entry.name, (name, format_bytes(entry.download_bytes), "…", "…", ""), description)
    if not estimate.fits:
        verdict = Cell("too large", "error")
    else:
        verdict = Cell("recommended", "success") if estimate.recommended == entry.name else Cell("fits")
    cells = (
        name,
        format_bytes(estimate.download) if estimate.download else "none",
        format_bytes(estimate.memory),
        format_duration(estimate.seconds) if estimate.seconds and estimate.fits else "–",
        verdict,
    )
    return Choice(entry.name, cells, f"{description}\nFigures are for this library, on {estimate.hardware}.")


def build_recipe_choices(current_name: str) -> list[Choice]:
    """Return the top-level bundled recipes and the current one. Those under paper/ need a training split."""
    names = dict.fromkeys([*(name for name in list_recipe_names() if "/" not in name), current_name])
    descriptions = {name: read_recipe_description(name) for name in names}
    return [Choice(name, (Path(name).name, text), text) for name, text in descriptions.items()]


def read_recipe_description(name: str) -> str:
    """Return the recipe's description, or the reason why it can't be loaded."""
    try:
        return load_recipe(name).description
    except (PitError, OSError) as error:
        return str(error)
