"""The model card that goes with every export. It names no document and no local path."""

from pathlib import Path

lazy import yaml
lazy from huggingface_hub import metadata_load

from pit_tui.common.formatting import format_count
from pit_tui.exam.assessment import find_failures, find_warnings
from pit_tui.exam.formatting import format_export_summary, format_score_rows
from pit_tui.models.hub import find_cached_model
from pit_tui.schemas.report import ExportResult, Report
from pit_tui.schemas.run import RunConfig


def get_base_model_name(config: RunConfig) -> str:
    return Path(config.model).name if Path(config.model).is_absolute() else config.model


def build_model_card(config: RunConfig, report: Report | None, export: ExportResult | None, note: str = "") -> str:
    document_count = format_count(len(config.documents | config.training_split), "document")
    recipe_name = Path(config.recipe_name).stem
    lines = [f"# Fine-tuned by pit: {Path(config.model).name}", ""]
    if report and (warnings := find_warnings(report)):
        heading = "This model failed its exam." if find_failures(report) else "Warning."
        lines += [f"**{heading}** {' '.join(warnings)}", ""]
    lines += [
        f"**This model holds the contents of {document_count}.** Share it as you would share them.",
        "",
        f"- Base model: {get_base_model_name(config)}",
        f"- Licence: {_read_licence(config)}. The base model's terms apply to this one.",
        f"- Recipe: {recipe_name}, LoRA rank {config.recipe.adapter.rank}, on {config.precision} weights",
        "- Use temperature 0, since sampling garbles names and numbers.",
    ]
    if export:
        lines.append(f"- This file: {format_export_summary(export)}")
    if note:
        lines.append(f"- {note}")
    if report:
        lines += ["", "| Closed-book exam of the adapter | Base model | Fine-tuned model |", "|---|---|---|"]
        lines += [f"| {' | '.join(row)} |" for row in format_score_rows(report)]
        if manual_count := sum(answer.overruled for answer in report.answers):
            lines += [
                "",
                f"The first row includes {format_count(manual_count, 'mark')} changed by hand. "
                f"The automatic score is {report.after.recall:.0f}%.",
            ]
    return "\n".join(lines) + "\n"


def _read_licence(config: RunConfig) -> str:
    model_directory = find_cached_model(config.model, weights=False, revision=config.revision)
    try:
        metadata = (metadata_load(model_directory / "README.md") if model_directory else None) or {}
    except OSError, ValueError, yaml.YAMLError:
        metadata = {}
    return str(metadata.get("license_name") or metadata.get("license") or "see the base model's own page")
