"""The error type that is shown to users."""

import os
import re
import traceback


class PitError(Exception):
    """A failure that the user can act on: its `cause`, and a `remedy`."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


def is_out_of_memory(error: Exception) -> bool:
    match = re.search("out of memory|allocate memory|bad_alloc|CUBLAS_STATUS_ALLOC_FAILED", str(error))
    return isinstance(error, MemoryError) or bool(match)


def to_user_error(error: Exception) -> PitError:
    """Convert any exception to a `PitError`. `PIT_DEBUG=1` prints its traceback too."""
    if os.environ.get("PIT_DEBUG"):
        traceback.print_exception(error)
    if isinstance(error, PitError):
        return error
    if is_out_of_memory(error):
        return PitError("Memory ran out.", "Close other programs, or choose a smaller model or `--weights nf4`.")
    if "No space left" in str(error):
        return PitError("The disk is full.", "Free some space and run the same command again.")
    if isinstance(error, OSError) and error.filename:
        return PitError(f"Can't use {error.filename}: {error.strerror}.", "Check the path and its permissions.")
    return PitError(
        f"Something unexpected failed ({type(error).__name__}: {error}).",
        "Finished work is kept. Run again with PIT_DEBUG=1 for the details.",
    )
