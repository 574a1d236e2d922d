"""Identifying a file by its content."""

import hashlib
from pathlib import Path


def compute_file_digest(path: Path) -> str:
    return compute_sha256(path)[:16]


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
