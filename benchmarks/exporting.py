"""Time and peak memory of merging and quantising, with random weights in a real model's shape."""

import argparse
import json
import resource
import tempfile
import time
from pathlib import Path

from workload import run_in_process
lazy import shapes
lazy import torch
lazy from safetensors.torch import load_file, save_file

lazy from pit_tui.export.gguf_writer import write_model_gguf
lazy from pit_tui.export.merge import MergedWeights, read_adapter
lazy from pit_tui.export.quantization import quantize_gguf
lazy from pit_tui.models.lora import get_peft_names

RANK = 32


def create_model(directory, shape_name):
    """Repeat one random layer, a file for each, so that even a large shape is created in little memory."""
    shapes.make_model(directory, shape_name, ["Some text."], layers=1)
    layer_count, adapter = shapes.SHAPES[shape_name].num_hidden_layers, {}
    first_layer = {
        name: tensor
        for path in directory.glob("model*.safetensors")
        for name, tensor in load_file(path).items()
        if ".layers.0." in name
    }
    for index in range(layer_count):
        layer = {name.replace(".0.", f".{index}."): tensor for name, tensor in first_layer.items()}
        if index:
            save_file(layer, directory / f"model-layer-{index}.safetensors")
        for name, weight in layer.items():
            if name.endswith("_proj.weight"):
                matrices = torch.randn(RANK, weight.shape[1]) / 100, torch.randn(len(weight), RANK) / 100
                adapter |= zip(get_peft_names(name.removesuffix(".weight")), matrices, strict=True)
    save_file(adapter, directory / "adapter.safetensors")
    config = json.loads((directory / "config.json").read_text())
    (directory / "config.json").write_text(json.dumps(config | {"num_hidden_layers": layer_count, "layer_types": None}))


def measure_export(directory, quant):
    start = time.perf_counter()
    weights = MergedWeights(directory, read_adapter(directory / "adapter.safetensors", 2 * RANK, dtype_name="bfloat16"))
    list(write_model_gguf(directory / "f16.gguf", weights, "benchmark"))
    quantize_gguf(directory / "f16.gguf", directory / "quantized.gguf", quant)
    return {
        "parameters": weights.parameter_count,
        "seconds": round(time.perf_counter() - start, 1),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", help="a name from shapes.py, such as SmolLM2-1.7B")
    parser.add_argument("--quant", default="Q8_0")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        run_in_process(create_model, Path(directory), options.shape)
        print(json.dumps(run_in_process(measure_export, Path(directory), options.quant)))


if __name__ == "__main__":
    main()
