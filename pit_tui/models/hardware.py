"""The device that models run on, with its compute dtype and memory."""

import os
from dataclasses import dataclass
from functools import cache

import psutil
import torch

from pit_tui.common.errors import PitError
from pit_tui.models.devices import diagnose_device, select_dtype_name
from pit_tui.models.onednn import supports_onednn

DEVICES = ("cuda", "mps", "cpu")
"""In order of preference."""


@dataclass(frozen=True)
class Hardware:
    device: str
    name: str
    total_bytes: int
    dtype_name: str

    @property
    def dtype(self) -> torch.dtype:
        return getattr(torch, self.dtype_name)

    @property
    def supports_int8(self) -> bool:
        return self.device == "cpu" and supports_onednn()

    @property
    def available_bytes(self) -> int:
        """The memory that is free for new tensors now."""
        if self.device != "cuda":
            return psutil.virtual_memory().available
        free_bytes, total_bytes = torch.cuda.mem_get_info()
        limit = int(torch.cuda.get_per_process_memory_fraction() * total_bytes)
        return min(limit, free_bytes + torch.cuda.memory_reserved()) - torch.cuda.memory_allocated()

    @property
    def used_bytes(self) -> int:
        return torch.cuda.memory_reserved() if self.device == "cuda" else psutil.Process().memory_info().rss


@cache
def detect_hardware() -> Hardware:
    """Describe the device that `PIT_DEVICE` names, or else the first of `DEVICES` that passes its probe."""
    device = _select_device(os.environ.get("PIT_DEVICE", "").strip().lower() or "auto")
    name, total_bytes = "Apple silicon", psutil.virtual_memory().total
    if device == "cuda":
        properties = torch.cuda.get_device_properties(0)
        name, total_bytes = properties.name, properties.total_memory
    elif device == "cpu":
        name = f"{torch.cpu.get_capabilities().get('cpu_name') or 'CPU'}, {torch.get_num_threads()} threads"
    return Hardware(device, name, total_bytes, select_dtype_name(device))


def _select_device(requested: str) -> str:
    if requested == "auto":
        return next(device for device in DEVICES if diagnose_device(device) is None)
    if requested not in DEVICES:
        raise PitError(f"PIT_DEVICE is '{requested}'.", f"Set it to one of: auto, {', '.join(DEVICES)}.")
    if reason := diagnose_device(requested):
        raise PitError(f"The device {requested} can't be used: {reason}.", "Use `--device auto`, or run `pit doctor`.")
    return requested
