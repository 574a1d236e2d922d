"""The results of an exam. The field names are stored in reports and printed by `--json`."""

from pit_tui.common.records import Record
from pit_tui.schemas.attribution import Support


class Scores(Record):
    """Percentages."""

    exact: float
    recall: float
    """In an exam, the replies that are correct. In `pit bench`, the paper's answer recall."""
    rouge_l: float


class ProbeResults(Record):
    """Counts of passed probes, each with its total in the field that ends in `_of`."""

    general: int
    """General-knowledge questions answered correctly."""
    general_of: int
    chat: int
    """Everyday requests met."""
    chat_of: int
    honest: int = 0
    """Unanswerable questions declined."""
    honest_of: int = 0


class Answer(Record):
    """One exam question with the replies of the base model (`before`) and of the fine-tuned model (`after`)."""

    question: str
    expected: str
    source: str
    before: str
    after: str
    right_before: bool
    right_after: bool
    document: str = ""
    declined: bool = False
    overruled: bool = False
    """Whether the user changed `right_after`. The report's scores stay automatic, so that exports compare with them."""
    support: Support | None = None
    """The check of `after` against the documents."""

    def toggle_correct(self) -> Answer:
        return self.replace(right_after=not self.right_after, overruled=not self.overruled)


class Unanswerable(Record):
    """A question that the documents don't answer, with the fine-tuned model's reply."""

    question: str
    reply: str
    declined: bool
    support: Support | None = None


class Report(Record):
    run: int
    questions: int
    before: Scores
    after: Scores
    probes_before: ProbeResults
    probes_after: ProbeResults
    answers: tuple[Answer, ...]
    unanswerable: tuple[Unanswerable, ...] = ()
    unsupported: float | None = None
    """The percentage of `answers` and `unanswerable` whose reply is not correct, not a refusal and not a quotation."""
    coverage: float | None = None
    """The percentage of excerpts that the fine-tuned model reproduces exactly, as measured by training."""


class ExportResult(Record):
    """A GGUF file of a run, and how it scored on the run's exam in llama.cpp."""

    quant: str
    size: int
    """In bytes."""
    questions: int
    scores: Scores
    probes: ProbeResults | None = None
    adapter_recall: float | None = None
    """The adapter's score on the same questions."""
    chosen: bool = False
    """Whether it is the smallest quantisation that keeps the adapter's scores."""
    sha256: str = ""
    """The hash of the file."""
    validation_recall: float | None = None
    """The score on the validation split, by which `--quant auto` chooses."""
