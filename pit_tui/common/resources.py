"""Locating the data that ships with the package."""

from pathlib import Path


def get_bundled_directory(name: str) -> Path:
    """Return `recipes` or `sample_docs`: inside the package in a wheel, beside it in a checkout."""
    package_directory = Path(__file__).parents[1]
    return package_directory / name if (package_directory / name).is_dir() else package_directory.parent / name
