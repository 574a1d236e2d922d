"""Process-wide settings for a process that runs models. Importing this module changes nothing."""

import logging
import os
import sys

MEMORY_SETTINGS = {
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
    "LRU_CACHE_CAPACITY": "256",
}
"""Environment variables that must be set before the process starts.

The small chunks in glibc's tcache and fastbins keep freed tensors from coalescing. oneDNN, and torch's layer over it,
each cache kernels for 1,024 matmul shapes by default, at about half a megabyte a shape.
"""


def configure_model_libraries() -> None:
    """Disable telemetry and remote kernels. Call it before transformers or bitsandbytes is imported.

    Both libraries request compiled kernels from the hub by default. bitsandbytes has no option against that, so the
    `kernels` package is made unimportable.
    """
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", USE_HUB_KERNELS="NO")
    sys.modules.setdefault("kernels", None)  # type: ignore[arg-type]
    logging.getLogger("bitsandbytes.backends.cpu.ops").setLevel(logging.ERROR)
