"""Finding and loading recipes."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from pit_tui.common.errors import PitError
from pit_tui.common.files import format_validation_error
from pit_tui.common.records import Record
from pit_tui.common.resources import get_bundled_directory
from pit_tui.schemas.recipe import (
    Phase,
    Recipe,
)


def list_recipe_names() -> list[str]:
    directory = get_bundled_directory("recipes")
    return sorted(path.relative_to(directory).with_suffix("").as_posix() for path in directory.rglob("*.toml"))


def expand_recipes(names: Iterable[str]) -> list[str]:
    """A directory of bundled recipes, such as "paper", stands for them all."""
    groups = ([one for one in list_recipe_names() if one.startswith(f"{name}/")] or [name] for name in names)
    return list(dict.fromkeys(name for group in groups for name in group))


def load_recipe(name: str) -> Recipe:
    """Load a bundled recipe by name, or a TOML file."""
    path = get_bundled_directory("recipes") / f"{name}.toml" if name in list_recipe_names() else Path(name)
    if not path.is_file():
        raise PitError(
            f"There is no recipe '{name}'.", f"Give a TOML file, or one of: {', '.join(list_recipe_names())}."
        )
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig")))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise PitError(f"The recipe {path} is not valid TOML: {error}.", "Correct it, and save it as UTF-8.") from None
    except ValidationError as error:
        raise _build_validation_error(path, error) from None


def _build_validation_error(path: Path, error: ValidationError) -> PitError:
    # A misspelt key also makes the right one missing, so unknown keys are reported first.
    for details in error.errors():
        if details["type"] == "extra_forbidden":
            *table, key = map(str, details["loc"])
            section = Recipe.model_fields[table[0]].default if table else None
            keys = list((type(section) if isinstance(section, Record) else Phase if table else Recipe).model_fields)
            suggestions = difflib.get_close_matches(key, keys, n=1)
            return PitError(
                f"The recipe {path} has an unknown key '{key}'" + (f" in [{table[0]}]." if table else "."),
                f"Did you mean '{suggestions[0]}'?" if suggestions else f"The keys there are: {', '.join(keys)}.",
            )
    return PitError(
        f"The recipe {path} has a wrong value ({format_validation_error(error)}).", "Correct it and run again."
    )
