"""Compares regenerated demo results with the committed ones: `python -m finreason.report.regression OLD NEW`."""

import sys
from pathlib import Path

import pandas as pd

ROW_NAME = ["study", "model", "method", "setting"]

# How far a figure that depends on a model may move between machines. Every other cell must be equal.
TOLERANCES = {
    "accuracy": 0.15,
    "ci_low": 0.2,
    "ci_high": 0.2,
    "program_accuracy": 0.15,
    "parse_error_rate": 0.15,
    "mean_program_length": 0.5,
    "mean_reply_tokens": 4,
}


def differences(committed: Path, regenerated: Path) -> list[str]:
    found = []
    if (committed / "data.csv").read_bytes() != (regenerated / "data.csv").read_bytes():
        found.append("data.csv differs")
    old, new = (pd.read_csv(folder / "table2.csv", index_col=ROW_NAME) for folder in (committed, regenerated))
    if not (old.index.equals(new.index) and old.columns.equals(new.columns)):
        return [*found, "table2.csv has other rows or columns"]
    for column in old.columns:
        same = (old[column] == new[column]) | (old[column].isna() & new[column].isna())
        if column in TOLERANCES:
            same |= (old[column] - new[column]).abs() <= TOLERANCES[column]
        found += [
            f"table2.csv, {' '.join(row)}: {column} was {was} and is {now}"
            for row, was, now in zip(old.index[~same], old[column][~same], new[column][~same], strict=True)
        ]
    return found


if __name__ == "__main__":
    sys.exit("\n".join(differences(Path(sys.argv[1]), Path(sys.argv[2]))) or 0)
