"""Training speed and peak memory: pit's two back ends against transformers with peft, NF4 or unquantised.

Each runs in a process of its own, with the same examples, rank and allocator settings.
"""

import argparse
import json
import sys
import tempfile
import time
from functools import partial

from workload import (
    RANK,
    add_workload_arguments,
    build_steps,
    get_peak_gb,
    limit_gpu_memory,
    prepare_model,
    run_in_process,
)
lazy import stock
lazy import torch

lazy from pit_tui.models.hardware import detect_hardware
lazy from pit_tui.models.loading import load_model
lazy from pit_tui.models.lora import LoRAAdapter
lazy from pit_tui.training.trainer import Trainer

WARM_UP_STEPS = 2
TRIAL_STEPS = 3


def build_step_function(model_directory, settings):
    if "library" in settings:
        hardware = detect_hardware()
        return stock.build_step_function(model_directory, RANK, settings, hardware.device, hardware.dtype)
    model = load_model(model_directory, settings.get("weights"), trainable=True, backend=settings["backend"])
    trainer = Trainer(model, LoRAAdapter(model, RANK, RANK), cuda_graphs=settings.get("cuda_graphs", True))
    return partial(trainer.step, learning_rate=5e-4)


def time_steps(run_step, steps):
    """Return the examples for each second of wall time, and of this process's CPU time."""
    synchronize = getattr(torch, detect_hardware().device).synchronize
    synchronize()
    start, cpu_start = time.perf_counter(), time.process_time()
    for examples in steps:
        run_step(examples)
    synchronize()
    example_count = sum(map(len, steps))
    return {
        "examples_per_second": round(example_count / (time.perf_counter() - start), 2),
        "examples_per_cpu_second": round(example_count / (time.process_time() - cpu_start), 2),
    }


def measure_training(model_directory, steps, settings, gpu_gb):
    limit_gpu_memory(gpu_gb)
    try:
        run_step = build_step_function(model_directory, settings)
        time_steps(run_step, steps[:WARM_UP_STEPS])
        result = time_steps(run_step, steps[WARM_UP_STEPS:])
    except torch.OutOfMemoryError:
        return settings | {"examples_per_second": 0}
    return settings | result | {"peak_gb": round(get_peak_gb(), 2), "hardware": detect_hardware().name}


def search_baseline(measure):
    best = measure(stock.DEFAULTS | {"library": "peft"})
    if not best["examples_per_second"]:
        best = measure(stock.DEFAULTS | {"library": "peft", "weights": "nf4", "checkpointing": True})
    for name, values in stock.ALTERNATIVES.items():
        for value in [value for value in values if value != best[name]]:
            trial = measure(best | {name: value})
            best = max(best, trial, key=lambda result: result["examples_per_second"])
    return {name: best[name] for name in (*stock.ALTERNATIVES, "library")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_workload_arguments(parser)
    parser.add_argument("--steps", type=int, default=24)
    parser.add_argument("--weights", choices=["full", "int8", "nf4"], help="pit's format; by default its own choice")
    parser.add_argument("--baseline", type=json.loads, help='JSON in place of the search, as {"library": "unsloth"}')
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as temporary_directory:
        model_directory = run_in_process(prepare_model, options, temporary_directory)
        steps = build_steps(model_directory, options.data, WARM_UP_STEPS + options.steps, options.examples)

        def measure(settings, step_count=options.steps):
            arguments = model_directory, steps[: WARM_UP_STEPS + step_count], settings, options.gpu_gb
            result = run_in_process(measure_training, *arguments)
            print(json.dumps(result), file=sys.stderr)
            return result

        if options.baseline is None:
            options.baseline = search_baseline(partial(measure, step_count=TRIAL_STEPS))
        results = {"baseline": measure(stock.DEFAULTS | {"library": "peft"} | options.baseline)}
        results |= {name: measure({"backend": name, "weights": options.weights}) for name in ("fused", "transformers")}
    for result in results.values():
        if result["examples_per_second"] and (baseline := results["baseline"])["examples_per_second"]:
            result["speedup"] = round(result["examples_per_second"] / baseline["examples_per_second"], 2)
            result["memory_ratio"] = round(result["peak_gb"] / baseline["peak_gb"], 2)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
