"""A text model's stored weights, read one tensor at a time."""

import math
import re
from pathlib import Path

from safetensors import SafetensorError, safe_open
lazy from torch import Tensor

from pit_tui.common.errors import PitError
from pit_tui.models.hub import list_weight_files

TEXT_MODEL_KEY_MAPPING = {r"^model\.language_model\.": "model.", r"^language_model\.": ""}
"""From the names in a multimodal checkpoint to those of its text model."""


class StoredWeights:
    """The tensors of the text model under its own names. A multimodal checkpoint's other towers are left out."""

    def __init__(self, model_directory: Path) -> None:
        self._model_directory = model_directory
        self._paths: dict[str, Path] = {}
        stored_shapes: dict[str, list[int]] = {}
        for path in list_weight_files(model_directory):
            try:
                with safe_open(path, "numpy") as file:
                    shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
            except SafetensorError as error:
                remedy = "Delete the file and get it again."
                raise PitError(f"The weights in {path} are damaged ({error}).", remedy) from None
            stored_shapes |= shapes
            self._paths |= dict.fromkeys(shapes, path)
        self.is_multimodal = any(_get_text_name(name) != name for name in stored_shapes)
        self.stored_names = {
            text_name: name
            for name in stored_shapes
            if (text_name := _get_text_name(name)) != name or not self.is_multimodal or name.startswith("lm_head.")
        }
        """For each tensor, its name in the file."""
        self.shapes = {name: stored_shapes[stored_name] for name, stored_name in self.stored_names.items()}

    @property
    def parameter_count(self) -> int:
        return sum(map(math.prod, self.shapes.values()))

    def read_tensor(self, name: str) -> Tensor:
        """Each tensor maps its file anew, so the pages that it reads are released with it."""
        if not (stored_name := self.stored_names.get(name)):
            raise PitError(f"The weights in {self._model_directory} lack {name}.", "Get the model's files again.")
        with safe_open(self._paths[stored_name], "pt") as file:
            return file.get_tensor(stored_name)


def _get_text_name(name: str) -> str:
    for pattern, replacement in TEXT_MODEL_KEY_MAPPING.items():
        name = re.sub(pattern, replacement, name)
    return name
