"""The shell commands that run an exported model."""

import shlex
from pathlib import Path


def build_run_commands(path: Path, base_path: Path | None = None, ollama_name: str | None = None) -> list[str]:
    """Return the commands for the GGUF file `path`. With `base_path` it is an adapter, which Ollama can't load."""
    if base_path:
        return [shlex.join(["llama-cli", "-m", str(base_path), "--lora", str(path), "--temp", "0"])]
    create_command = shlex.join(["ollama", "create", "my-documents", "-f", str(path.with_suffix(".Modelfile"))])
    return [
        shlex.join(["llama-cli", "-m", str(path), "--temp", "0"]),
        f"ollama run {ollama_name}" if ollama_name else create_command,
    ]
