"""Diagnostics of the libraries, the device and the disk, each with a remedy where something is missing."""

import shutil
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from pit_tui.common.errors import PitError
from pit_tui.common.formatting import format_bytes
from pit_tui.documents.ocr import find_tesseract, get_install_command
from pit_tui.schemas.events import DiagnosticReported, EventStream
from pit_tui.schemas.requests import DoctorRequest
from pit_tui.workspace.workspace import Workspace
lazy from pit_tui.models.catalog import find_catalog_entry
lazy from pit_tui.models.devices import diagnose_device, has_nvidia_driver
lazy from pit_tui.models.hardware import Hardware, detect_hardware
lazy from pit_tui.models.hub import find_cached_model
lazy from pit_tui.models.llama import supports_gpu_offload
lazy from pit_tui.models.precision import WeightFormat, choose_weight_format
lazy from pit_tui.models.selection import choose_base_model, count_parameters
lazy from pit_tui.pipeline.drafts import choose_writer
lazy from pit_tui.pipeline.recipes import load_recipe

_MODULES_BY_DISTRIBUTION = {name: name for name in ("torch", "transformers", "peft", "bitsandbytes")} | {
    "llama-cpp-python": "llama_cpp"
}
_MIN_FREE_DISK_BYTES = 5 * 10**9
_LLAMA_CUDA_BUILD = "CMAKE_ARGS=-DGGML_CUDA=on pip install --force-reinstall --no-cache-dir --no-deps llama-cpp-python"


def run_diagnostics(workspace: Workspace, request: DoctorRequest) -> EventStream[None]:
    broken_distributions = set()
    for distribution, module_name in _MODULES_BY_DISTRIBUTION.items():
        try:
            import_module(module_name)
            yield DiagnosticReported(subject=distribution, finding=version(distribution))
        except Exception as error:
            broken_distributions.add(distribution)
            remedy = f"Run `pip install --force-reinstall {distribution}`."
            yield DiagnosticReported(subject=distribution, finding=f"doesn't load: {error}", remedy=remedy)
            if distribution == "torch":
                return

    hardware, settings = detect_hardware(), workspace.settings
    yield _diagnose_hardware(hardware)
    if hardware.device == "cuda" and "llama-cpp-python" not in broken_distributions and not supports_gpu_offload():
        yield DiagnosticReported(
            subject="Chats on",
            finding="the CPU: llama.cpp was built without CUDA, so chat and the export's check are slow",
            remedy=f"With the CUDA toolkit installed, run `{_LLAMA_CUDA_BUILD}`.",
        )
    model = choose_base_model(settings.model)
    yield DiagnosticReported(subject="Model", finding=_describe_model(model))
    if parameter_count := count_parameters(model):
        yield _diagnose_memory(model, choose_weight_format(settings.weights, parameter_count, hardware), hardware)
    try:
        writer = choose_writer(settings, load_recipe(settings.recipe), [])
        yield DiagnosticReported(subject="Question writer", finding=_describe_model(writer))
    except PitError as error:
        yield DiagnosticReported(subject="Recipe", finding=error.cause, remedy=error.remedy)
    no_tesseract = f"not installed; only scans and photos need it: `{get_install_command()}`"
    yield DiagnosticReported(subject="Tesseract", finding=find_tesseract() or no_tesseract)
    no_ollama = "not installed; only --ollama needs it"
    yield DiagnosticReported(subject="Ollama", finding=shutil.which("ollama") or no_ollama)
    yield _diagnose_disk(workspace.directory)


def _diagnose_hardware(hardware: Hardware) -> DiagnosticReported:
    remedy = ""
    if hardware.device != "cuda" and has_nvidia_driver() and (reason := diagnose_device("cuda")):
        remedy = (
            f"The NVIDIA GPU is not used: {reason}. "
            "Install a CUDA build of torch that supports this card and driver: see pytorch.org/get-started."
        )
    finding = f"{hardware.name}, {format_bytes(hardware.total_bytes)}, {hardware.dtype_name}"
    return DiagnosticReported(subject="Trains on", finding=finding, remedy=remedy)


def _diagnose_memory(model: str, weight_format: WeightFormat, hardware: Hardware) -> DiagnosticReported:
    finding, remedy = {"full": "unquantised", "int8": "int8", "nf4": "NF4 (QLoRA)"}[weight_format], ""
    if entry := find_catalog_entry(model):
        required_bytes = entry.estimate_memory_bytes(weight_format, hardware.dtype_name)
        available_bytes = hardware.available_bytes
        finding += f"; training needs about {format_bytes(required_bytes)}, and {format_bytes(available_bytes)} is free"
        if required_bytes > available_bytes:
            remedy = "Close other programs, or choose a smaller model with --model."
    return DiagnosticReported(subject="Weights", finding=finding, remedy=remedy)


def _describe_model(name: str) -> str:
    is_local = "://" in name or Path(name).exists() or find_cached_model(name)
    return name if is_local else f"{name} (downloads on first use)"


def _diagnose_disk(directory: Path) -> DiagnosticReported:
    free_bytes = shutil.disk_usage(next(path for path in (directory, *directory.parents) if path.exists())).free
    remedy = ""
    if free_bytes < _MIN_FREE_DISK_BYTES:
        remedy = f"Free {format_bytes(_MIN_FREE_DISK_BYTES)}, or choose a directory on another disk with --workspace."
    finding = f"{directory}, {format_bytes(free_bytes)} free"
    return DiagnosticReported(subject="Workspace", finding=finding, remedy=remedy)
