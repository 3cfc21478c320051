"""The self-contained page. Its examples of errors hold a dataset's text, so no published page has them."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from finreason.data.schema import Conversation
from finreason.evaluation.parts import CURVES, ROWS, read_table, source_of, system_name
from finreason.evaluation.score import ErrorKind, TurnScore
from finreason.files import read_text
from finreason.papers import TITLES
from finreason.provenance import describe_source
from finreason.report.figures import draw_accuracies, draw_curves
from finreason.report.findings import findings, tally
from finreason.report.plots import draw_sweeps
from finreason.report.tables import DisplayTable, display_claims, display_tables

TEMPLATE = Path(__file__).with_name("report.html")


class Section(NamedTuple):
    paper: str
    title: str
    parts: Sequence[str]  # the first names its finding
    tables: Sequence[str]
    figure: str | None = None  # a file; by default its accuracies are drawn
    further: Sequence[tuple[str, str]] = ()  # titles and files


SECTIONS = [
    Section("Yadav et al.", "Prompts and SFT", ["prompts", "hybrid"], ["yadav-table1", "yadav-table3"]),
    Section("Yadav et al.", "DPO", ["dialogue"], ["yadav-table2"], None, [("Errors by kind", "errors.png")]),
    Section("Kim et al.", "RL for a strong ranker", ["strong"], ["kim-table1"], "figure2.png"),
    Section("Kim et al.", "RL for a weak ranker", ["weak"], ["kim-table2"], None, [("Gains by start", "gains.png")]),
    Section("Kim et al.", "Generative RL", ["generative"], ["kim-generative"]),
    Section("Kim et al.", "The bandit", ["bandit"], ["kim-bandit"], "figure3.png"),
    Section("Beyond the papers", "The best model, and costs", ["best"], ["best", "ablation", "budgets"], ""),
]


class ErrorExample(NamedTuple):
    kind: str
    cases: int
    id: str
    table: list[list[str]]
    turns: list[tuple[str, str]]  # questions and replies, up to the wrong one
    gold: str


def examples_of(
    conversations: Sequence[Conversation], replies: Mapping[str, str], verdicts: Sequence[TurnScore]
) -> list[ErrorExample]:
    """The first of each kind that occurs."""
    places = {c.turn_id(turn): (c, turn) for c in conversations for turn in range(len(c.questions))}
    examples = []
    for kind in get_args(ErrorKind):
        if wrong := [verdict.id for verdict in verdicts if verdict.error == kind]:
            own, last = places[wrong[0]]
            turns = [(own.questions[turn], replies[own.turn_id(turn)]) for turn in range(last + 1)]
            examples.append(ErrorExample(kind, len(wrong), wrong[0], own.report.table, turns, own.gold[last].program))
    return examples


def write_report(
    results: Sequence[Path], page: Path, examples: Sequence[ErrorExample] = (), template: Path = TEMPLATE
) -> None:
    files = {path.name: path for path in results}
    claims, source = read_table(files["claims.csv"]), source_of(files["data.csv"])
    tables = {table.name: table for table in display_tables(files)}
    sections = [_filled(section, files, claims, tables) for section in SECTIONS]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    text = environment.from_string(read_text(template)).render(
        is_demo=source["data"] == "sample",
        provenance=describe_source([source]),
        titles=TITLES,
        tally=tally(claims),
        findings=findings(claims),
        effects=_encoded(files["effects.png"]),
        sections=[section for section in sections if section["tables"]],
        examples=examples,
    )
    page.write_text(text + "\n", encoding="utf-8")


def _filled(
    section: Section, files: Mapping[str, Path], claims: pd.DataFrame, tables: Mapping[str, DisplayTable]
) -> dict[str, Any]:
    parts = [files[name] for name in section.parts if name in files]
    rows = pd.concat([read_table(part / ROWS) for part in parts] or [pd.DataFrame()])
    own = claims[claims["finding"] == section.parts[0]]
    drawn = draw_accuracies(rows) if section.figure is None and parts else files.get(section.figure or "")
    further: list[tuple[str, Path | Figure]] = [
        (title, files[name]) for title, name in section.further if name in files
    ]
    further += _training_figures(files, parts, rows)
    return section._asdict() | {
        "tested": _tested(rows) if parts else "",
        "claims": own.fillna({"note": ""}).to_dict("records"),
        "verdicts": display_claims(own) if len(own) else None,
        "figure": drawn and _encoded(drawn),
        "further": {title: _encoded(image) for title, image in further},
        "tables": [tables[name] for name in section.tables if name in tables],
    }


def _tested(rows: pd.DataFrame) -> str:
    seeds = int(np.max(rows.get("seeds", 1)))
    models = ", ".join(rows["model"].unique())
    return f"{models}, on up to {rows['n'].max():,} items, with {f'{seeds} seeds' if seeds > 1 else 'one seed'}"


def _training_figures(files: Mapping[str, Path], parts: list[Path], rows: pd.DataFrame) -> Iterator[tuple[str, Figure]]:
    """SFT has panels of its own, as the methods after it are on other scales. Only the rows' curves are read."""
    curves = {}
    for part, row in ((own, row) for own in parts for row in read_table(own / ROWS).to_dict("records")):
        name = row["model"] if row["study"] == "best" else Path(row["predictions"]).stem
        if (file := part / CURVES / f"{name}.csv").is_file():
            stage = {"sft": "SFT", "best": "training"}.get(row["method"], "the methods")
            curves[f"{row['model']}, {row['setting']}, {stage}", system_name(row)] = read_table(file)
    if "sweeps.csv" in files and parts:
        names = ["study", "model", "method"]
        if len(trials := read_table(files["sweeps.csv"]).merge(rows[names].drop_duplicates())):
            yield "Dose and response", draw_sweeps(trials)
    if curves:
        yield "Training curves", draw_curves(curves, rows)


def _encoded(image: Path | Figure) -> str:
    if isinstance(image, Path):
        return base64.b64encode(image.read_bytes()).decode()
    image.savefig(drawn := io.BytesIO(), dpi=90)
    return base64.b64encode(drawn.getvalue()).decode()
