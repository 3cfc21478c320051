"""Compares regenerated demo results with the committed ones: `python -m finreason.report.regression OLD NEW`."""

import sys
from pathlib import Path
from typing import get_args

import pandas as pd

from finreason.report.tables import NAME_COLUMNS, read_table
from finreason.report.verdicts import ErrorKind

EXACT_FILES = ["data.csv", "bandit.csv", "bandit-seeds.csv"]
TABLES = ["table1.csv", "table2.csv", "table3.csv", "generative.csv", "errors.csv", "best.csv"]

# How far a figure that depends on a model may move between machines. Every other cell must be equal.
TOLERANCES = {
    **dict.fromkeys(["accuracy", "accuracy_et", "calculation_accuracy", "program_accuracy", "change_from_sft"], 0.15),
    **dict.fromkeys(["accuracy_mean", "accuracy_sd"], 0.15),
    **dict.fromkeys(["parse_rate", "parse_error_rate", "unanswered_rate"], 0.15),
    **dict.fromkeys(["exact_match", "numeric_accuracy", "logical_validity", "reward_ratio"], 0.15),
    **dict.fromkeys(["right", "right_but_longer", *get_args(ErrorKind)], 0.15),
    **dict.fromkeys(["ci_low", "ci_high"], 0.2),
    **dict.fromkeys(["average_reward", "reward_gap"], 0.3),
    "mean_program_length": 0.5,
    "mean_reply_tokens": 4,
    "evidence_lines_cut": 5,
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
    names = old.filter(NAME_COLUMNS)
    if not (old.columns.equals(new.columns) and names.equals(new.filter(NAME_COLUMNS))):
        return ["other rows or columns"]
    # Hard pools and the selected evidence come from trained models too.
    needs_no_model = old["method"].isin(["chance", "calculator"]) & (old["setting"] == "paper")
    found = []
    for column in old.columns:
        same = (old[column] == new[column]) | (old[column].isna() & new[column].isna())
        if column in TOLERANCES:
            same |= ((old[column] - new[column]).abs() <= TOLERANCES[column]) & ~needs_no_model
        for row in old.index[~same]:
            name = " ".join(names.loc[row].dropna())
            found.append(f"{name}: {column} was {old[column][row]} and is {new[column][row]}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(differences(Path(sys.argv[1]), Path(sys.argv[2]))) or 0)
