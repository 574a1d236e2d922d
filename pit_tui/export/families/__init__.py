"""The model families that can be exported as GGUF. A new family is a `Converter` and an entry in `CONVERTERS`."""

import json
from pathlib import Path

from jinja2 import TemplateError

from pit_tui.export.families.base import Converter
from pit_tui.export.families.gemma import Gemma3Converter, Gemma4Converter
from pit_tui.export.families.granite import GraniteConverter, GraniteHybridConverter
from pit_tui.export.families.lfm2 import LFM2Converter
from pit_tui.export.families.llama import LlamaConverter, Ministral3Converter, SmolLM3Converter
from pit_tui.export.families.phi3 import Phi3Converter
from pit_tui.export.families.qwen import Qwen2Converter, Qwen3Converter, Qwen35Converter
from pit_tui.export.gguf_tokenizer import find_tokenizer_type
from pit_tui.export.modelfile import build_ollama_template
from pit_tui.models.config import load_text_config
from pit_tui.models.tokenizer import ChatTokenizer

CONVERTERS: dict[str, type[Converter]] = {
    "gemma3_text": Gemma3Converter,
    "gemma4_text": Gemma4Converter,
    "gemma4_unified_text": Gemma4Converter,
    "granite": GraniteConverter,
    "granitemoehybrid": GraniteHybridConverter,
    "lfm2": LFM2Converter,
    "llama": LlamaConverter,
    "ministral3": Ministral3Converter,
    "mistral": LlamaConverter,
    "phi3": Phi3Converter,
    "qwen2": Qwen2Converter,
    "qwen3": Qwen3Converter,
    "qwen3_5_text": Qwen35Converter,
    "smollm3": SmolLM3Converter,
}
"""By the `model_type` of the text config."""


def create_converter(model_directory: Path) -> Converter:
    config = load_text_config(model_directory)
    return CONVERTERS[config.model_type](config)


def find_gguf_obstacle(model_directory: Path) -> str | None:
    """Return why the model can't be exported as GGUF, or None if it can. No weights are read."""
    config = load_text_config(model_directory)
    if config.model_type not in CONVERTERS:
        return f"its family, {config.model_type}, has no converter"
    if setting := next(CONVERTERS[config.model_type](config).find_unsupported_settings(), None):
        return f"the converter doesn't support its {setting}"
    tokenizer = ChatTokenizer(model_directory)
    if not find_tokenizer_type(json.loads(tokenizer.backend.to_str())):
        return "llama.cpp doesn't support its tokenizer"
    try:
        build_ollama_template(tokenizer.chat_format)
    except TemplateError as error:
        return f"its chat template can't be translated for Ollama ({error})"
    return None
