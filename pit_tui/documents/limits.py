"""Size limits for one file. They are far above what people keep, and bound the time and memory of a read."""

from pit_tui.documents.blocks import UnreadableError

MAX_FILE_MB = 200
MAX_UNPACKED_MB = 500
MAX_TEXT_MB = 20
MAX_PAGES = 5_000
MAX_OCR_PAGES = 300
MAX_IMAGE_MEGAPIXELS = 85
MAX_ROWS = 100_000
MAX_CELLS = 5_000_000
MAX_VALUES = 1_000_000
MAX_DEPTH = 100
MAX_CHARACTERS = 20_000_000

REMEDY = "Split it, or add only the part you need."


def check_limit(amount: float, limit: int, unit: str) -> None:
    """Raise UnreadableError if `amount` exceeds `limit`."""
    if amount > limit:
        raise UnreadableError(f"it is over the limit of {limit:,} {unit}", REMEDY)
