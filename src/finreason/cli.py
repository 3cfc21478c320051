"""The `finreason` command. It imports no model library until it needs one."""

import atexit
import gc
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from finreason.documents.amounts import Mark
from finreason.errors import InputError, list_some
from finreason.evaluation.submissions import score_submission
from finreason.files import write_json_list, write_lines
from finreason.pipeline.process import tune_process
lazy from finreason.answering.answers import Answer
lazy from finreason.answering.dialogue import check_question
lazy from finreason.answering.display import display
lazy from finreason.api import Model

RECORD_KEYS = ("table", "qa", "annotation")

ModelFolder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A model that the pipeline trained, in place of the rules and the shipped one."),
]

Split = Annotated[str | None, typer.Option(metavar="NAME", help="The split to read, of a file that holds several.")]

PACKAGE = Path(__file__).parent
# MANIFEST.in lists the pipeline's files. A built package carries them in `template/`, and a checkout at its root.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
LEFT_OUT = {"__pycache__", "template", "shipped", "answering", "documents", "cli.py", "api.py"}


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {printable(str(error))}", err=True)
        raise typer.Exit(1) from error


def printable(text: str) -> str:
    """A report's text must not steer the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else " " for character in text)


def check_writable(option: str, out: Path, inputs: list[Path], keys: tuple[str, ...] = RECORD_KEYS) -> None:
    """A file that holds one of the JSON `keys` is data, and stays."""
    if out.is_dir():
        raise InputError(f"{out}: is a folder")
    if out.is_file():
        # Without its zero bytes, UTF-16 spells a key as UTF-8 does.
        content = out.read_bytes().replace(b"\0", b"")
        if any(path.exists() and out.samefile(path) for path in inputs) or any(
            f'"{key}"'.encode() in content for key in keys
        ):
            raise InputError(f"{out}: {option} would overwrite a data file")
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not os.access(existing, os.W_OK) or (existing != out and not existing.is_dir()):
        raise InputError(f"{out}: cannot be written")


def ask(
    report: Annotated[
        Path, typer.Argument(help="PDF, HTML, a workbook, CSV, Markdown, text, or XBRL company facts as JSON.")
    ],
    questions: Annotated[
        list[str] | None, typer.Argument(help="A question and its follow-ups. Without any, they are read line by line.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the answers as a JSON list.")] = False,
    model: ModelFolder = None,
    decimal: Annotated[Mark | None, typer.Option(help="The decimal mark, where the numbers do not show it.")] = None,
    glossary: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A CSV of your own synonyms and measures.")
    ] = None,
) -> None:
    """Answer questions about a report, with the calculation and the source of each number."""
    with reported():
        for question in questions or []:
            check_question(question)
        dialogue = Model(model, glossaries=glossary or []).open(
            report, decimal=decimal, progress=True, preload=not questions
        )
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
    unset = {name for name in ("answered_by", "scale", "definition", "note") if getattr(answer, name) is None}
    return answer.model_dump(exclude=unset) | {"sources": sources}


def score(
    predictions: Annotated[Path, typer.Argument(help="A submission: a JSON list of objects with id and predicted.")],
    gold: Annotated[Path, typer.Argument(help="A labelled FinQA or ConvFinQA file.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    per_item: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each verdict as JSON Lines.")] = None,
    split: Split = None,
) -> None:
    """Score a FinQA or ConvFinQA submission by execution and program accuracy."""
    with reported():
        if per_item is not None:
            check_writable("--per-item", per_item, [predictions, gold], (*RECORD_KEYS, "predicted"))
        scored = score_submission(predictions, gold, split)
        if per_item is not None:
            write_lines(per_item, ({"id": name, **verdict._asdict()} for name, verdict in scored.verdicts.items()))
    summary = scored.summary()
    if as_json:
        typer.echo(json.dumps(summary))
    else:
        typer.echo(f"Questions           {summary['n']} ({summary['missing']} missing, counted as wrong)")
        typer.echo(f"Execution accuracy  {summary['execution_accuracy']:.2%}")
        typer.echo(f"Program accuracy    {summary['program_accuracy']:.2%}")


def predict(
    data: Annotated[Path, typer.Argument(help="A FinQA or ConvFinQA file, labelled or not.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where the submission goes.")],
    model: ModelFolder = None,
    split: Split = None,
) -> None:
    """Write a submission for a FinQA or ConvFinQA file, each turn on the model's own history."""
    with reported():
        check_writable("--out", out, [data])
        predictions = Model(model).predict(data, split=split, progress=True)
        write_json_list(out, predictions)
    typer.echo(f"Wrote {len(predictions)} predictions to {out}", err=True)


def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or one with your data.")]) -> None:
    """Lay out a pipeline of your own: workflow, rules, parameters, the steps' source, git and DVC."""
    with reported():
        names = (TEMPLATE / "MANIFEST.in").read_text().split()[1::2]
        sources = {file.relative_to(TEMPLATE): file for name in names for file in _files(TEMPLATE / name)}
        sources |= {Path("src", file.relative_to(PACKAGE.parent)): file for file in _files(PACKAGE)}
        if taken := [str(name) for name in sources if (folder / name).exists()]:
            raise InputError(f"{folder}: already holds {list_some(taken)}; nothing was changed")
        if not shutil.which("git"):
            raise InputError("DVC needs git, which is not installed")
        for name, source in sources.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        if subprocess.run(["git", "init", "--quiet"], cwd=folder).returncode:
            raise InputError(f"{folder}: git init failed")
    typer.echo(
        f"Laid out a pipeline in {folder}. In that folder:\n"
        "  snakemake results/table2.csv --cores 4      builds a table on generated data\n"
        "  git add -A && git commit -m 'Start'         lets dvc exp compare experiments"
    )


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for entry in sorted(path.iterdir()) if entry.name not in LEFT_OUT for file in _files(entry)]


app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (ask, predict, score, init):
    app.command()(command)


@app.callback()
def main() -> None:
    """Numerical questions about financial reports."""
    tune_process()
    # The last collection would walk all of PyTorch.
    atexit.register(gc.freeze)
