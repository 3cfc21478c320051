"""The figures that the papers print."""

import csv
from pathlib import Path

PAPER_FIGURES = Path(__file__).with_name("paper_figures.csv")


def quoted_accuracies(path: Path, paper: str, table: int) -> dict[tuple[str, str], float]:
    """By model and method."""
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines())
    return {
        (row["model"], row["method"]): float(row["accuracy"])
        for row in rows
        if (row["paper"], row["table"]) == (paper, str(table))
    }
