"""Tiny random models of the families that only the transformers back end trains, saved as their makers save them."""

import tiny
lazy import torch
lazy from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText

SHAPE = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 384,
    "initializer_range": 0.08,
    "pad_token_id": None,
    "eos_token_id": 1,
}
VISION = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
QWEN35 = {
    "num_hidden_layers": 4,
    "head_dim": 64,
    "linear_key_head_dim": 32,
    "linear_value_head_dim": 32,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "rope_parameters": {"rope_type": "default", "rope_theta": 500.0, "mrope_section": [3, 3, 2]},
}
GEMMA4 = {
    "num_hidden_layers": 4,
    "head_dim": 32,
    "global_head_dim": 64,
    "sliding_window": 12,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "final_logit_softcapping": 3.0,
    "pad_token_id": 383,
    "vocab_size_per_layer_input": 384,
    "hidden_size_per_layer_input": 32,
}
GEMMA4_SHARED_KV = GEMMA4 | {"num_kv_shared_layers": 2, "use_double_wide_mlp": True}
GEMMA4_K_EQ_V = GEMMA4 | {"attention_k_eq_v": True, "num_global_key_value_heads": 1, "hidden_size_per_layer_input": 0}
GRANITE = {"attention_multiplier": 0.1, "embedding_multiplier": 3.0, "residual_multiplier": 0.5, "logits_scaling": 2.0}
GRANITE4 = GRANITE | {"num_local_experts": 0, "num_experts_per_tok": 0, "shared_intermediate_size": 192}
GRANITE4_DENSE = GRANITE4 | {"layer_types": ["attention"] * 2, "position_embedding_type": "rope"}
GRANITE4_MAMBA = GRANITE4 | {
    "layer_types": ["mamba", "attention"],
    "position_embedding_type": "nope",
    "mamba_n_heads": 4,
    "mamba_d_state": 32,
    "mamba_chunk_size": 16,
}
GRANITE4_MOE = GRANITE4_MAMBA | {"num_local_experts": 3, "num_experts_per_tok": 3}
PHI4 = {
    "tie_word_embeddings": True,
    "max_position_embeddings": 131072,
    "sliding_window": 262144,
    "partial_rotary_factor": 0.75,
    "rope_parameters": {"rope_type": "longrope", "short_factor": [1.5] * 12, "long_factor": [9.0] * 12},
}
MINISTRAL3 = {
    "head_dim": 64,
    "max_position_embeddings": 4096,
    "rope_parameters": {
        "rope_type": "yarn",
        "rope_theta": 500.0,
        "factor": 128.0,
        "original_max_position_embeddings": 32,
        "beta_fast": 32.0,
        "beta_slow": 1.0,
        "mscale": 1.0,
        "mscale_all_dim": 1.0,
        "llama_4_scaling_beta": 0.1,
    },
}
NEWER_FAMILIES = {
    "qwen3.5": ("qwen3_5_text", "qwen35", tiny.THINKING, QWEN35),
    "gemma3-4b": ("gemma3_text", "no space", tiny.GEMMA_TEMPLATE, tiny.GEMMA_CONFIG),
    "gemma4-e2b": ("gemma4_text", "no space", tiny.GEMMA_TEMPLATE, GEMMA4_SHARED_KV),
    "gemma4-12b": ("gemma4_unified_text", "no space", tiny.GEMMA_TEMPLATE, GEMMA4_K_EQ_V),
    "gemma4-31b": ("gemma4_text", "no space", tiny.GEMMA_TEMPLATE, GEMMA4_K_EQ_V),
    "granite4.1": ("granite", "llama-bpe", tiny.CHATML, GRANITE),
    "granite4-micro": ("granitemoehybrid", "llama-bpe", tiny.CHATML, GRANITE4_DENSE),
    "granite4-h-micro": ("granitemoehybrid", "llama-bpe", tiny.CHATML, GRANITE4_MAMBA),
    "granite4-h-tiny": ("granitemoehybrid", "llama-bpe", tiny.CHATML, GRANITE4_MOE),
    "phi4-mini": ("phi3", "gpt-4o", tiny.CHATML, PHI4),
    "lfm2": ("lfm2", "llama-bpe", tiny.LLAMA3_TEMPLATE, {"layer_types": ["conv", "full_attention"]}),
    "ministral3": ("ministral3", "tekken", tiny.MISTRAL_TEMPLATE, MINISTRAL3),
    "olmo2": ("olmo2", "llama-bpe", tiny.CHATML, {}),
}
"""By name: the text model's type, its pre-tokenizer, its chat template and its config. OLMo 2 has no GGUF converter."""
WRAPPERS = {
    "qwen3.5": ("qwen3_5", {"hidden_size": 32, "intermediate_size": 32, "depth": 1, "num_heads": 2}),
    "gemma3-4b": ("gemma3", VISION),
    "gemma4-e2b": ("gemma4", None),
    "ministral3": ("mistral3", VISION | {"model_type": "pixtral"}),
}
"""The multimodal model that holds the text model in the published checkpoint, with its vision config."""


def create_newer_model(directory, family):
    model_type, pre_tokenizer, template, options = NEWER_FAMILIES[family]
    tiny.save_tokenizer(directory, pre_tokenizer, template, has_bos=not family.startswith("qwen"))
    config, model_class = AutoConfig.for_model(model_type, **SHAPE | options), AutoModelForCausalLM
    if family in WRAPPERS:
        wrapper_type, vision_config = WRAPPERS[family]
        config = AutoConfig.for_model(
            wrapper_type,
            text_config=config,
            vision_config=vision_config,
            tie_word_embeddings=config.tie_word_embeddings,
        )
        model_class = AutoModelForImageTextToText
    torch.manual_seed(0)
    model = model_class.from_config(config)
    for name, weight in model.state_dict().items():
        if weight.ndim == 1:  # norms, biases and scalars start as constants, which would hide a wrong mapping
            weight += 0.1 * torch.randn_like(weight)
        if model_type.startswith("gemma4") and name.endswith("q_norm.weight"):
            weight *= 0.15  # Gemma 4 has no attention scale, so its norms must supply one
    model.to(torch.bfloat16).save_pretrained(directory)
    return directory
