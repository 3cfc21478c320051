"""The figures that the papers print."""

import csv
from pathlib import Path

PAPER_FIGURES = Path(__file__).with_name("paper_figures.csv")
FIGURES = ("accuracy", "accuracy_et", "calculation_accuracy")


def paper_models(path: Path, paper: str) -> list[str]:
    return sorted({row["model"] for row in _rows(path) if row["paper"] == paper})


def paper_columns(
    path: Path, model: str | None, method: str, run: str | None = None, prompt: str | None = None
) -> dict[str, object]:
    """For the row that stands in for `model`. The accuracy is None where the paper has no such row."""
    columns: dict[str, object] = {"paper_model": model, "paper_accuracy": None}
    for row in _rows(path):
        if (row["model"], row["method"], row["run"] or None, row["prompt"] or None) == (model, method, run, prompt):
            columns |= {f"paper_{name}": float(row[name]) for name in FIGURES if row[name]}
    return columns


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
