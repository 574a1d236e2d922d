"""Registering an export with the user's Ollama."""

import re
import shutil
import subprocess
from pathlib import Path

from pit_tui.common.errors import PitError


def check_ollama_name(name: str, can_replace: bool) -> None:
    """Raise `PitError` unless Ollama is running, and `name` is valid and either unused or replaceable."""
    if not re.fullmatch(r"\w[\w.-]*(?:/\w[\w.-]*)?(?::\w[\w.-]*)?", name, re.ASCII):
        raise PitError(
            f"'{name}' is not a valid Ollama model name.", "Use letters, digits and hyphens, as in my-notes."
        )
    if not shutil.which("ollama"):
        raise PitError("Ollama is not installed: `ollama` is not on the PATH.", "Install it, or leave out --ollama.")
    existing_names = {line.split()[0].lower() for line in _run_ollama("list").splitlines()[1:] if line.strip()}
    if not can_replace and existing_names & {name.lower(), f"{name.lower()}:latest"}:
        raise PitError(f"Ollama has a model '{name}' that pit didn't create.", "Choose another name, or use --force.")


def create_ollama_model(name: str, modelfile_path: Path) -> None:
    _run_ollama("create", name, "-f", str(modelfile_path))


def _run_ollama(*arguments: str) -> str:
    result = subprocess.run(
        ["ollama", *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if result.returncode:
        reason = result.stderr.strip().rpartition("Error: ")[2]
        raise PitError(f"Ollama failed ({reason}).", "Check that it is running (`ollama serve`), and export again.")
    return result.stdout
