"""The baseline of training.py: LoRA as a careful user would write it with transformers, peft and bitsandbytes."""

import os

import torch
from torch.nn.utils.rnn import pad_sequence
lazy from peft import LoraConfig, get_peft_model
lazy from transformers import AutoModelForCausalLM, BitsAndBytesConfig

ALTERNATIVES = {
    "weights": ["full", "nf4"],
    "attention": ["sdpa", "eager"],
    "batching": ["packed", "padded"],
    "micro_batches": [2, 1, 4],
    "checkpointing": [False, True],
}
"""The search starts from the first of each, and changes one setting at a time."""
DEFAULTS = {name: values[0] for name, values in ALTERNATIVES.items()}


def load_with_unsloth(model_directory, rank, settings, device, dtype):
    os.environ["UNSLOTH_DISABLE_STATISTICS"] = "1"
    from unsloth import FastLanguageModel  # it is optional, and must patch transformers before that is imported

    options = {"use_gradient_checkpointing": settings["checkpointing"] and "unsloth"}
    model, _ = FastLanguageModel.from_pretrained(
        str(model_directory), dtype=dtype, load_in_4bit=settings["weights"] == "nf4", **options
    )
    return FastLanguageModel.get_peft_model(model, r=rank, lora_alpha=rank, **options)


def load_with_peft(model_directory, rank, settings, device, dtype):
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_use_double_quant=True, bnb_4bit_compute_dtype=dtype
    )
    model = AutoModelForCausalLM.from_pretrained(
        model_directory,
        dtype=dtype,
        attn_implementation=settings["attention"],
        device_map={"": device},
        **{"quantization_config": nf4} if settings["weights"] == "nf4" else {},
    )
    if settings["checkpointing"]:
        model.activation_checkpointing_enable()
    config = LoraConfig(r=rank, lora_alpha=rank, target_modules="all-linear", task_type="CAUSAL_LM")
    return get_peft_model(model, config)


def collate_examples(examples, settings):
    input_ids = [torch.tensor([*example.prompt, *example.target]) for example in examples]
    labels = [torch.tensor([*[-100] * len(example.prompt), *example.target]) for example in examples]
    if settings["batching"] == "padded":  # on the right, so no mask is needed
        return {"input_ids": pad_sequence(input_ids, True), "labels": pad_sequence(labels, True, -100)}
    position_ids = torch.cat([torch.arange(len(ids)) for ids in input_ids])[None]
    batch = {"input_ids": torch.cat(input_ids)[None], "labels": torch.cat(labels)[None], "position_ids": position_ids}
    if settings["library"] == "unsloth":
        batch["packed_seq_lengths"] = torch.tensor(list(map(len, input_ids)), dtype=torch.int32)
    return batch


def build_step_function(model_directory, rank, settings, device, dtype):
    """Return a function that trains on a step's examples. A plain loop has less overhead than transformers' Trainer."""
    load = load_with_unsloth if settings["library"] == "unsloth" else load_with_peft
    model = load(model_directory, rank, settings, device, dtype).train()
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, 5e-4, fused=True)

    def run_step(examples):
        examples = sorted(examples, key=lambda example: len(example.input_ids))
        size = -(-len(examples) // settings["micro_batches"])
        for start in range(0, len(examples), size):
            batch = collate_examples(examples[start : start + size], settings)
            with torch.autocast(device, dtype, enabled=dtype != torch.float32):
                loss = model(**{name: tensor.to(device) for name, tensor in batch.items()}, use_cache=False).loss
            loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        optimizer.zero_grad()

    return run_step
