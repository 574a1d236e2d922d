"""Questions from Flan-T5: pit's `Seq2SeqLM` against transformers' batched `generate`, on the same prompts."""

import argparse
import json
import sys
import time
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM
from workload import read_texts

from pit_tui.models.catalog import SEQ2SEQ_WRITER
from pit_tui.models.hardware import detect_hardware
from pit_tui.models.hub import find_cached_model
from pit_tui.models.seq2seq import Seq2SeqLM

MAX_NEW_TOKENS = 32


def build_prompts(data_directory, count):
    passages = [passage.split()[:36] for passage in read_texts(data_directory)[0]]
    template = 'Generate a question whose answer is "{}".\nContext: {}'
    prompts = [template.format(word, " ".join(words)) for words in passages for word in words[::5]]
    return prompts[:count]


def time_call(function, prompt_count):
    start, cpu_start = time.perf_counter(), time.process_time()
    function()
    return {
        "prompts_per_second": round(prompt_count / (time.perf_counter() - start), 2),
        "prompts_per_cpu_second": round(prompt_count / (time.process_time() - cpu_start), 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(__file__).parent / "notes", help="has docs/ and exam.jsonl")
    parser.add_argument("--prompts", type=int, default=48)
    options = parser.parse_args()
    directory = find_cached_model(SEQ2SEQ_WRITER) or sys.exit(f"Download the model first: hf download {SEQ2SEQ_WRITER}")
    prompts, model, hardware = build_prompts(options.data, options.prompts), Seq2SeqLM(directory), detect_hardware()
    stock = AutoModelForSeq2SeqLM.from_pretrained(directory, dtype=hardware.dtype).to(hardware.device)
    inputs = model.tokenizer(prompts, padding=True, return_tensors="pt").to(hardware.device)
    results = {
        "pit": time_call(lambda: model.generate_texts(prompts, max_new_tokens=MAX_NEW_TOKENS), len(prompts)),
        "transformers": time_call(lambda: stock.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS), len(prompts)),
    }
    print(json.dumps({"hardware": hardware.name, "prompts": len(prompts)} | results))


if __name__ == "__main__":
    main()
