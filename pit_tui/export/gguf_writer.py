"""Writing a model, or its adapter alone, as a 16-bit GGUF file."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import gguf
import numpy as np
import torch
from torch import Tensor

from pit_tui.export.families import create_converter
from pit_tui.export.families.base import Converter
from pit_tui.export.gguf_tokenizer import add_tokenizer
from pit_tui.export.merge import MergedWeights, StoredAdapter
from pit_tui.models.prompts import FORMAT_KEY
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.schemas.events import EventStream, Progress

_FLOAT32_TENSORS = re.compile(r"\.(ssm_(a|d|norm|conv1d)|shortconv\.conv|ffn_gate_inp)(\.weight)?$")
"""The matrices that llama.cpp's operators take only as float32."""
_CHUNK_ELEMENTS = 2**24


def write_model_gguf(path: Path, weights: MergedWeights, model_name: str) -> EventStream[None]:
    converter, tokenizer = create_converter(weights.model_directory), ChatTokenizer(weights.model_directory)

    def convert_tensors(tensors: Iterable[tuple[str, Tensor]]) -> Iterator[tuple[str, Tensor]]:
        for name, tensor in tensors:
            yield from converter.convert_tensor(name, converter.reorder_columns(name, tensor)).items()

    # The header precedes the data, so its shapes come from a first pass on the meta device.
    extra_tensors = converter.build_extra_tensors().items()
    placeholders = ((name, torch.empty(shape, device="meta")) for name, shape in weights.shapes.items())
    shapes = {name: tuple(tensor.shape) for name, tensor in chain(convert_tensors(placeholders), extra_tensors)}
    writer = _create_writer(path, converter, tokenizer, model_name)
    writer.add_sampling_temp(0.0)  # clients that honour it then answer as the exam did
    converter.add_metadata(writer, shapes)
    add_tokenizer(writer, tokenizer, converter.config.vocab_size)
    tensors = convert_tensors((name, weights.read_tensor(name)) for name in weights.shapes)
    yield from _write_tensors(writer, shapes, chain(tensors, extra_tensors))


def write_lora_gguf(path: Path, model_directory: Path, adapter: StoredAdapter, model_name: str) -> EventStream[None]:
    converter = create_converter(model_directory)
    writer = _create_writer(path, converter, ChatTokenizer(model_directory), model_name)
    writer.add_type(gguf.GGUFType.ADAPTER)
    writer.add_string(gguf.Keys.Adapter.TYPE, "lora")
    writer.add_float32(gguf.Keys.Adapter.LORA_ALPHA, adapter.alpha)
    tensors = {}
    for module, (lora_a, lora_b) in adapter.matrices.items():
        for name, rows in converter.convert_tensor(f"{module}.weight", lora_b).items():
            tensors[f"{name}.lora_a"] = converter.reorder_columns(f"{module}.weight", lora_a)
            tensors[f"{name}.lora_b"] = rows
    yield from _write_tensors(writer, {name: tuple(tensor.shape) for name, tensor in tensors.items()}, tensors.items())


def _create_writer(path: Path, converter: Converter, tokenizer: ChatTokenizer, model_name: str) -> gguf.GGUFWriter:
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[converter.architecture])
    writer.add_name(model_name)
    writer.add_string(FORMAT_KEY, tokenizer.chat_format.model_dump_json())
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    return writer


def _write_tensors(
    writer: gguf.GGUFWriter, shapes: Mapping[str, tuple[int, ...]], tensors: Iterable[tuple[str, Tensor]]
) -> EventStream[None]:
    """Write the file. `tensors` must be in the order of `shapes`."""
    dtypes = {
        name: np.dtype("float32" if len(shape) == 1 or _FLOAT32_TENSORS.search(name) else "float16")
        for name, shape in shapes.items()
    }
    for name, shape in shapes.items():
        writer.add_tensor_info(name, shape, dtypes[name], int(np.prod(shape)) * dtypes[name].itemsize)
    with closing(writer):
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (name, tensor) in enumerate(tensors, 1):
            writer.write_tensor_data(_ChunkedArray(tensor, getattr(torch, dtypes[name].name)))  # type: ignore[arg-type]
            yield Progress(task="Writing the model (tensors)", done=done, total=len(shapes))


@dataclass
class _ChunkedArray:
    """The part of `ndarray` that `GGUFWriter` uses. It casts in chunks, as one embedding table can take gigabytes."""

    tensor: Tensor
    dtype: torch.dtype

    @property
    def nbytes(self) -> int:
        return self.tensor.numel() * self.dtype.itemsize

    def tofile(self, file: BinaryIO) -> None:
        for chunk in self.tensor.reshape(-1).split(_CHUNK_ELEMENTS):
            file.write(chunk.to(self.dtype).numpy().data)
