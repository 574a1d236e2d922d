"""Choosing the base model."""

import re
from pathlib import Path

from pit_tui.models.catalog import CATALOG, CPU_MODEL, GPU_MODEL, MEDIUM_GPU_MODEL, SMALL_GPU_MODEL, find_catalog_entry
from pit_tui.models.hub import find_cached_model
from pit_tui.models.weights import StoredWeights
lazy from pit_tui.models.hardware import Hardware, detect_hardware

_CANDIDATES = {"cuda": (GPU_MODEL, MEDIUM_GPU_MODEL, SMALL_GPU_MODEL), "mps": (MEDIUM_GPU_MODEL, SMALL_GPU_MODEL)}


def choose_base_model(configured: str | None) -> str:
    return configured or choose_default_model(detect_hardware())


def choose_default_model(hardware: Hardware) -> str:
    """Return the largest of the device's candidates that can be trained in the memory that is free now."""
    available_bytes = hardware.available_bytes
    fitting = (
        entry.name
        for entry in reversed(CATALOG)
        if entry.name in _CANDIDATES.get(hardware.device, ())
        and entry.estimate_memory_bytes("nf4" if hardware.device == "cuda" else "full", hardware.dtype_name)
        <= available_bytes
    )
    return next(fitting, CPU_MODEL)


def count_parameters(name: str) -> int | None:
    """Count without a download: from the weights, the catalog, or a size in the name, as in "gemma-3-4b-it"."""
    if model_directory := find_cached_model(name):
        return StoredWeights(model_directory).parameter_count
    if entry := find_catalog_entry(name):
        return entry.parameter_count
    match = re.search(r"\b(\d+(?:\.\d+)?)([MB])\b", Path(name).name.upper())
    return int(float(match[1]) * (1e6 if match[2] == "M" else 1e9)) if match else None
