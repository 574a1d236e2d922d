"""Models with random weights in the shapes of real ones, for a computer that can download nothing."""

from dataclasses import asdict

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from pit_tui.models.catalog import CATALOG, ModelShape

SHAPES = {entry.name.partition("/")[2].partition("-Instruct")[0]: entry.shape for entry in CATALOG}
SHAPES["tiny"] = ModelShape("llama", 64, 128, 2, 4, 2, 16, 4096)
_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)


def make_model(model_directory, shape_name, texts, layers=None):
    """Its tokenizer is trained on `texts`, so that a word is about one token. Its template adds no system prompt."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    backend.decoder = decoders.ByteLevel()
    special, alphabet = ["<|im_start|>", "<|im_end|>"], pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=4096, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator([*texts, "user\nassistant"], trainer)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, eos_token=special[1], chat_template=_TEMPLATE)
    tokenizer.save_pretrained(model_directory)

    fields = asdict(SHAPES[shape_name]) | ({"num_hidden_layers": layers} if layers else {})
    config = AutoConfig.for_model(**fields, eos_token_id=1, bos_token_id=None, pad_token_id=None)
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(
            model_directory, max_shard_size="2GB"
        )
    return model_directory
