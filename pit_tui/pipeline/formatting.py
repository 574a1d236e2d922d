"""Event descriptions that the CLI and the app share."""

from pit_tui.common.formatting import format_bytes, format_duration
from pit_tui.schemas.events import CostEstimated


def format_estimate(estimate: CostEstimated) -> str:
    if not (estimate.seconds or estimate.memory):
        return f"The size of {estimate.model} is not known until it is downloaded."
    if not estimate.seconds:
        return "Estimate: every excerpt is learned, so only changed questions take time."
    download = format_bytes(estimate.download) if estimate.download else "no"
    resources = f"{format_bytes(estimate.memory)} of memory, {format_bytes(estimate.disk)} of disk"
    return f"Estimate: {format_duration(estimate.seconds)}, {resources}, {download} download."
