import errno

import pytest

from pit_tui.common.errors import to_user_error


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "Memory ran out."),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "Memory ran out."),
        (RuntimeError("unable to mmap 9 bytes from file <a>: Cannot allocate memory (12)"), "Memory ran out."),
        (OSError(errno.ENOSPC, "No space left on device", "a"), "The disk is full."),
        (OSError(errno.EACCES, "Permission denied", "a"), "Can't use a: Permission denied."),
    ],
)
def test_a_system_error_is_converted_to_a_user_error(error, cause):
    assert to_user_error(error).cause == cause
