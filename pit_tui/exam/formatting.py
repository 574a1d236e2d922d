"""The wording of exam reports and reply checks, shared by the CLI, the app and the model card."""

from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text

from pit_tui.common.formatting import format_bytes, format_count, to_literal_text
from pit_tui.common.intervals import compute_wilson_interval
from pit_tui.schemas.attribution import Attribution, Difference, Source
from pit_tui.schemas.report import Answer, ExportResult, ProbeResults, Report, Scores

type Row = tuple[str, str, str]

_MAX_DIFFERENCES = 4
_HIGHLIGHT_STYLE = "bold underline"


def format_headline(report: Report) -> str:
    before_count = sum(answer.right_before for answer in report.answers)
    after_count = sum(answer.right_after for answer in report.answers)
    headline = (
        f"It now answers {after_count} of {len(report.answers)} questions closed-book; "
        f"before, it answered {before_count}."
    )
    if manual_count := sum(answer.overruled for answer in report.answers):
        headline += f" That includes {format_count(manual_count, 'mark')} changed by hand."
    return headline


def format_score_rows(report: Report) -> list[Row]:
    """Return each measure's name, its value for the base model, and its value for the fine-tuned model."""
    before = _format_scores([answer.right_before for answer in report.answers], report.before, report.probes_before)
    after = _format_scores([answer.right_after for answer in report.answers], report.after, report.probes_after)
    first_row, *other_rows = [(name, before[name], after[name]) for name in before]
    finetuned_only = {"Unsupported replies": report.unsupported, "Excerpts it can quote": report.coverage}
    rows = [(name, "", f"{percent:.0f}%") for name, percent in finetuned_only.items() if percent is not None]
    return [first_row, *rows, *other_rows]


def format_document_rows(report: Report) -> list[Row]:
    """Return each document with its correct answers before and after, the lowest score first."""
    groups: dict[str, list[Answer]] = defaultdict(list)
    for answer in report.answers:
        groups[answer.document or answer.source.rpartition(", ")[0] or answer.source].append(answer)
    counts = [
        (name, sum(answer.right_before for answer in group), sum(answer.right_after for answer in group), len(group))
        for name, group in groups.items()
    ]
    counts.sort(key=lambda row: row[2] / row[3])
    return [(name, f"{before} of {total}", f"{after} of {total}") for name, before, after, total in counts]


def format_export_scores(export: ExportResult) -> str:
    text = f"{export.scores.recall:.0f}% of {export.questions} right"
    if export.adapter_recall is not None:
        text += f" (adapter: {export.adapter_recall:.0f}%)"
    if export.probes:
        text += f", general {export.probes.general}/{export.probes.general_of}"
    return text


def format_export_summary(export: ExportResult) -> str:
    return f"{export.quant}, {format_bytes(export.size)}; in llama.cpp {format_export_scores(export)}"


def format_attribution(attribution: Attribution, *, show_text: bool = True) -> Text:
    """Return the check of a reply, which is empty for an ordinary request. `show_text` adds the sources' text."""
    lines: list[Text] = []

    def add_sources(heading: str, sources: Sequence[Source], style: str) -> None:
        for index, source in enumerate(sources):
            lines.append(to_literal_text(f"{'  Also' if index else heading} {format_origin(source)}", style))
            if show_text:
                lines.extend(Text("    ") + line for line in format_source_text(source).split())

    match attribution.verdict:
        case "quoted":
            add_sources("✓ Quoted from", attribution.sources, "green")
            if attribution.is_unrelated:
                lines.append(Text("! It shares no word with your question, so it may not be the answer.", "yellow"))
        case "altered":
            add_sources("≠ Differs from", attribution.sources, "yellow")
            lines[1:1] = _format_differences(attribution.differences)
        case "unsupported" if attribution.sources and attribution.is_open_book:
            add_sources("~ In the model's own words. Compare with", attribution.sources, "yellow")
        case "unsupported" if attribution.sources:
            add_sources("✗ Not a quotation of your documents. Best match:", attribution.sources, "red")
        case "unsupported":
            lines.append(Text("✗ Not from your documents. No excerpt matches the question well.", "red"))
        case "declined" if attribution.sources:
            add_sources("? The model has no answer. Best match:", attribution.sources, "yellow")
        case "declined":
            lines.append(Text("? No excerpt matches the question well either.", "dim"))
    if attribution.has_draft:
        lines.append(Text("! The draft after the quotation is in the model's own words, and is not checked.", "yellow"))
    add_sources("→ Also matches your question:", attribution.related, "cyan")
    return Text("\n").join(lines)


def format_source(source: Source) -> Text:
    """Return the origin of `source` on one line, and then its text."""
    return Text("\n").join([to_literal_text(format_origin(source), "cyan"), format_source_text(source)])


def format_origin(source: Source) -> str:
    origin = ", ".join(filter(None, (source.file, source.location)))
    if source.label.casefold() not in source.file.casefold():
        origin += f" ({source.label})"
    return f"{origin}; the file has changed or moved since" if source.is_outdated else origin


def format_source_text(source: Source) -> Text:
    text = to_literal_text(source.text)
    for start, end in source.highlights:
        text.stylize(_HIGHLIGHT_STYLE, start, end)
    return text


def build_attribution_json(attribution: Attribution) -> dict[str, object]:
    """Return the check of a reply as `pit ask --json` and `pit serve` report it."""
    return {
        "support": attribution.support,
        "has_draft": attribution.has_draft,
        "sources": [build_source_json(source) for source in attribution.sources],
        "differences": [difference.model_dump() for difference in attribution.differences],
        "related": [build_source_json(source) for source in attribution.related],
    }


def build_source_json(source: Source) -> dict[str, object]:
    return source.model_dump(include={"file", "location", "label", "text", "is_outdated"})


def _format_differences(differences: Sequence[Difference]) -> list[Text]:
    lines = []
    for difference in differences[:_MAX_DIFFERENCES]:
        reply, source = (" ".join(text.split()) for text in (difference.reply, difference.source))
        if reply and source:
            lines.append(f'The reply says "{reply}"; the source says "{source}".')
        else:
            lines.append(f'The reply adds "{reply}".' if reply else f'The reply leaves out "{source}".')
    if len(differences) > _MAX_DIFFERENCES:
        lines.append(f"And {format_count(len(differences) - _MAX_DIFFERENCES, 'other difference')}.")
    return [to_literal_text(f"  {line}", "bold yellow") for line in lines]


def _format_scores(marks: Sequence[bool], scores: Scores, probes: ProbeResults) -> dict[str, str]:
    low, high = compute_wilson_interval(sum(marks), len(marks))
    cells = {
        "Right (95% interval)": f"{100 * sum(marks) / max(1, len(marks)):.0f}% ({low:.0f}-{high:.0f})",
        "General knowledge": f"{probes.general} of {probes.general_of}",
        "Everyday requests": f"{probes.chat} of {probes.chat_of}",
    }
    if probes.honest_of:
        cells["Unanswerable declined"] = f"{probes.honest} of {probes.honest_of}"
    return cells | {"Exact match": f"{scores.exact:.0f}%", "ROUGE-L": f"{scores.rouge_l:.0f}%"}
