"""Compares regenerated demo results with the committed ones: `python -m finreason.report.regression OLD NEW`."""

import sys
from pathlib import Path

import pandas as pd

from finreason.report.tables import read_table

EXACT_FILES = ["data.csv", "bandit.csv", "bandit-seeds.csv"]
TABLES = ["table1.csv", "table2.csv"]
ROW_NAME = ["study", "model", "method", "run", "setting"]

# How far a figure that depends on a model may move between machines. Every other cell must be equal.
TOLERANCES = {
    "accuracy": 0.15,
    "ci_low": 0.2,
    "ci_high": 0.2,
    "program_accuracy": 0.15,
    "parse_error_rate": 0.15,
    "mean_program_length": 0.5,
    "mean_reply_tokens": 4,
    "exact_match": 0.15,
    "numeric_accuracy": 0.15,
    "logical_validity": 0.15,
    "average_reward": 0.3,
    "reward_ratio": 0.11,
    "reward_gap": 0.3,
    "change_from_sft": 0.15,
}


def differences(committed: Path, regenerated: Path) -> list[str]:
    found = [
        f"{name} differs"
        for name in EXACT_FILES
        if (committed / name).read_bytes() != (regenerated / name).read_bytes()
    ]
    for name in TABLES:
        found += (f"{name}: {line}" for line in _compare(read_table(committed / name), read_table(regenerated / name)))
    return found


def _compare(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    if not (old.columns.equals(new.columns) and old[ROW_NAME].equals(new[ROW_NAME])):
        return ["other rows or columns"]
    # Hard pools and the selected evidence come from trained models too.
    needs_no_model = old["method"].isin(["chance", "calculator"]) & (old["setting"] == "paper")
    found = []
    for column in old.columns:
        same = (old[column] == new[column]) | (old[column].isna() & new[column].isna())
        if column in TOLERANCES:
            same |= ((old[column] - new[column]).abs() <= TOLERANCES[column]) & ~needs_no_model
        for row in old.index[~same]:
            name = " ".join(old[ROW_NAME].loc[row].dropna())
            found.append(f"{name}: {column} was {old[column][row]} and is {new[column][row]}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(differences(Path(sys.argv[1]), Path(sys.argv[2]))) or 0)
