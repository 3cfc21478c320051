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
NAME_COLUMNS = ["study", "model", "method", "run", "prompt", "setting"]
FIRST_COLUMNS = [*NAME_COLUMNS, "accuracy", "ci_low", "ci_high", "n"]
LAST_COLUMNS = ["profile", "data", "predictions"]


class System(BaseModel):
    model: str
    method: str
    run: str | None = None
    setting: str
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
    """The accuracies that DVC shows: on a model's own history, and on hard pools."""
    metrics: dict[str, Any] = {column: table[column].iloc[0] for column in ("profile", "data")}
    for row in table[table["setting"].isin(["own", "hard"])].to_dict("records"):
        metrics.setdefault(row["study"], {}).setdefault(row["model"], {})[system_name(row)] = row["accuracy"]
    return metrics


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
    return pd.read_csv(path, dtype=dict.fromkeys(NAME_COLUMNS, str), keep_default_na=False, na_values=[""])


def write_table(path: Path, rows: pd.DataFrame | Sequence[Mapping[str, object]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).round(DECIMALS).to_csv(path, index=False, lineterminator="\n")
