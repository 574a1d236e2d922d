"""Control over when freed memory goes back to the operating system or the GPU driver."""

import ctypes
import gc
import platform

import torch

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def prepare_allocator() -> None:
    """Free an earlier model, and keep glibc from unmapping large blocks that each step would fault in again."""
    gc.collect()
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**30)
    release_memory()


def release_memory() -> None:
    """Return cached blocks. Tensors of varying shapes fragment both the heap and the CUDA allocator."""
    torch.cuda.empty_cache()
    if _GLIBC:
        _GLIBC.malloc_trim(0)
