"""The result tables, which are joined from the rows that each part of a study writes to its own folder."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel

from finreason.data.records import Triple
from finreason.files import read_lines
from finreason.report.verdicts import Prompt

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
FIRST_COLUMNS = [*NAME_COLUMNS, "accuracy", "ci_low", "ci_high", "n"]
LAST_COLUMNS = ["profile", "data", "predictions"]


class System(BaseModel):
    model: str
    method: str
    run: str | None = None
    setting: str
    seed_offset: int = 0
    stands_in_for: str | None = None

    @property
    def file_name(self) -> str:
        return "-".join(filter(None, [self.model, self.method, self.run, self.setting]))


class Replier(System):
    prompt: Prompt

    @property
    def file_name(self) -> str:
        return f"{self.model}-{system_name(dict(self))}-{self.setting}"


def system_name(row: Mapping[Any, Any]) -> str:
    """The method, with its run, and its prompt unless that is the usual one."""
    parts = (row.get(column) for column in ("method", "run", "prompt"))
    return "-".join(part for part in parts if isinstance(part, str) and part != "calculation_only")


def provenance(rows: pd.DataFrame) -> str:
    profile, data = rows.iloc[0][["profile", "data"]]
    warning = " DEMO: generated questions, not a reproduction." if data == "sample" else ""
    return f"Profile {profile}, {data} data.{warning}"


def join_rows(parts: Sequence[Path]) -> pd.DataFrame:
    """A cell is empty where its column belongs to another study."""
    table = pd.concat([pd.read_csv(part / ROWS, dtype=str, keep_default_na=False) for part in parts])
    middle = [column for column in table.columns if column not in FIRST_COLUMNS + LAST_COLUMNS]
    middle.sort(key=lambda column: column.startswith("paper_"))
    return table.reindex(columns=[*FIRST_COLUMNS, *middle, *LAST_COLUMNS])


def join_errors(parts: Sequence[Path]) -> pd.DataFrame:
    """A system that stands in two tables is listed once."""
    errors = pd.concat([read_table(part / ERRORS) for part in parts])
    return errors.drop_duplicates([column for column in NAME_COLUMNS if column in errors])


def headline(table: pd.DataFrame) -> dict[str, Any]:
    """The few accuracies that DVC shows: on a model's own history, and on hard pools."""
    metrics: dict[str, Any] = {}
    for row in table[table["setting"].isin(["own", "hard"])].to_dict("records"):
        kind = row["dataset"] if row["study"] == "best" else system_name(row)
        part = Path(row["predictions"]).parent.name
        if kind in HEADLINES.get(part, ()):
            metrics.setdefault(part, {}).setdefault(row["model"], {})[kind.removesuffix("-001")] = row["accuracy"]
    # A model's name is needed only where there are several.
    metrics = {part: models if len(models) > 1 else models.popitem()[1] for part, models in metrics.items()}
    # Once is enough, and DVC would put its file's name before a key that two files have.
    names_source = "dialogue" in metrics or "weak" in metrics
    return {column: table[column].iloc[0] for column in ("profile", "data") if names_source} | metrics


def split_summary(triples: Path) -> dict[str, object]:
    items = read_lines(triples, Triple)
    return {
        "dataset": triples.parent.parent.name,
        "split": triples.stem,
        "pages": len({item.report.page for item in items}),
        "questions": len(items),
        "sha256": hashlib.sha256(triples.read_bytes()).hexdigest(),
    }


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(
        path, dtype=dict.fromkeys([*NAME_COLUMNS, "commits"], str), keep_default_na=False, na_values=[""]
    )


def write_table(path: Path, rows: pd.DataFrame | Sequence[Mapping[str, object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).round(DECIMALS).to_csv(path, index=False, lineterminator="\n")
