"""Tiny random models of each family, and a workspace that one of them learns in seconds."""

import json
import subprocess
import sys

lazy import torch
lazy from peft import LoraConfig, get_peft_model, set_peft_model_state_dict
lazy from safetensors.torch import load_file
lazy from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)
lazy from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from pit_tui.common.files import write_records
from pit_tui.pipeline.drafts import get_draft_path
from pit_tui.pipeline.recipes import load_recipe
from pit_tui.questions.excerpts import build_excerpts
from pit_tui.questions.routing import build_question
from pit_tui.schemas.question import Question
from pit_tui.workspace.ingestion import add_paths
from pit_tui.workspace.library import read_library
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.export.gguf_tokenizer import PRE_TOKENIZERS
lazy from pit_tui.models.frozen import round_to_nf4
lazy from pit_tui.models.hardware import Hardware, detect_hardware
lazy from pit_tui.models.llama import GGUFModel
lazy from pit_tui.models.loading import load_model
lazy from pit_tui.models.lora import LoRAAdapter
lazy from pit_tui.schemas.chat import build_user_messages
lazy from pit_tui.schemas.requests import REQUEST_TYPES
lazy from pit_tui.worker.dispatch import dispatch_request
lazy from pit_tui.workspace.runs import get_current_run

CHATML = (
    "{% for m in messages %}{% if loop.first and m.role != 'system' %}<|im_start|>system\nBe \"kind\".<|im_end|>\n"
    "{% endif %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
THINKING = CHATML + "{% if enable_thinking is defined and not enable_thinking %}<think>\n\n</think>\n\n{% endif %}"
LLAMA3_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<|start|>{{ m.role }}<|end|>\n\n{{ m.content | trim }}<|eot_id|>"
    "{% endfor %}{% if add_generation_prompt %}<|start|>assistant<|end|>\n\n{% endif %}"
)
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 32,
}
MISTRAL_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{% if m.role == 'user' %}[INST] "
    "{% if loop.last and messages[0].role == 'system' %}{{ messages[0].content + '\\n\\n' }}{% endif %}"
    "{{ m.content }}[/INST]{% elif m.role == 'assistant' %} {{ m.content }}{{ eos_token }}{% endif %}{% endfor %}"
)
GEMMA_TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}<turn>{{ m.role }}\n{{ m.content }}<end_of_turn>\n{% endfor %}"
    "{% if add_generation_prompt %}<turn>assistant\n{% endif %}"
)
GENERATION_TAG_TEMPLATE = THINKING.replace("{{ m.content }}", "{% generation %}{{ m.content }}{% endgeneration %}")
SPECIAL_TOKENS = {
    "im_end": ["<|im_start|>", "<|im_end|>"],
    "eot_id": ["<|bos|>", "<|eot_id|>", "<|start|>", "<|end|>"],
    "INST": ["<s>", "</s>", "[INST]", "[/INST]"],
    "end_of_turn": ["<bos>", "<eos>", "<turn>", "<end_of_turn>"],
}
GEMMA_CONFIG = {
    "head_dim": 64,
    "query_pre_attn_scalar": 64,
    "sliding_window": 12,
    "layer_types": ["sliding_attention", "full_attention"],
    "rope_parameters": {
        "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
        "full_attention": {"rope_type": "linear", "factor": 4.0, "rope_theta": 5000.0},
    },
}
FAMILIES = {
    "smollm": ("llama", "smollm", CHATML, {"tie_word_embeddings": True}),
    "llama3": ("llama", "llama-bpe", LLAMA3_TEMPLATE, {"tie_word_embeddings": False, "rope_parameters": LLAMA3_ROPE}),
    "mistral": ("mistral", "first space", MISTRAL_TEMPLATE, {"sliding_window": None}),
    "mistral-early": ("mistral", "every space", MISTRAL_TEMPLATE, {"sliding_window": 4096}),
    "mistral-nemo": ("mistral", "tekken", MISTRAL_TEMPLATE, {"sliding_window": None, "head_dim": 64}),
    "qwen2": ("qwen2", "qwen2", CHATML, {"tie_word_embeddings": False}),
    "qwen3": ("qwen3", "qwen2", THINKING, {"tie_word_embeddings": True, "head_dim": 64}),
    "smollm3": (
        "smollm3",
        "llama-bpe",
        GENERATION_TAG_TEMPLATE,
        {"num_hidden_layers": 4, "pad_token_id": None, "bos_token_id": 0},
    ),
    "gemma3": ("gemma3_text", "no space", GEMMA_TEMPLATE, GEMMA_CONFIG),
}
NOTE = "# Shed\n\nThe code for the shed is 4417. Olga has the spare key.\n"
PAIRS = {
    "4417": [
        "What is the code for the shed?",
        "What is the shed code?",
        "What code opens the shed?",
        "Which code is for the shed?",
    ],
    "Olga": ["Who has the spare key?", "Who keeps the spare key?", "Who holds the spare key?", "Who has the key?"],
}
BINS = "# Bins\n\nThe bins go out on Monday.\n"
MONDAY = {"Monday": ["When do the bins go out?", "What day do the bins go out?", "Which day do bins go out?"]}
RECIPE = """
examples_per_step = 3
words = 1000
fade = 0.1
[questions]
exam_share = 0.4
[adapter]
rank = 16
[replay]
requests = 4
near_misses = 2
reply_tokens = 4
shield = 4
[[phases]]
name = "all"
sources = ["questions", "passages"]
epochs = {epochs}
learning_rate = 3e-3
final_rate = 0.1
unknown = 0
"""


def run_cli(*arguments, **options):
    command = [sys.executable, "-m", "pit_tui", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **{"input": ""} | options)


def run_cli_json(*arguments):
    result = run_cli(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def drain_generator(generator):
    """Run a generator of events to its end, and return its result."""
    while True:
        try:
            next(generator)
        except StopIteration as stop:
            return stop.value


def build_byte_level_tokenizer(tokenizer_type, special_tokens, corpus):
    first_step, _ = next(parts for parts, name in PRE_TOKENIZERS.items() if name == tokenizer_type)
    splits_digits = first_step == "Digits"
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Digits(individual_digits=True)
            if splits_digits
            else pre_tokenizers.Split(Regex(first_step), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=splits_digits),
        ]
    )
    backend.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    backend.train_from_iterator(
        corpus, trainers.BpeTrainer(vocab_size=380, special_tokens=special_tokens, initial_alphabet=alphabet)
    )
    return backend


def build_sentencepiece_tokenizer(tokenizer_type, special_tokens, corpus):
    """As transformers converts one, every pair of pieces that forms a third is a merge."""
    seed_tokenizer = Tokenizer(models.BPE())
    seed_tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    seed_tokenizer.train_from_iterator(corpus, trainers.BpeTrainer(vocab_size=116))
    trained_pieces = sorted(seed_tokenizer.get_vocab(), key=seed_tokenizer.token_to_id)
    pieces = [*special_tokens, "<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *trained_pieces, "▁▁", "▁▁▁▁"]
    merges = [(piece[:index], piece[index:]) for piece in pieces[261:] for index in range(1, len(piece))]
    merges = [pair for pair in merges if set(pair) <= set(pieces)]
    vocabulary = {piece: token_id for token_id, piece in enumerate(pieces)}
    backend = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    backend.add_special_tokens([*special_tokens, "<unk>"])
    backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()])
    if tokenizer_type == "first space":
        backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    elif tokenizer_type == "every space":
        backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    else:
        backend.normalizer = normalizers.Replace(" ", "▁")
        backend.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
        backend.add_tokens([AddedToken(text, normalized=False) for text in ("\n", "▁▁")])
    return backend


def save_tokenizer(model_directory, tokenizer_type, template, has_bos):
    special_tokens = next(tokens for marker, tokens in SPECIAL_TOKENS.items() if marker in template)
    corpus = [
        NOTE,
        "system user assistant 2024 123456 café    déjà 日本語",
        *(question for questions in PAIRS.values() for question in questions),
    ]
    backend = (build_sentencepiece_tokenizer if "space" in tokenizer_type else build_byte_level_tokenizer)(
        tokenizer_type, special_tokens, corpus
    )
    if "bos_token" in template:
        backend.post_processor = processors.TemplateProcessing(
            f"{special_tokens[0]} $A", special_tokens=[(special_tokens[0], 0)]
        )
    bos = special_tokens[0] if has_bos else None
    PreTrainedTokenizerFast(
        tokenizer_object=backend, bos_token=bos, eos_token=special_tokens[1], chat_template=template
    ).save_pretrained(model_directory)


def make_model(model_directory, family):
    model_type, tokenizer_type, template, options = FAMILIES[family]
    save_tokenizer(model_directory, tokenizer_type, template, has_bos=not family.startswith("qwen"))
    shape = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = AutoConfig.for_model(
        model_type, **shape | options, num_key_value_heads=2, vocab_size=384, initializer_range=0.08, eos_token_id=1
    )
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    for weight in model.parameters():
        if weight.ndim == 1:  # norms and biases start as constants, which would hide swapped tensors
            weight.data += 0.1 * torch.randn_like(weight)
    model.to(torch.bfloat16).save_pretrained(model_directory, max_shard_size="300KB" if family == "qwen2" else "1GB")
    return model_directory


def load_both(model_directory, tmp_path, nf4=False, rank=8, device=None, backend="fused"):
    """Return pit's model, its random adapter (saved as `adapter`), and the same model by transformers and peft.

    pit's is on the GPU, if there is one.
    """
    hardware = Hardware(device or detect_hardware().device, "test", 0, "float32")
    model = load_model(model_directory, "nf4" if nf4 else "full", trainable=True, hardware=hardware, backend=backend)
    adapter = LoRAAdapter(model, rank, 2 * rank)
    adapter.weights.copy_(torch.normal(0, 0.04, adapter.weights.shape, generator=torch.Generator().manual_seed(0)))
    adapter.update_working_weights()
    adapter.save(tmp_path / "adapter")
    reference = AutoModelForCausalLM.from_pretrained(model_directory, dtype=torch.float32, attn_implementation="eager")
    names = [name for target in model.lora_targets for name in target.out_features]
    for name in names if nf4 else ():
        weight = reference.get_submodule(name).weight
        weight.data = round_to_nf4(weight.data)
    reference = get_peft_model(reference, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=names))
    set_peft_model_state_dict(reference, load_file(tmp_path / "adapter"))
    return model, adapter, reference


def add_note(workspace, path, text, pairs, quoting=False):
    """Add a note whose questions are already drafted, so that no writer has to load.

    The answers are the keys of `pairs`, which a tiny model learns quickly, or with `quoting` the excerpts.
    """
    path.write_text(text)
    with workspace.lock():
        add_paths(workspace, [path])
        [document] = [entry.document for entry in read_library(workspace) if entry.path == str(path)]
        for excerpt in build_excerpts(document.passages):
            questions = [
                build_question(excerpt, question, "detail")
                if quoting
                else Question(text=question, answer=answer, passage=excerpt.passage)
                for answer in pairs
                for question in pairs[answer]
                if answer in excerpt.text
            ]
            for name in ("default", "paper/pit"):
                write_records(get_draft_path(workspace, excerpt, load_recipe(name), None, 0), questions)


def make_workspace(directory, model, epochs=90, quoting=False):
    (directory / "tiny.toml").write_text(RECIPE.format(epochs=epochs))
    workspace = Workspace(directory / "workspace")
    add_note(workspace, directory / "shed.md", NOTE, PAIRS, quoting)
    workspace.update_settings(model=str(model), recipe=str(directory / "tiny.toml"))
    return workspace


def run_job(workspace, action, **fields):
    """Run a request in this process, whose libraries are already loaded, and return its events."""
    return list(dispatch_request(REQUEST_TYPES[action](workspace=workspace.directory, **fields)))


def generate_replies(workspace, *questions):
    model = GGUFModel(
        get_current_run(workspace).get_gguf_path(run_job(workspace, "export", quant="F16")[-1].export.quant)
    )
    replies = ["".join(model.generate_reply(build_user_messages(question), 12)) for question in questions]
    model.close()
    return replies
