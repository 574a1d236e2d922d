"""Time and peak memory of each kind of model work in a job, at a job's sizes. Random weights will do."""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from workload import (
    RANK,
    add_workload_arguments,
    build_steps,
    get_peak_gb,
    limit_gpu_memory,
    prepare_model,
    run_in_process,
)
lazy import torch

lazy from pit_tui.models.frozen import round_to_nf4
lazy from pit_tui.models.generation import generate_completions
lazy from pit_tui.models.loading import load_model
lazy from pit_tui.models.lora import LoRAAdapter
lazy from pit_tui.models.weights import StoredWeights
lazy from pit_tui.training.checkpoints import save_checkpoint
lazy from pit_tui.training.preconditioner import InputPreconditioner
lazy from pit_tui.training.trainer import Trainer


def build_prompts(count, prefix_length, suffix_length):
    rng = random.Random(0)
    return [[*range(2, 2 + prefix_length), *rng.choices(range(2, 4000), k=suffix_length)] for _ in range(count)]


def run_stages(model_directory, steps, options):
    """Yield the name of each stage when it has run."""
    model = load_model(model_directory, trainable=True)
    yield "load"
    for name, prompts, arguments in (
        ("write questions", build_prompts(options.prompts, 450, 60), {"max_new_tokens": options.new_tokens}),
        ("record replay", build_prompts(options.prompts, 3, 20), {"max_new_tokens": 20, "top_k": 32}),
    ):
        list(generate_completions(model, prompts, eos_token_id=-1, **arguments))
        yield name
    preconditioner = InputPreconditioner(model, build_prompts(96, 3, 40), 144)
    yield "preconditioner"
    trainer = Trainer(model, LoRAAdapter(model, RANK, RANK), preconditioner)
    for examples in steps:
        trainer.step(examples, 1e-4)
    graphs = trainer.graph_runner is not None
    yield f"train ({trainer.max_batch_tokens=}, {trainer.gradient_checkpointing=}, {graphs=})"
    trainer.evaluate([example for examples in steps for example in examples])
    yield "validate"
    with tempfile.TemporaryDirectory() as directory:
        save_checkpoint(Path(directory, "checkpoint"), trainer, [])
    yield "save a checkpoint"
    weights, name = StoredWeights(model_directory), next(iter(model.lora_targets[-1].out_features))
    round_to_nf4(weights.read_tensor(f"{name}.weight"))
    yield "round a matrix for merging"


def measure_stages(model_directory, steps, options):
    limit_gpu_memory(options.gpu_gb)
    start = time.perf_counter()
    for stage in run_stages(model_directory, steps, options):
        result = {"stage": stage, "seconds": round(time.perf_counter() - start, 1), "peak_gb": round(get_peak_gb(), 2)}
        print(json.dumps(result), flush=True)
        if torch.cuda.is_available():
            torch.cuda.reset_peak_memory_stats()
        start = time.perf_counter()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser)
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--prompts", type=int, default=128)
    parser.add_argument("--new-tokens", type=int, default=160, help="for each prompt of the question writer")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        model_directory = run_in_process(prepare_model, options, temporary_directory)
        steps = build_steps(model_directory, options.data, options.steps, options.examples)
        run_in_process(measure_stages, model_directory, steps, options)


if __name__ == "__main__":
    main()
