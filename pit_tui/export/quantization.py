"""Quantising a 16-bit GGUF file with llama.cpp."""

import ctypes
import logging
import os
from pathlib import Path

import llama_cpp

from pit_tui.common.errors import PitError

_BUFFER_BYTES = 2**28


def quantize_gguf(source_path: Path, output_path: Path, quant: str) -> None:
    logging.getLogger("llama-cpp-python").setLevel(logging.ERROR)
    parameters = llama_cpp.llama_model_quantize_default_params()
    parameters.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quant}")
    parameters.max_buf_size = _BUFFER_BYTES
    if llama_cpp.llama_model_quantize(os.fsencode(source_path), os.fsencode(output_path), ctypes.byref(parameters)):
        raise PitError(f"llama.cpp could not write the {quant} file.", "Check the free disk space, or try --quant F16.")
