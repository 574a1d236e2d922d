"""Conversion of nested data, as parsed from JSON, YAML or TOML, into rows of named values."""

from collections.abc import Iterator

from pit_tui.documents import limits
from pit_tui.documents.blocks import Block, Fields, Paragraph

_MAX_CELLS_PER_ROW = 12


def flatten_data(data: object) -> Iterator[Block]:
    """Yield a row for each mapping in `data`, with the keys above it as headings and its path as the location."""
    pending: list[tuple[object, tuple[str, ...], str]] = [(data, (), "")]
    value_count = 0
    while pending:
        value, keys, path = pending.pop()
        location = path.removeprefix(".") or "the top level"
        children: list[tuple[object, tuple[str, ...], str]] = []
        if isinstance(value, dict):
            texts = {str(key): _format_value(child) for key, child in value.items()}
            cells = [(key, text) for key, text in texts.items() if text]
            for start in range(0, len(cells), _MAX_CELLS_PER_ROW):
                # A list's item is identified by its first value, which a later part of the row must repeat.
                identifier = cells[:1] if start and path.endswith("]") else []
                yield Fields(identifier + cells[start : start + _MAX_CELLS_PER_ROW], location, "row", keys)
            owner = (cells[0][1],) if cells and path.endswith("]") else ()
            children = [
                (child, (*keys, *owner, str(key)), f"{path}.{key}")
                for key, child in value.items()
                if texts[str(key)] is None
            ]
        elif (text := _format_value(value)) is not None:
            yield Paragraph(f"{keys[-1]}: {text}" if keys else text, location)
        elif isinstance(value, list):
            children = [(child, keys, f"{path}[{index}]") for index, child in enumerate(value)]
        # YAML aliases can make a small file expand without bound.
        value_count += len(value) if isinstance(value, dict | list) else 1
        limits.check_limit(value_count, limits.MAX_VALUES, "values")
        limits.check_limit(len(keys), limits.MAX_DEPTH, "levels of nesting")
        pending += reversed(children)


def _format_value(value: object) -> str | None:
    """Return a scalar or a list of scalars as text, and None for anything nested."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, dict | list) for item in items):
        return None
    return ", ".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items if item is not None)
