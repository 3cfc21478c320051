"""The figures that the papers print."""

import csv
from pathlib import Path

PAPER_FIGURES = Path(__file__).with_name("paper_figures.csv")


def paper_models(path: Path, paper: str) -> list[str]:
    return sorted({row["model"] for row in _rows(path) if row["paper"] == paper})


def paper_columns(path: Path, model: str | None, method: str, run: str | None = None) -> dict[str, object]:
    """For the row that stands in for `model`. The accuracy is None where the paper has no such row."""
    quoted = {(row["model"], row["method"], row["run"] or None): float(row["accuracy"]) for row in _rows(path)}
    return {"paper_model": model, "paper_accuracy": quoted.get((model or "", method, run))}


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
