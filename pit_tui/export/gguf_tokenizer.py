"""Writing a tokenizer as GGUF metadata."""

import json
import re
from typing import Any

import gguf

from pit_tui.models.tokenizer import ChatTokenizer

_CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_PREFIX = r"[^\r\n\p{L}\p{N}]?"
_WHITESPACE = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_DIGIT, _THREE_DIGITS = r"\p{N}", r"\p{N}{1,3}"
SENTENCEPIECE = "sentencepiece"


def _build_word_pattern(digits: str, marks: str = "") -> str:
    letter = rf"[\p{{L}}{marks}]" if marks else r"\p{L}"
    return rf"{_CONTRACTION}|{_PREFIX}{letter}+|{digits}| ?[^\s\p{{L}}{marks}\p{{N}}]+[\r\n]*|{_WHITESPACE}"


def _build_cased_pattern(digits: str, suffix: str = "") -> str:
    words = f"{_PREFIX}{_UPPER}*{_LOWER}+{suffix}|{_PREFIX}{_UPPER}+{_LOWER}*{suffix}"
    return rf"{words}|{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n/]*|{_WHITESPACE}"


PRE_TOKENIZERS = {
    ("Digits", "ByteLevel"): "smollm",
    (_build_word_pattern(_DIGIT), "ByteLevel"): "qwen2",
    (_build_word_pattern(_DIGIT, r"\p{M}"), "ByteLevel"): "qwen35",
    (_build_word_pattern(_THREE_DIGITS), "ByteLevel"): "llama-bpe",
    (_build_cased_pattern(_DIGIT), "ByteLevel"): "tekken",
    (_build_cased_pattern(_THREE_DIGITS, f"{_CONTRACTION}?"), "ByteLevel"): "gpt-4o",
}
"""llama.cpp's name for each sequence of pre-tokenizers, given by regular expression or else by type."""


def find_tokenizer_type(tokenizer_json: dict[str, Any]) -> str | None:
    """Return `SENTENCEPIECE` or llama.cpp's name for the pre-tokenizer, or None if llama.cpp has no equivalent."""
    model, pre_tokenizer = tokenizer_json["model"], tokenizer_json.get("pre_tokenizer") or {}
    if model.get("type") != "BPE":
        return None
    if model.get("byte_fallback"):
        # llama.cpp merges across the whole text. Gemma's split at spaces finds none, as they are already replaced.
        only_marks_spaces = (
            pre_tokenizer.get("type") == "Metaspace"
            and pre_tokenizer.get("prepend_scheme") != "always"
            and not pre_tokenizer.get("split")
        )
        is_unsplit = not pre_tokenizer or pre_tokenizer.get("pattern") == {"String": " "} or only_marks_spaces
        return SENTENCEPIECE if is_unsplit else None
    steps = pre_tokenizer.get("pretokenizers", [])
    name = PRE_TOKENIZERS.get(tuple(step.get("pattern", {}).get("Regex") or step["type"] for step in steps))
    # These two split alike, but llama-bpe takes a word that is in the vocabulary without applying the merges.
    return "dbrx" if name == "llama-bpe" and not model.get("ignore_merges") else name


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: ChatTokenizer, vocab_size: int) -> None:
    backend, chat_format = tokenizer.backend, tokenizer.chat_format
    tokenizer_json = json.loads(backend.to_str())
    tokenizer_type, model = find_tokenizer_type(tokenizer_json), tokenizer_json["model"]
    tokens, token_types = zip(*_list_tokens(tokenizer_json, vocab_size), strict=True)
    if tokenizer_type != SENTENCEPIECE:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(str(tokenizer_type))
        writer.add_token_merges([" ".join(pair) for pair in model["merges"]])
    else:
        # llama.cpp joins the pair with the highest score first, as BPE applies the earliest merge.
        ranks = {"".join(pair): rank for rank, pair in reversed(list(enumerate(model["merges"])))}
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(ranks.get(token, len(model["merges"]))) for token in tokens])
        sample_tokens = backend.encode(f"{chat_format.eos}a", add_special_tokens=False).tokens
        writer.add_add_space_prefix("▁" in "".join(sample_tokens))
        writer.add_unk_token_id(backend.token_to_id(model["unk_token"] or chat_format.eos))
    writer.add_token_list(tokens)
    writer.add_token_types(token_types)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_bos_token_id(backend.token_to_id(chat_format.bos or chat_format.eos))
    writer.add_add_bos_token(chat_format.adds_bos)
    writer.add_chat_template(chat_format.template)


def _list_tokens(tokenizer_json: dict[str, Any], vocab_size: int) -> list[tuple[str, gguf.TokenType]]:
    """Return each token with its type, padded to `vocab_size`."""
    model, entries = tokenizer_json["model"], {}
    for token, token_id in model["vocab"].items():
        is_byte = model.get("byte_fallback") and re.fullmatch("<0x[0-9A-F]{2}>", token)
        entries[token_id] = token, gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for added in tokenizer_json["added_tokens"]:
        if added["content"].strip("▁"):  # llama.cpp would print a run of these marks, and not the spaces
            token_type = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
            entries[added["id"]] = added["content"], token_type
    return [entries.get(token_id, (f"[PAD{token_id}]", gguf.TokenType.UNUSED)) for token_id in range(vocab_size)]
