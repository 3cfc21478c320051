"""Fits and measures `ask`. See docs/ask.md."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from pypdfium2 import PdfDocument

from finreason.answering.confidence import WEIGHTS
from finreason.api import Model
from finreason.data.datasets import prepare
from finreason.data.schema import REPORTING_SPLIT, Conversation, Dataset
from finreason.files import write_json
from finreason.pipeline.params import load_params
from finreason.pipeline.run import hardware
from tools.ask.calibrate import fit
from tools.ask.outcomes import Outcome, finance_bench, labelled, on_pages, on_reports
from tools.benchmarks.commands import timed_ask

PUBLISHED = Path("results/published")

Reports = Annotated[Path, typer.Argument(help="The filings that the questions name, with financebench.json.")]
Data = Annotated[Path, typer.Argument(help="A folder with convfinqa/ and finqa/, as for data_dir.")]

app = typer.Typer(add_completion=False)


@app.command()
def calibrate(reports: Reports, data: Data) -> None:
    """Fit the confidence on the calibration questions and the datasets' validation pages."""
    model = Model()
    pages = [page for dataset in REPORTING_SPLIT for page in _splits(dataset, data)["validation"]]
    write_json(WEIGHTS, fit(list(on_reports(labelled("calibration"), reports, model)), list(on_pages(pages, model))))


@app.command()
def measure(reports: Reports, data: Data) -> None:
    """Write the figures that the manual gives."""
    model = Model()
    questions = {name: labelled(name) for name in ("held_out", "calibration", "development")}
    questions["financebench"] = finance_bench(reports)
    rows = [_figures(name, list(on_reports(own, reports, model))) for name, own in questions.items()]
    for dataset, split in REPORTING_SPLIT.items():
        rows.append(_figures(f"{dataset}_{split}", list(on_pages(_splits(dataset, data)[split], model))))
    _publish(rows, "ask.csv")


@app.command()
def speed(reports: Reports) -> None:
    """Time the command on each file, with its development questions."""
    rows, questions = [], labelled("development")
    for name in sorted({own.file for own in questions}):
        typed = [question for own in questions if own.file == name for question in own.questions]
        pages = len(PdfDocument(reports / name)) if name.endswith(".pdf") else ""
        timed = zip(("first_s", "slowest_later_s", "memory_mb"), timed_ask(reports / name, typed), strict=True)
        rows.append(
            {"file": name, "pages": pages, **{key: round(own, 2) for key, own in timed}, "hardware": hardware()}
        )
    _publish(rows, "ask-speed.csv")


def _publish(rows: Sequence[Mapping[str, object]], name: str) -> None:
    table = pd.DataFrame(rows)
    table.to_csv(PUBLISHED / name, index=False)
    typer.echo(table.to_string(index=False))


def _splits(dataset: Dataset, data: Path) -> dict[str, list[Conversation]]:
    params = load_params(Path("params.yaml"), {}).data
    raw = {split: data / dataset / f"{split}.json" for split in ("train", REPORTING_SPLIT[dataset])}
    return prepare(dataset, raw, params.validation_share, params.skip_records)


def _figures(name: str, outcomes: Sequence[Outcome]) -> dict[str, str | int]:
    confident = [own for own in outcomes if own.is_confident]
    return {
        "questions": name,
        "n": len(outcomes),
        "right": sum(own.is_right for own in outcomes),
        "wrongly_withheld": sum(own.is_answerable and own.value is None for own in outcomes),
        "by_model": sum(own.answered_by == "model" for own in outcomes),
        "confident": len(confident),
        "confident_right": sum(own.is_right for own in confident),
        "unanswerable": sum(not own.is_answerable for own in outcomes),
        "unanswerable_confident": sum(not own.is_answerable for own in confident),
    }


app()
