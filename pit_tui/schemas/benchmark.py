"""One row of `pit bench`."""

from typing import Literal

from pit_tui.schemas.report import Scores


class BenchmarkResult(Scores):
    recipe: str
    """The recipe's name, or "untrained" or "open-book" for the two baselines."""
    protocol: Literal["paper", "own"] = "paper"
    """It is "paper" if training uses only the text of the test documents, and no question or answer about them."""
    questions: int
    intervals: dict[str, tuple[float, float]]
    """The 95% confidence interval of each score."""
    perplexity: float | None = None
    """On the test documents."""
    retention: float | None = None
    """The percentage of general-knowledge questions answered correctly."""
    tokens: int = 0
    seconds: float = 0
    """Training time, without question generation and evaluation."""
