"""The state from which training resumes, in one safetensors file."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from pit_tui.common.errors import PitError
from pit_tui.common.files import write_atomically
from pit_tui.training.trainer import Trainer

_HISTORY_KEY = "marks"
_MIN_INTERVAL_SECONDS = 45
_MAX_BYTES_PER_SECOND = 5e6
"""The average rate at which checkpoints are written: 1% of the time on a SATA SSD."""


def get_checkpoint_interval(trainer: Trainer) -> float:
    """Return the seconds between checkpoints."""
    byte_count = sum(tensor.nbytes for tensor in _get_state(trainer).values())
    return max(_MIN_INTERVAL_SECONDS, byte_count / _MAX_BYTES_PER_SECOND)


def save_checkpoint(path: Path, trainer: Trainer, history: Sequence[bool]) -> None:
    """`history` holds the outcomes so far, from which the training loop restores its own state."""
    with write_atomically(path) as temporary_path:
        save_file(_get_state(trainer) | {_HISTORY_KEY: torch.tensor(history, dtype=torch.bool)}, temporary_path)


def load_checkpoint(path: Path, trainer: Trainer) -> list[bool]:
    """Restore the adapter and the optimizer, and return the history."""
    try:
        tensors = load_file(path)
        for name, tensor in _get_state(trainer).items():
            tensor.copy_(tensors[name])
        history = tensors[_HISTORY_KEY].tolist()
    except SafetensorError, KeyError:
        raise PitError(f"The checkpoint {path} is damaged.", "Delete it, and the run starts again.") from None
    trainer.adapter.update_working_weights()
    return history


def _get_state(trainer: Trainer) -> dict[str, torch.Tensor]:
    return {"weights": trainer.adapter.weights} | trainer.optimizer.state
