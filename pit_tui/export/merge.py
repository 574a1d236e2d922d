"""Merging a LoRA adapter into its base model, one tensor at a time."""

import math
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor
lazy from transformers import AutoModelForCausalLM

from pit_tui.common.errors import PitError
from pit_tui.models.config import load_text_config
from pit_tui.models.frozen import round_to_nf4
from pit_tui.models.lora import get_peft_names
from pit_tui.models.weights import TEXT_MODEL_KEY_MAPPING, StoredWeights


@dataclass(frozen=True)
class StoredAdapter:
    """A LoRA adapter, with the format of the weights that it was trained against."""

    matrices: dict[str, tuple[Tensor, Tensor]]
    """A and B, by module name."""
    alpha: int
    nf4: bool
    dtype_name: str

    @property
    def rank(self) -> int:
        return len(next(iter(self.matrices.values()))[0])


def read_adapter(path: Path, alpha: int, nf4: bool = False, dtype_name: str = "float32") -> StoredAdapter:
    """Raise `PitError` unless `path` is a complete adapter with finite values."""
    try:
        tensors = load_file(path)
        modules = sorted({name.removeprefix("base_model.model.").partition(".lora_")[0] for name in tensors})
        names = {module: get_peft_names(module) for module in modules}
        matrices = {module: (tensors[a_name], tensors[b_name]) for module, (a_name, b_name) in names.items()}
        if not tensors or not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise ValueError("it is empty or has non-finite values")
    except (SafetensorError, FileNotFoundError, KeyError, ValueError) as error:
        raise PitError(
            f"The adapter {path} is damaged ({error}), so nothing was exported.",
            f"Restore it from a backup, or delete {path.parent} and run `pit learn`.",
        ) from None
    return StoredAdapter(matrices, alpha, nf4, dtype_name)


class MergedWeights:
    """A text model's weights as `adapter` was trained against them, plus its update unless `apply_update` is False.

    After QLoRA they are the dequantised NF4 values: the adapter has learned their rounding.
    """

    def __init__(self, model_directory: Path, adapter: StoredAdapter | None = None, apply_update: bool = True) -> None:
        self.model_directory, self._adapter, self._apply_update = model_directory, adapter, apply_update
        stored = StoredWeights(model_directory)
        shapes, self._read_base_tensor = stored.shapes, stored.read_tensor
        config = load_text_config(model_directory)
        if adapter and any(f"{module}.weight" not in shapes for module in adapter.matrices):
            # transformers renames or splits this checkpoint's tensors on loading, so it has to load them all.
            key_mapping = TEXT_MODEL_KEY_MAPPING if stored.is_multimodal else None
            model = AutoModelForCausalLM.from_pretrained(model_directory, config=config, key_mapping=key_mapping)
            state = model.state_dict()
            shapes = {name: list(tensor.shape) for name, tensor in state.items()}
            self._read_base_tensor = lambda name: state[name]
        is_tied = getattr(config, "tie_word_embeddings", False)
        self.shapes = {
            name: shape
            for name, shape in shapes.items()
            if not (name.endswith("inv_freq") or name.startswith("mtp.") or (is_tied and name == "lm_head.weight"))
        }

    @property
    def parameter_count(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def read_tensor(self, name: str) -> Tensor:
        weight, adapter, module = self._read_base_tensor(name), self._adapter, name.removesuffix(".weight")
        if not adapter or module not in adapter.matrices:
            return weight
        weight = weight.to(getattr(torch, adapter.dtype_name))
        if adapter.nf4:
            weight = round_to_nf4(weight)
        if not self._apply_update:
            return weight
        lora_a, lora_b = (matrix.float() for matrix in adapter.matrices[module])
        return weight.to(torch.float32, copy=True).addmm_(lora_b, lora_a, alpha=adapter.alpha / adapter.rank)
