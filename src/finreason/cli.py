"""The `finreason` command. It imports no model library until it needs one."""

import atexit
import gc
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from finreason.answering.answers import Answer, Source
from finreason.api import Model, check_question
from finreason.documents.amounts import Mark
from finreason.errors import InputError, list_some
from finreason.evaluation.submissions import score_submission
from finreason.files import write_json_list, write_lines
from finreason.pipeline.process import tune_process
from finreason.program.syntax import TABLE_OPERATIONS, Program, literals, parse, read_number, reference

RECORD_KEYS = ("table", "qa", "annotation")

UNSURE = 0.5
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "exp": "^", "greater": ">"}
_ASKS_FOR_SHARE = re.compile(r"percent|%|\brate|share of|portion|margin|grow|return", re.IGNORECASE)

ModelFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A model that the pipeline trained, in place of the shipped one.")
]

Split = Annotated[str | None, typer.Option(metavar="NAME", help="The split to read, of a file that holds several.")]

PACKAGE = Path(__file__).parent
# MANIFEST.in lists the pipeline's files. A built package carries them in `template/`, and a checkout at its root.
TEMPLATE = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
LEFT_OUT = {"__pycache__", "template", "shipped", "answering", "cli.py", "api.py"}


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


def display(answer: Answer) -> str:
    if answer.value is None or answer.program is None:
        return f"  {answer.note}"
    program = parse(answer.program)
    headline = answer.value if isinstance(answer.value, str) else _plain(answer.value)
    if isinstance(answer.value, float) and _is_share(answer.question, program):
        headline += f" ({answer.value:.2%})"
    if answer.confidence is not None:
        headline += f"    confidence {min(answer.confidence, 0.99):.0%}"
        headline += ": a guess, more likely wrong than right" if answer.confidence < UNSURE else ""
    width = max((len(source.number) for source in answer.sources), default=0)
    lines = [headline, *([] if isinstance(program, str) else [f"= {_formula(program)}"])]
    lines += [f"  {source.number:>{width}}  {_place(source)}" for source in answer.sources]
    return "\n".join(f"  {line}" for line in lines)


def _plain(value: float) -> str:
    return f"{value + 0:,.5f}".rstrip("0").removesuffix(".")


def _is_share(question: str, program: Program) -> bool:
    if (numbers := literals(program)) and all(number.endswith("%") for number in numbers):
        return isinstance(program, str) or all(step.operation in ("add", "subtract") for step in program)
    return not isinstance(program, str) and program[-1].operation == "divide" and bool(_ASKS_FOR_SHARE.search(question))


def _formula(program: Program) -> str:
    written: list[str] = []

    def operand(argument: str) -> str:
        if (earlier := reference(argument)) is not None:
            return f"({written[earlier]})"
        text = _plain(read_number(argument)) if argument.startswith("const_") else argument
        return f"({text})" if text.startswith("-") else text

    for step in () if isinstance(program, str) else program:
        if step.operation in TABLE_OPERATIONS:
            written.append(f'{step.operation.removeprefix("table_")} of the row "{step.first}"')
        else:
            written.append(f"{operand(step.first)} {_SIGNS[step.operation]} {operand(step.second)}")
    return written[-1]


def _place(source: Source) -> str:
    if source.sentence is not None:
        return f'sentence "{source.sentence}"'
    if source.row is None:
        return "from a question"
    column = f', column "{source.column}"' if source.column else ""
    return f'row "{source.row}"{column}' + (f", in {source.scale}" if source.scale else "")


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
