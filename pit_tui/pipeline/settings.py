"""Merging a request's overrides into the workspace's settings."""

from collections.abc import Sequence
from pathlib import Path

from pit_tui.pipeline.recipes import list_recipe_names
from pit_tui.schemas.requests import SettingsOverrides
from pit_tui.schemas.settings import Settings


def resolve_settings(stored: Settings, overrides: SettingsOverrides) -> Settings:
    """Return `stored` with the values that `overrides` sets. The writer "auto" clears the stored writer."""
    values = {
        "model": _resolve_path(overrides.model),
        "recipe": _resolve_path(overrides.recipe, list_recipe_names()),
        "writer": _resolve_path(overrides.writer, ["auto"]),
        "weights": overrides.weights,
        "training_split": _resolve_path(overrides.training_split),
    }
    settings = stored.replace(**{name: value for name, value in values.items() if value})
    return settings.replace(writer=None) if overrides.writer == "auto" else settings


def _resolve_path(name: str | None, reserved_names: Sequence[str] = ()) -> str | None:
    """Make `name` absolute if it is an existing path, since the workspace stores it."""
    if name and name not in reserved_names and (path := Path(name).expanduser()).exists():
        return str(path.resolve())
    return name
