"""Finding a model's files: in a directory, in the cache, or on Hugging Face."""

from contextlib import suppress
from pathlib import Path

lazy from huggingface_hub import errors, snapshot_download

from pit_tui.common.errors import PitError
from pit_tui.common.records import compute_hash
from pit_tui.models.hub_names import check_model_name
from pit_tui.schemas.events import EventStream
lazy from pit_tui.models.hub_download import download_snapshot

# Never code or pickles, and never the same weights in a second format.
METADATA_PATTERNS = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
]
WEIGHT_PATTERNS = ["model*.safetensors", "model.safetensors.index.json"]
_MODEL_CARD = "README.md"
"""It states the licence."""
_SAMPLE_COUNT = 16
_SAMPLE_BYTES = 4096


def download_model(model: str, *, weights: bool = True, revision: str | None = None) -> EventStream[Path]:
    """Return the model's directory. A cached model needs no network.

    `revision` is the one that a run was trained against: its adapter fits no other weights.
    """
    check_model_name(model)
    directory = find_cached_model(model, weights, revision) or (
        yield from download_snapshot(model, revision, [*_get_patterns(weights), _MODEL_CARD], show_progress=weights)
    )
    if missing_file := _find_missing_file(directory, weights):
        raise PitError(
            f"The model {model} has no {missing_file}.", "Choose a transformers model with safetensors weights."
        )
    if revision and get_revision(model, directory) != revision:
        raise PitError(
            f"The weights in {model} have changed since this run.", "Restore them, or run `pit learn` again."
        )
    return directory


def find_cached_model(model: str, weights: bool = True, revision: str | None = None) -> Path | None:
    if Path(model).is_dir():
        return Path(model)
    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        patterns = _get_patterns(weights)
        directory = Path(snapshot_download(model, revision=revision, allow_patterns=patterns, local_files_only=True))
        if not _find_missing_file(directory, weights):
            return directory
    return None


def list_weight_files(model_directory: Path) -> list[Path]:
    return sorted(model_directory.glob(WEIGHT_PATTERNS[0]))


def get_revision(model: str, model_directory: Path) -> str:
    """Identify the exact weights: a commit on the hub, or a hash of samples from a local directory's files."""
    if not Path(model).is_dir():
        return model_directory.name
    samples = []
    for path in list_weight_files(model_directory):
        with path.open("rb") as file:
            for index in range(_SAMPLE_COUNT):
                file.seek(path.stat().st_size * index // _SAMPLE_COUNT)
                samples.append(file.read(_SAMPLE_BYTES).hex())
    return compute_hash(*samples)


def _find_missing_file(model_directory: Path, weights: bool) -> str | None:
    required = ["config.json", "tokenizer.json", *(WEIGHT_PATTERNS[:1] if weights else [])]
    return next((pattern for pattern in required if not any(model_directory.glob(pattern))), None)


def _get_patterns(weights: bool) -> list[str]:
    return METADATA_PATTERNS + WEIGHT_PATTERNS if weights else METADATA_PATTERNS
