"""Recognising a `--model` value that names a GGUF file or an Ollama model, neither of which can be trained."""

import re
from contextlib import suppress
from pathlib import Path

from pit_tui.common.errors import PitError
lazy from pit_tui.models.catalog import CATALOG
lazy from pit_tui.models.llama import read_metadata

_OLLAMA_MODELS = {
    "gemma3": ("google/gemma-3-{}-it", ("4b", "270m", "1b", "12b", "27b")),
    "gemma4": ("google/gemma-4-{}-it", ("E4B", "E2B", "31B")),
    "granite4": ("ibm-granite/granite-4.0-{}", ("micro", "350m", "1b")),
    "llama3.1": ("meta-llama/Llama-3.1-{}-Instruct", ("8B", "70B")),
    "llama3.2": ("meta-llama/Llama-3.2-{}-Instruct", ("3B", "1B")),
    "ministral-3": ("mistralai/Ministral-3-{}-Instruct-2512-BF16", ("8B", "3B", "14B")),
    "mistral": ("mistralai/Mistral-{}-Instruct-v0.3", ("7B",)),
    "phi4-mini": ("microsoft/Phi-4-mini-instruct", ("3.8B",)),
    "qwen2.5": ("Qwen/Qwen2.5-{}-Instruct", ("7B", "0.5B", "1.5B", "3B", "14B", "32B")),
    "qwen3": ("Qwen/Qwen3-{}", ("8B", "0.6B", "1.7B", "4B", "14B", "32B")),
    "qwen3.5": ("Qwen/Qwen3.5-{}", ("9B", "0.8B", "2B", "4B", "27B")),
    "smollm2": ("HuggingFaceTB/SmolLM2-{}-Instruct", ("1.7B", "135M", "360M")),
}
"""By Ollama name: the pattern of the Hugging Face name, and its sizes. A name without a tag means the first size."""
_GENERIC_REMEDY = "Give the Hugging Face model that it was made from, such as `--model Qwen/Qwen3-4B-Instruct-2507`."


def check_model_name(model: str) -> None:
    """Raise `PitError` if `model` names a GGUF file or repository or an Ollama model, with its source if known."""
    if Path(model).is_dir():
        return
    name, separator, tag = model.lower().partition(":")
    if model.lower().endswith(".gguf"):
        kind, source = "a GGUF file", _read_source_model(Path(model))
    elif name.endswith("-gguf"):
        kind, source = "a GGUF repository", None
    elif name in _OLLAMA_MODELS or (separator and re.fullmatch(r"[\w.-]+", tag) and not Path(model).drive):
        kind, source = "an Ollama model", _find_ollama_source(name, tag)
    else:
        return
    raise PitError(
        f"{model} is {kind}, which can't be trained: training needs a model's original safetensors weights.",
        f"Use `--model {source}`." if source else _GENERIC_REMEDY,
    )


def _find_ollama_source(name: str, tag: str) -> str | None:
    pattern, sizes = _OLLAMA_MODELS.get(name, ("", ()))
    size_tag = tag.partition("-")[0]
    return next((pattern.format(size) for size in sizes if size_tag in ("", "latest", size.lower())), None)


def _read_source_model(path: Path) -> str | None:
    """Return the Hugging Face model that a GGUF file's metadata links to, or that has the same name in the catalog."""
    with suppress(PitError):
        metadata = read_metadata(path)
        for key in ("general.source.repo_url", "general.base_model.0.repo_url"):
            if match := re.fullmatch(r"https://huggingface\.co/([\w.-]+/[\w.-]+)", metadata.get(key, "")):
                return match[1]
        name = metadata.get("general.name", "").partition(",")[0].replace(" ", "-").lower()
        return next((entry.name for entry in CATALOG if entry.name.lower().endswith(f"/{name}")), None)
    return None
