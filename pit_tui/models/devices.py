"""Probes that run real operations, since `is_available()` is also true for a GPU that torch has no kernels for."""

import shutil
import warnings
from functools import cache

import torch


@cache
def diagnose_device(device: str) -> str | None:
    """Return why `device` ("cpu", "cuda" or "mps") can't train, or None if it can."""
    if device == "cpu":
        return None
    if device == "mps" and not torch.backends.mps.is_available():
        return "torch finds no Apple GPU"
    with warnings.catch_warnings(record=True) as caught:  # torch reports an old driver only as a warning
        warnings.simplefilter("always")
        if device == "cuda" and not torch.cuda.is_available():
            if not torch.backends.cuda.is_built():
                return f"torch {torch.__version__} was built without CUDA"
            return _get_first_line(caught[0].message) if caught else "torch finds no NVIDIA GPU or driver"
        try:
            _run_probe(device)
        except Exception as error:
            if "no kernel image" in str(error):
                major, minor = torch.cuda.get_device_capability()
                name = torch.cuda.get_device_name()
                return f"torch {torch.__version__} has no kernels for the {name} (compute capability {major}.{minor})"
            return f"a test computation failed: {_get_first_line(error)}"
    return None


def has_nvidia_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def select_dtype_name(device: str) -> str:
    """Return "bfloat16" where the device has instructions for it. Emulated, it is ten times slower than float32."""
    if device == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device == "cpu":
        has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
        is_native = has_avx512 and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    else:
        is_native = True
    return "bfloat16" if is_native else "float32"


@torch.enable_grad()
def _run_probe(device: str) -> None:
    weight = torch.ones(64, 64, device=device, dtype=getattr(torch, select_dtype_name(device)), requires_grad=True)
    [gradient] = torch.autograd.grad((weight @ weight).softmax(-1)[0, 0], weight)
    if not gradient.isfinite().all():
        raise ArithmeticError("the gradient is not finite")


def _get_first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
