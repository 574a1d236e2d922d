"""The exam of a QLoRA run at each GGUF type, merged into the NF4 weights and into the original ones."""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

from pit_tui.export.evaluation import examine_gguf
from pit_tui.export.gguf_writer import write_model_gguf
from pit_tui.export.merge import MergedWeights
from pit_tui.export.quantization import quantize_gguf
from pit_tui.models.hub import find_cached_model
from pit_tui.pipeline.export_gguf import read_run_adapter
from pit_tui.workspace.runs import get_current_run
from pit_tui.workspace.workspace import Workspace


def compare_merges(run, quants, output_directory):
    """Yield progress events, and print one JSON line for each file."""
    model_directory = find_cached_model(run.config.model, revision=run.config.revision)
    for name, nf4 in (("nf4", True), ("original", False)):
        f16_path = output_directory / f"{name}-F16.gguf"
        weights = MergedWeights(model_directory, replace(read_run_adapter(run), nf4=nf4))
        yield from write_model_gguf(f16_path, weights, name)
        for quant in quants:
            if (path := output_directory / f"{name}-{quant}.gguf") != f16_path:
                quantize_gguf(f16_path, path, quant)
            result = yield from examine_gguf(path, quant, run.questions, run.report)
            print(json.dumps({"merged_into": name} | result.model_dump()), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, help="a workspace whose current run had --weights nf4")
    parser.add_argument("--quants", nargs="+", default=["F16", "Q4_K_M"])
    parser.add_argument("--keep", type=Path, help="a directory in which to keep the files")
    options = parser.parse_args()
    run = get_current_run(Workspace(options.workspace))
    with tempfile.TemporaryDirectory() as temporary_directory:
        list(compare_merges(run, options.quants, options.keep or Path(temporary_directory)))


if __name__ == "__main__":
    main()
