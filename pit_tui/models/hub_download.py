"""Resumable downloads into the Hugging Face cache.

huggingface_hub starts an interrupted file again from its first byte. Here each file is appended to `<etag>.part`,
verified, and renamed to its blob, which `snapshot_download` then links.
"""

import hashlib
import re
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, wait
from pathlib import Path

import httpx2
from filelock import FileLock
from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url, snapshot_download
from huggingface_hub.file_download import http_get, repo_folder_name
from huggingface_hub.utils import build_hf_headers, disable_progress_bars, silent_tqdm

from pit_tui.common.errors import PitError
from pit_tui.schemas.events import EventStream, Progress

_POLL_SECONDS = 0.25


def download_snapshot(
    model: str, revision: str | None, patterns: Sequence[str], show_progress: bool
) -> EventStream[Path]:
    """Download the files of `model` that match `patterns`, and return their directory. Closing the stream stops it."""
    download = _Download(model, revision, list(patterns))
    result: Future[Path] = Future()

    def run_download() -> None:
        try:
            result.set_result(download.run())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run_download, daemon=True).start()  # a daemon, so that exit doesn't wait for the network
    try:
        while True:
            is_finished = wait([result], timeout=_POLL_SECONDS).done
            if show_progress and download.total_bytes:
                done, total = download.done_bytes // 10**6, download.total_bytes // 10**6
                yield Progress(task=f"Downloading {model} (MB)", done=min(done, total), total=total)
            if is_finished:
                return result.result()
    except (errors.HFValidationError, errors.LocalEntryNotFoundError, errors.DryRunError, httpx2.HTTPError) as error:
        raise _to_hub_error(model, error) from None
    finally:
        download.is_cancelled = True


class _Download:
    def __init__(self, model: str, revision: str | None, patterns: list[str]) -> None:
        self._model, self._revision, self._patterns = model, revision, patterns
        self.done_bytes = self.total_bytes = 0
        self.is_cancelled = False

    def run(self) -> Path:
        disable_progress_bars()
        files = snapshot_download(self._model, revision=self._revision, allow_patterns=self._patterns, dry_run=True)
        missing_files = [file for file in files if file.will_download]
        self.total_bytes = sum(file.file_size or 0 for file in missing_files)
        blobs = {
            file.filename: self._download_blob(hf_hub_url(self._model, file.filename, revision=file.commit_hash))
            for file in missing_files
        }
        directory = Path(snapshot_download(self._model, revision=self._revision, allow_patterns=self._patterns))
        for filename, blob_path in blobs.items():
            if not (directory / filename).is_symlink():  # without symbolic links the snapshot has a copy
                blob_path.unlink(missing_ok=True)
        return directory

    def _download_blob(self, url: str) -> Path:
        metadata = get_hf_file_metadata(url)
        if not re.fullmatch(r"[\w-]+", etag := metadata.etag or ""):
            raise PitError(f"Hugging Face sent no usable ETag for {url}.", "Check HF_ENDPOINT and any proxy.")
        cache, repository = Path(constants.HF_HUB_CACHE), repo_folder_name(repo_id=self._model, repo_type="model")
        blob_path = cache / repository / "blobs" / etag
        partial_path = blob_path.with_suffix(".part")
        blob_path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / ".locks" / repository / f"{etag}.lock"):  # the lock that huggingface_hub takes
            for orphan in blob_path.parent.glob(f"{etag}.*incomplete"):
                orphan.unlink()
            if blob_path.exists():
                return blob_path
            if partial_path.exists() and partial_path.stat().st_size > (metadata.size or 0):
                partial_path.unlink()
            with partial_path.open("ab") as file:
                self.done_bytes += file.tell()
                progress = silent_tqdm()
                progress.update = self._count_bytes  # type: ignore[method-assign, assignment]
                http_get(
                    url,
                    file,
                    resume_size=file.tell(),
                    headers=build_hf_headers(),
                    expected_size=metadata.size,
                    _tqdm_bar=progress,
                )
            _verify_checksum(partial_path, etag, url)
            partial_path.replace(blob_path)
        return blob_path

    def _count_bytes(self, byte_count: int) -> None:
        if self.is_cancelled:
            raise CancelledError
        self.done_bytes += byte_count


def _verify_checksum(path: Path, etag: str, url: str) -> None:
    """Delete `path` and raise `PitError` unless it matches `etag`, which is the SHA-256 of a large file."""
    if not re.fullmatch("[0-9a-f]{64}", etag):
        return
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if checksum != etag:
        path.unlink()
        raise PitError(f"The download of {url} was corrupted, and has been deleted.", "Run the same command again.")


def _to_hub_error(model: str, error: BaseException) -> PitError:
    while not hasattr(error, "response") and error.__cause__:
        error = error.__cause__
    status_code = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return PitError(
            f"The model {model} is gated.", "Accept its licence on huggingface.co, then run `hf auth login`."
        )
    # The hub answers 401 for a missing repository too; huggingface_hub tells that from a rejected token.
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError) or status_code == 404:
        return PitError(
            f"No model '{model}' was found, on this disk or on Hugging Face.",
            "Give a name such as HuggingFaceTB/SmolLM2-360M-Instruct, or a directory that exists. "
            "For a private model, run `hf auth login` first.",
        )
    match status_code:
        case 401:
            return PitError(
                f"Hugging Face rejected your access token for {model} (HTTP 401).",
                "Run `hf auth login`, or unset HF_TOKEN: a public model needs no token.",
            )
        case 403:
            return PitError(
                f"Access to {model} was denied (HTTP 403).",
                "Check that your token may read it, and that no proxy or firewall blocks it.",
            )
        case 429:
            return PitError(
                f"Hugging Face is limiting your requests, so {model} was not downloaded (HTTP 429).",
                "Wait five minutes and run the same command again. `hf auth login` raises the limit.",
            )
        case int():
            return PitError(f"Hugging Face failed to serve {model} (HTTP {status_code}).", "Try again later.")
    return PitError(
        f"The model {model} is not on this computer, and Hugging Face can't be reached to download it.",
        "Check the network connection and run the same command again, or give a local directory with --model.",
    )
