"""The arguments and options that several commands share.

Command modules import everything else lazily, so that `pit --help` loads only Typer.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from pit_tui.schemas.export_options import QUANTS

PathsArgument = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files and directories.")]
OptionalPathsArgument = Annotated[
    list[Path] | None, typer.Argument(metavar="[PATH...]", help="Files and directories to add.")
]
WorkspaceOption = Annotated[
    Path | None, typer.Option("--workspace", envvar="PIT_WORKSPACE", metavar="DIR", help="Where work is kept.")
]
LibraryOption = Annotated[
    str | None, typer.Option("--library", metavar="NAME", help="A named workspace in your data directory.")
]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda", "mps"] | None,
    typer.Option("--device", envvar="PIT_DEVICE", help="Where the model runs."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ModelOption = Annotated[
    str | None, typer.Option("--model", metavar="M", help="A Hugging Face name or a local directory.")
]
RecipeOption = Annotated[
    str | None, typer.Option("--recipe", metavar="R", help="default, quick, paper/NAME or a file.")
]
TrainingSplitOption = Annotated[
    str | None,
    typer.Option("--training-split", metavar="PATH", help="For the paper's recipes: other documents, or a data set."),
]
WeightsOption = Annotated[
    Literal["auto", "nf4", "full"] | None,
    typer.Option("--weights", help="Train on NF4 (QLoRA) or unquantised weights."),
]
WriterOption = Annotated[
    str | None,
    typer.Option(
        "--writer", metavar="W", help="Who writes questions: a model, a GGUF file, a server's address, or auto."
    ),
]
OutputOption = Annotated[Path | None, typer.Option("--out", metavar="FILE.gguf", help="Also copy the model here.")]
QuantOption = Annotated[
    Literal[QUANTS],  # type: ignore[valid-type]
    typer.Option("--quant", case_sensitive=False, help="auto is the smallest that keeps the scores."),
]
OllamaOption = Annotated[
    str | None, typer.Option("--ollama", metavar="NAME", help="Also register the model with Ollama.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that pit didn't write.")]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option("--include", metavar="GLOB", help="In directories, also read these configuration files or scripts."),
]
OmitSecretsOption = Annotated[
    bool | None, typer.Option("--omit-secrets/--no-omit-secrets", help="Leave out lines that look like passwords.")
]
