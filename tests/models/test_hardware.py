import subprocess
import sys

import pytest
import torch

from pit_tui.common.errors import PitError
from pit_tui.models import catalog, devices
from pit_tui.models.hardware import Hardware, detect_hardware
from pit_tui.models.precision import choose_weight_format
from pit_tui.models.selection import choose_default_model, count_parameters
from pit_tui.pipeline.doctor import run_diagnostics
from pit_tui.schemas.requests import DoctorRequest
from pit_tui.workspace.workspace import Workspace


@pytest.fixture
def fresh_detection():
    for function in detect_hardware, devices.diagnose_device:
        function.cache_clear()
    yield
    for function in detect_hardware, devices.diagnose_device:
        function.cache_clear()


@pytest.fixture
def unsupported_gpu(monkeypatch, fresh_detection):
    def raise_missing_kernel(_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore lines.")

    monkeypatch.setattr(devices, "_run_probe", raise_missing_kernel)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "GeForce GTX 1060")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (6, 1))
    monkeypatch.setattr("pit_tui.pipeline.doctor.has_nvidia_driver", lambda: True)
    monkeypatch.delenv("PIT_DEVICE", raising=False)


def test_a_gpu_without_kernels_is_skipped_and_doctor_says_why(unsupported_gpu, tmp_path):
    assert detect_hardware().device == "cpu"
    events = {event.subject: event for event in run_diagnostics(Workspace(tmp_path), DoctorRequest(workspace=tmp_path))}
    assert "no kernels for the GeForce GTX 1060 (compute capability 6.1)" in events["Trains on"].remedy
    assert events["Model"].finding.startswith(catalog.CPU_MODEL)
    assert "training needs about" in events["Weights"].finding


@pytest.mark.parametrize(
    ("value", "message"), [("cuda", "no kernels for the GeForce"), ("gpu", "auto, cuda, mps, cpu")]
)
def test_requesting_an_unusable_device_is_an_error(unsupported_gpu, monkeypatch, value, message):
    monkeypatch.setenv("PIT_DEVICE", value)
    with pytest.raises(PitError, match=message):
        detect_hardware()


def test_requesting_the_cpu_never_touches_the_gpu(fresh_detection, monkeypatch):
    monkeypatch.setenv("PIT_DEVICE", "CPU")
    monkeypatch.setattr(torch.cuda, "is_available", pytest.fail)
    assert detect_hardware().device == "cpu"


def test_the_probe_passes_on_a_working_device():
    assert devices._run_probe(detect_hardware().device) is None


@pytest.mark.parametrize(
    ("device", "dtype_name", "available_gb", "expected"),
    [
        ("cuda", "bfloat16", 5.6, catalog.GPU_MODEL),
        ("cuda", "float32", 5.8, catalog.SMALL_GPU_MODEL),
        ("cuda", "float32", 7.8, catalog.GPU_MODEL),
        ("cuda", "bfloat16", 4.6, catalog.MEDIUM_GPU_MODEL),
        ("cuda", "bfloat16", 1.5, catalog.CPU_MODEL),
        ("mps", "bfloat16", 11, catalog.MEDIUM_GPU_MODEL),
        ("mps", "bfloat16", 5, catalog.SMALL_GPU_MODEL),
        ("cpu", "bfloat16", 100, catalog.CPU_MODEL),
    ],
)
def test_the_default_model_is_the_largest_that_fits_the_free_memory(
    monkeypatch, device, dtype_name, available_gb, expected
):
    monkeypatch.setattr(Hardware, "available_bytes", available_gb * 1e9)
    assert choose_default_model(Hardware(device, "test", 24 * 10**9, dtype_name)) == expected


@pytest.mark.parametrize(
    ("setting", "device", "dtype_name", "billions", "trainable", "expected"),
    [
        ("auto", "cuda", "bfloat16", 0.1, True, "nf4"),
        ("full", "cuda", "bfloat16", 4, True, "full"),
        ("nf4", "cpu", "float32", 0.1, True, "nf4"),
        ("full", "cpu", "float32", 0.1, True, "full"),
        ("auto", "cpu", "float32", 0.1, True, "int8"),
        ("auto", "cpu", "bfloat16", 0.1, True, "full"),
        ("auto", "cpu", "float32", 3, True, "nf4"),
        ("auto", "cpu", "bfloat16", 3, False, "int8"),
        ("auto", "mps", "bfloat16", 1.7, False, "full"),
    ],
)
def test_weight_format_with_8_gb(monkeypatch, setting, device, dtype_name, billions, trainable, expected):
    monkeypatch.setattr("pit_tui.models.hardware.supports_onednn", lambda: True)
    hardware = Hardware(device, "test", 8 * 10**9, dtype_name)
    assert choose_weight_format(setting, int(billions * 1e9), hardware, trainable=trainable) == expected


def test_parameters_are_counted_without_a_download(models):
    assert count_parameters("Qwen/Qwen3-8B") == pytest.approx(8.19e9, rel=0.001)
    assert count_parameters("someone/model-2.5b-it") == 2.5e9
    assert count_parameters("someone/model") is None
    assert count_parameters(str(models["smollm"])) == 344_704


def test_the_catalog_imports_no_model_library():
    code = "import sys, pit_tui.models.catalog; sys.exit('torch' in sys.modules or 'huggingface_hub' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
