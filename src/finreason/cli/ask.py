"""`finreason ask`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from finreason.answering.answers import Answer
from finreason.api import Model, check_question
from finreason.cli.display import display
from finreason.cli.errors import printable, reported
from finreason.documents.amounts import Mark
from finreason.errors import InputError

ModelFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A model that the pipeline trained, in place of the shipped one.")
]


def ask(
    report: Annotated[Path, typer.Argument(help="CSV, TSV, XLSX, Markdown, text, or one FinQA record as JSON.")],
    questions: Annotated[
        list[str] | None, typer.Argument(help="A question and its follow-ups. Without any, they are read line by line.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answers as a JSON list.")] = False,
    model: ModelFolder = None,
    decimal: Annotated[Mark | None, typer.Option(help="The decimal mark, where the numbers do not show it.")] = None,
) -> None:
    """Answer questions about a report, with the calculation and the source of each number."""
    with reported():
        for question in questions or []:
            check_question(question)
        dialogue = Model(model).open(report, decimal=decimal)
        answers = []
        for question in questions or _typed_questions():
            answers.append(dialogue.ask(question))
            if not as_json:
                echoed = [question] if questions or not sys.stdin.isatty() else []
                typer.echo(printable("\n".join([*echoed, display(answers[-1])])))
    if as_json:
        typer.echo(json.dumps([_as_json(answer) for answer in answers], indent=1))


def _typed_questions() -> Iterator[str]:
    """A slip of the hand does not end the conversation."""
    if interactive := sys.stdin.isatty():
        typer.echo("Ask a question and its follow-ups. Type quit, or press Ctrl-D, to leave.", err=True)
    while True:
        if interactive:
            typer.echo("> ", nl=False, err=True)
        line = sys.stdin.readline()
        if not line or line.strip().lower() in ("quit", "exit"):
            return
        try:
            if line.strip():
                check_question(line.strip())
                yield line.strip()
        except InputError as error:
            if not interactive:
                raise
            typer.echo(f"Error: {error}", err=True)


def _as_json(answer: Answer) -> dict[str, Any]:
    sources = [source.model_dump(exclude_none=True) for source in answer.sources]
    return answer.model_dump(exclude=None if answer.note else {"note"}) | {"sources": sources}
