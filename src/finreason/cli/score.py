"""`finreason score`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from finreason.cli.errors import reported
from finreason.errors import InputError, list_some
from finreason.files import write_lines
from finreason.report.submissions import score_submission


def score(
    predictions: Annotated[Path, typer.Argument(help="A submission: a JSON list of objects with id and predicted.")],
    gold: Annotated[Path, typer.Argument(help="A labelled FinQA or ConvFinQA file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    per_item: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each verdict as JSON Lines.")] = None,
) -> None:
    """Score a FinQA or ConvFinQA submission by execution and program accuracy."""
    with reported():
        scored = score_submission(predictions, gold)
        if per_item is not None:
            if per_item.exists() and any(map(per_item.samefile, (predictions, gold))):
                raise InputError(f"{per_item}: --per-item would overwrite an input")
            write_lines(per_item, ({"id": name, **verdict._asdict()} for name, verdict in scored.verdicts.items()))
    if scored.malformed:
        note = f'"predicted" is not a list of strings ending in "EOF" for {list_some(scored.malformed)}'
        typer.echo(f"Warning: {predictions}: {note}", err=True)
    summary = scored.summary()
    if as_json:
        typer.echo(json.dumps(summary))
    else:
        typer.echo(f"Questions           {summary['n']} ({summary['missing']} missing, counted as wrong)")
        typer.echo(f"Execution accuracy  {summary['execution_accuracy']:.2%}")
        typer.echo(f"Program accuracy    {summary['program_accuracy']:.2%}")
