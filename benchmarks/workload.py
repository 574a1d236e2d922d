"""What the model benchmarks share: a model directory, the examples of each step, and isolated processes."""

import json
import os
import random
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

lazy import shapes
lazy import torch

from pit_tui.models.catalog import TEST_MODEL
from pit_tui.training.examples import Example
from pit_tui.worker.environment import MEMORY_SETTINGS, configure_model_libraries
lazy from pit_tui.models.hub import find_cached_model
lazy from pit_tui.models.tokenizer import ChatTokenizer
lazy from pit_tui.schemas.chat import build_user_messages

QUESTIONS_PER_PASSAGE = 7
RANK = 32


def add_workload_arguments(parser):
    parser.add_argument("--model", default=TEST_MODEL, help="a downloaded model, a directory, or a shape")
    parser.add_argument("--random-weights", action="store_true", help="--model is a shape in shapes.py, as Qwen3-4B")
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "notes", help="has docs/ and exam.jsonl")
    parser.add_argument("--examples", type=int, default=16, help="in each step")
    parser.add_argument("--gpu-gb", type=float, help="limit the GPU memory")


def read_texts(data_directory):
    """Return the passages, and pairs of a question and its answer."""
    passages = [
        f"{path.stem}\n{paragraph.strip()}"
        for path in sorted((data_directory / "docs").iterdir())
        if path.suffix in (".md", ".txt")
        for paragraph in path.read_text("utf-8").split("\n\n")
        if len(paragraph.split()) > 15
    ]
    rows = map(json.loads, (data_directory / "exam.jsonl").read_text("utf-8").splitlines())
    return passages, [(row["question"], row["answers"][0]) for row in rows]


def prepare_model(options, temporary_directory):
    if options.random_weights:
        passages, questions = read_texts(options.data)
        return shapes.make_model(Path(temporary_directory), options.model, [*passages, *map(" ".join, questions)])
    return find_cached_model(options.model) or sys.exit(f"Download the model first: hf download {options.model}")


def build_steps(model_directory, data_directory, step_count, example_count):
    """Return each step's examples. None is repeated within a step, which prefix sharing would make free."""
    tokenizer, rng = ChatTokenizer(model_directory), random.Random(0)
    passages, questions = read_texts(data_directory)
    passages = [Example(ids[:1], ids[1:]) for ids in map(tokenizer.encode_document, passages)]
    questions = [
        Example(tokenizer.encode_prompt(build_user_messages(question)), tokenizer.encode_reply(answer))
        for question, answer in questions
    ]
    passage_count = min(len(passages), round(example_count / (QUESTIONS_PER_PASSAGE + 1)))
    return [
        rng.sample(passages, passage_count) + rng.sample(questions, example_count - passage_count)
        for _ in range(step_count)
    ]


def limit_gpu_memory(gigabytes):
    if gigabytes and torch.cuda.is_available():
        total_bytes = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(gigabytes * 1e9 / total_bytes)


def get_peak_gb():
    """On CUDA, what torch has reserved, without the CUDA context. Elsewhere, the resident set."""
    if torch.cuda.is_available():
        return torch.cuda.max_memory_reserved() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def run_in_process(function, *arguments):
    """Call `function` in a new process that has the allocator settings of pit's worker."""
    os.environ.update(MEMORY_SETTINGS)
    with ProcessPoolExecutor(1, get_context("spawn"), configure_model_libraries) as pool:
        return pool.submit(function, *arguments).result()
