"""A part is a folder with one row a system, each seed's per-item files, and training curves."""

import hashlib
import shutil
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from finreason.data.schema import OFFICIAL_SIZES, Triple
from finreason.evaluation.metrics import (
    accuracy_metrics,
    error_metrics,
    is_right,
    mean_over_seeds,
    ranking_metrics,
    reply_metrics,
)
from finreason.evaluation.score import PickScore, Prompt, TurnScore
from finreason.files import read_json, read_lines
from finreason.papers import STUDIES, paper_columns
from finreason.provenance import PARTIAL_COPY, describe_source

DECIMALS = 4
ROWS = "rows.csv"
ERRORS = "errors.csv"
TRAINING = "training.csv"
HEADLINES = {
    "dialogue": ("sft", "dpo", "idpo", "ldpo"),
    "strong": ("sft", "ppo-001", "grpo-001"),
    "weak": ("sft", "dpo-001", "rloo-001"),
    "hybrid": ("zero_shot-hybrid",),
    "generative": ("sft", "grpo"),
    "best": ("convfinqa", "finqa"),
}
NAME_COLUMNS = ["study", "model", "method", "run", "prompt", "setting"]
FIRST_COLUMNS = ["paper", "dataset", *NAME_COLUMNS, "accuracy", "ci_low", "ci_high", "n"]
LAST_COLUMNS = ["profile", "data", "train_data", "predictions"]

LOGGED = [
    "loss",
    "reward",
    "entropy",
    "kl",
    "clip_fraction",
    "zero_advantage_share",
    "margin",
    "chosen_gain",
    "update_norm",
]
# How far, and which way, a training has moved its model.
DOSES = ["margin", "update_norm", "final_kl", "reward_gain"]
CURVES = "curves"
CURVE_POINTS = 40
CURVE_MEASURES = ["loss", "margin", "chosen_gain", "kl", "reward"]
# The official train splits lose a few broken records.
WHOLE_SHARE = 0.99

Figures = dict[str, float | None]


class System(BaseModel):
    """One seed of a row."""

    study: str
    model: str
    method: str
    run: str | None = None
    setting: str
    prompt: Prompt | None = None
    dataset: str | None = None  # with `split`, where the study has several
    split: str | None = None
    seed_offset: int = 0
    stands_in_for: str | None = None
    trained: bool = False
    start: str | None = None  # the ranker that it goes on from
    paper_method: str | None = None  # of the paper's row beside it, where that is not its own
    group: str | None = None  # its heading among DVC's metrics, where that is not its study

    @property
    def names(self) -> dict[str, Any]:
        return self.model_dump(include={*NAME_COLUMNS, "dataset", "split"}, exclude_unset=True)

    @property
    def file_name(self) -> str:
        return (
            f"{self.dataset}-{self.split}" if self.dataset else f"{self.model}-{system_name(dict(self))}-{self.setting}"
        )


def system_name(row: Mapping[Any, Any]) -> str:
    """The method, with its run, and its prompt unless that is the usual one."""
    parts = (row.get(column) for column in ("method", "run", "prompt"))
    return "-".join(part for part in parts if isinstance(part, str) and part != "calculation_only")


def provenance(rows: pd.DataFrame) -> str:
    return describe_source(rows.filter(LAST_COLUMNS).to_dict("records"))


def source_of(data_table: Path, dataset: str | None = None) -> dict[str, str]:
    """The last columns of a table. A copy is partial if it has the official reporting split and less to train on."""
    splits = read_table(data_table)
    source = {column: splits[column].iloc[0] for column in ("profile", "data")}
    for name, (train, reporting) in OFFICIAL_SIZES.items():
        own = splits[(splits["dataset"] == name) & (dataset in (None, name)) & (splits["data"] == "local")]
        sizes = own["questions"].groupby(own["split"].isin(["train", "validation"])).sum()
        if sizes.get(False) == reporting and sizes[True] < WHOLE_SHARE * train:
            source["train_data"] = PARTIAL_COPY
    return source


def join_rows(parts: Sequence[Path]) -> pd.DataFrame:
    """A cell is empty where its column belongs to another study."""
    table = pd.concat([pd.read_csv(part / ROWS, dtype=str, keep_default_na=False) for part in parts])
    if "dataset" not in table:
        table["dataset"] = table["study"].map({study: dataset for study, (_, dataset) in STUDIES.items()})
    table["paper"] = table["study"].map({study: paper for study, (paper, _) in STUDIES.items()})
    middle = [column for column in table.columns if column not in FIRST_COLUMNS + LAST_COLUMNS]
    middle.sort(key=lambda column: column.startswith("paper_"))
    return table.reindex(columns=[*FIRST_COLUMNS, *middle, *(column for column in LAST_COLUMNS if column in table)])


def join_errors(parts: Sequence[Path]) -> pd.DataFrame:
    """A system that stands in two tables is listed once."""
    errors = pd.concat([read_table(part / ERRORS) for part in parts])
    return errors.drop_duplicates([column for column in NAME_COLUMNS if column in errors])


def headline(table: pd.DataFrame) -> dict[str, Any]:
    """A few accuracies on the reporting splits: on a model's own history, and on hard pools."""
    metrics: dict[str, Any] = {}
    for row in table[table["setting"].isin(["own", "hard"])].to_dict("records"):
        kind = row["dataset"] if row["study"] == "best" else system_name(row)
        part = Path(row["predictions"]).parent.name
        if kind in HEADLINES.get(part, ()):
            metrics.setdefault(part, {}).setdefault(row["model"], {})[kind.removesuffix("-001")] = row["accuracy"]
    metrics = _without_lone_models(metrics)
    names_source = "dialogue" in metrics or "weak" in metrics
    return {column: table[column].iloc[0] for column in ("profile", "data") if names_source} | metrics


def split_summary(triples: Path) -> dict[str, object]:
    items = read_lines(triples, Triple)
    return {
        "split": triples.stem,
        "pages": len({item.report.page for item in items}),
        "questions": len(items),
        "sha256": hashlib.sha256(triples.read_bytes()).hexdigest(),
    }


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(
        path,
        dtype=dict.fromkeys([*NAME_COLUMNS, "commits", "sft_questions"], str),
        keep_default_na=False,
        na_values=[""],
    )


def write_table(path: Path, rows: pd.DataFrame | Sequence[Mapping[Any, Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(rows)
    rounded = table.round(dict.fromkeys(table.columns.drop("learning_rate", errors="ignore"), DECIMALS))
    rounded.to_csv(path, index=False, lineterminator="\n")


def write_part(
    part: Path,
    location: str,
    systems: Sequence[System],
    verdicts: Sequence[Path],
    predictions: Sequence[Path] | None,
    paper_figures: Path | None,
    source: Mapping[str, str],
) -> None:
    """The folder will stand at `location`. A ranker has no predictions, as its verdicts hold its picks."""
    part.mkdir(parents=True)
    for at, system in enumerate(systems):
        stem = f"{system.file_name}@{system.seed_offset}" if system.seed_offset else system.file_name
        if predictions:
            shutil.copyfile(predictions[at], part / f"{stem}.json")
        shutil.copyfile(verdicts[at], part / f"{stem}{'.verdicts' if predictions else ''}.jsonl")
    seeds = Counter(system.file_name for system in systems)
    rows, errors = [], []
    for system in (system for system in systems if not system.seed_offset):
        kept = part / f"{system.file_name}{'.json' if predictions else '.jsonl'}"
        method = system.method if system.paper_method is None else system.paper_method
        quoted = paper_columns(paper_figures, system.stands_in_for, method, system.run, system.prompt)
        figures = row_figures(kept, seeds[system.file_name], system.prompt or "calculation_only")
        named = {**source, "predictions": f"{location}/{kept.name}"}
        rows.append(system.names | figures | system.model_dump(include={"start"}, exclude_unset=True) | quoted | named)
        errors += [system.names | error_figures(kept, seeds[system.file_name]) | named] if predictions else []
    for row in rows if systems[0].study == "ranking" else ():
        row["change_from_sft"] = change_from_sft(row, rows) if row.get("run") else None
    write_table(part / ROWS, rows)
    if errors:
        write_table(part / ERRORS, errors)


def change_from_sft(row: Mapping[Any, Any], rows: Sequence[Mapping[Any, Any]]) -> float:
    sft = next(r for r in rows if (r["model"], r["setting"], r["method"]) == (row["model"], row["setting"], "sft"))
    return float(row["accuracy"] - sft["accuracy"])


def write_training(part: Path, systems: Sequence[System], logs: Sequence[Path], source: Mapping[str, str]) -> None:
    """One row a trained system and seed, with each logged figure's mean over the steps; and the curves."""
    rows, curves = [], dict[str, list[pd.DataFrame]]()
    for system, path in zip(systems, logs, strict=True):
        log = read_json(path) if path.suffix == ".json" else {"updates": read_lines(path, dict)}
        updates = pd.DataFrame(log.pop("updates"))
        means = updates.filter(LOGGED).astype(float).mean().to_dict()
        rows.append(
            system.names | {"seed_offset": system.seed_offset, "steps": updates["step"].max(), **log, **means, **source}
        )
        curves.setdefault(system.file_name, []).append(updates)
    for name, seeds in curves.items():
        keep_curve(part, name, seeds)
    if rows:
        write_table(part / TRAINING, rows)


def join_training(parts: Sequence[Path]) -> pd.DataFrame:
    """What each training did to its model, without what it cost on this machine."""
    tables = [read_table(part / TRAINING) for part in parts if (part / TRAINING).is_file()]
    columns = [*NAME_COLUMNS, "seed_offset", "steps", "loss", *DOSES, "profile", "data"]
    table = pd.concat(tables or [pd.DataFrame()])
    table = table.reindex(columns=[*columns, *table.filter(["train_data"])])
    return table.drop_duplicates([*NAME_COLUMNS, "seed_offset"])


def validation_accuracies(systems: Sequence[System], verdicts: Sequence[Path]) -> dict[str, Any]:
    """Means over the seeds, by group and system. A model is named only where its group has several."""
    found: dict[tuple[str, str, str], list[bool]] = {}
    for system, path in zip(systems, verdicts, strict=True):
        key = (system.group or system.study, system.model, system.dataset or system.method)
        found.setdefault(key, []).extend(map(is_right, read_lines(path, dict)))
    accuracies: dict[str, Any] = {}
    for (group, model, name), right in found.items():
        accuracies.setdefault(group, {}).setdefault(model, {})[name] = round(fmean(right), DECIMALS) if right else None
    return _without_lone_models(accuracies)


def _without_lone_models(groups: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    return {group: models if len(models) > 1 else next(iter(models.values())) for group, models in groups.items()}


def seed_files(first: Path, seeds: int) -> list[Path]:
    return [first, *(first.with_stem(f"{first.stem}@{offset}") for offset in range(1, seeds))]


def verdicts_beside(submission: Path) -> Path:
    return submission.with_suffix(".verdicts.jsonl")


def keep_curve(part: Path, name: str, seeds: Sequence[pd.DataFrame]) -> None:
    """Means over the seeds, and over equal stretches of the steps."""
    points = pd.concat(seeds).filter(["step", *CURVE_MEASURES]).astype(float).dropna(axis=1, how="all")
    curve = points.groupby("step").mean().reset_index()
    stretches = curve.groupby(np.arange(len(curve)) * min(CURVE_POINTS, len(curve)) // len(curve))
    means = stretches.mean().assign(step=stretches["step"].max().astype(int), seeds=len(seeds))
    write_table(part / CURVES / f"{name}.csv", means)


def row_figures(kept: Path, seeds: int, prompt: Prompt = "calculation_only") -> Figures:
    """Means over the seeds."""
    if kept.suffix == ".jsonl":
        picks = [read_lines(file, PickScore) for file in seed_files(kept, seeds)]
        return accuracy_metrics(picks) | mean_over_seeds(list(map(ranking_metrics, picks)))
    turns = _turns(kept, seeds)
    return accuracy_metrics(turns) | mean_over_seeds([reply_metrics(own, prompt) for own in turns])


def error_figures(kept: Path, seeds: int) -> Figures:
    return mean_over_seeds(list(map(error_metrics, _turns(kept, seeds))))


def _turns(kept: Path, seeds: int) -> list[list[TurnScore]]:
    return [read_lines(verdicts_beside(file), TurnScore) for file in seed_files(kept, seeds)]
