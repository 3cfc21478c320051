"""`finreason predict`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from finreason.api import Model
from finreason.cli.ask import ModelFolder
from finreason.cli.errors import reported
from finreason.errors import InputError
from finreason.files import write_json_list


def predict(
    data: Annotated[Path, typer.Argument(help="A FinQA or ConvFinQA file, labelled or not.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the submission goes.")],
    model: ModelFolder = None,
) -> None:
    """Write a submission for a FinQA or ConvFinQA file, each turn on the model's own history."""
    with reported():
        _check_writable(out, data)
        predictions = Model(model).predict(data, progress=True)
        write_json_list(out, predictions)
    typer.echo(f"Wrote {len(predictions)} predictions to {out}", err=True)


def _check_writable(out: Path, data: Path) -> None:
    """Before the work, not after it."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder")
    if out.is_file() and (out.samefile(data) or b'"table"' in out.read_bytes()):
        raise InputError(f"{out}: --out would overwrite a data file")
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not os.access(existing, os.W_OK) or (existing != out and not existing.is_dir()):
        raise InputError(f"{out}: cannot be written")
