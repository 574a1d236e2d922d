"""Tiny random models of families that only the transformers back end runs, and examples for comparing back ends."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from pit_tui.training.examples import Example

PREFIX = list(range(10, 45))
EXAMPLES = [
    Example([*PREFIX, 50, 51], [60, 61, 1]),
    Example([*PREFIX, 50, 51, 60, 61, 1, 70], [80, 1]),
    Example([*PREFIX, 52], [62], weight=2, topk_ids=[[62, 63]], topk_probs=[[0.75, 0.25]], token_weights=[1.25]),
    Example([2], list(range(100, 210)), token_weights=[1, 0.5] * 55),
]
SHAPE = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 384,
    "initializer_range": 0.08,
    "pad_token_id": 0,
    "bos_token_id": 2,
    "eos_token_id": 1,
}
_MAMBA = {"mamba_n_heads": 8, "mamba_d_state": 8, "mamba_chunk_size": 16, "shared_intermediate_size": 128}
_LINEAR_ATTENTION = {
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
}
_GEMMA4 = {
    "num_hidden_layers": 4,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "num_kv_shared_layers": 2,
    "sliding_window": 12,
    "head_dim": 16,
    "global_head_dim": 32,
    "hidden_size_per_layer_input": 16,
    "vocab_size_per_layer_input": 384,
    "final_logit_softcapping": 2.0,
}
OTHER_FAMILIES = {  # the options of the config, and whether packing is exact
    "phi3": ({"sliding_window": 12}, True),
    "ministral3": ({"head_dim": 16}, True),
    "granite": ({"logits_scaling": 4.0, "attention_multiplier": 0.1, "embedding_multiplier": 3.0}, True),
    "gemma4_text": (_GEMMA4, True),
    "gemma2": ({"head_dim": 16, "sliding_window": 12, "attn_logit_softcapping": 1.0}, False),
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, False),
    "qwen3_5_text": (
        {"layer_types": ["linear_attention", "full_attention"], "head_dim": 32} | _LINEAR_ATTENTION,
        False,
    ),
    "granitemoehybrid": ({"layer_types": ["mamba", "attention"], "num_local_experts": 4} | _MAMBA, False),
}


def make_weights(model_directory, model_type):
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **SHAPE | OTHER_FAMILIES[model_type][0]))
    model.to(torch.bfloat16).save_pretrained(model_directory)
    return model_directory


def compute_reference_losses(reference):
    """Backpropagate through each of `EXAMPLES` alone, and return their losses."""
    losses = []
    for example in EXAMPLES:
        logits = reference(torch.tensor([example.input_ids]), use_cache=False).logits
        log_probs = logits[0, len(example.prompt) - 1 :].log_softmax(-1)
        labels = torch.zeros_like(log_probs)
        for index, (token_ids, probabilities) in enumerate(example.get_labels()):
            labels[index, token_ids] = torch.tensor(probabilities)
        by_token = torch.nn.functional.kl_div(log_probs, labels, reduction="none").sum(1)
        (example.weight * (by_token * torch.tensor(example.token_weights or 1)).mean() / len(EXAMPLES)).backward()
        losses.append(by_token.mean().item())
    return losses
