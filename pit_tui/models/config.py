"""A model's `config.json`, reduced to its text model."""

from pathlib import Path

lazy from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, PreTrainedConfig

from pit_tui.common.errors import PitError


def load_text_config(model_directory: Path) -> PreTrainedConfig:
    """Return the config, or a multimodal model's text config. Raise `PitError` if pit can't load such a model."""
    try:
        config = AutoConfig.from_pretrained(model_directory, trust_remote_code=False)
    except Exception as error:  # the config classes raise many types for invalid values
        reason = str(error).strip().partition("\n")[0]
        raise PitError(
            f"transformers can't load {model_directory / 'config.json'}: {reason}",
            "Choose a model whose architecture is part of transformers. pit runs no code from a model's repository.",
        ) from None
    if getattr(config, "quantization_config", None):
        raise PitError(
            f"The weights in {model_directory} are already quantised.", "Choose the model's unquantised version."
        )
    return config if config.is_encoder_decoder else config.get_text_config()


def check_trainable(model_directory: Path) -> None:
    """Raise `PitError` unless the directory's config describes a causal language model. No weights are read."""
    config = load_text_config(model_directory)
    if config.is_encoder_decoder or type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        raise PitError(
            f"The model in {model_directory} is not a causal language model: its model_type is {config.model_type}.",
            "Choose a chat model.",
        )
