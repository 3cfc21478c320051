"""Compares regenerated demo results with the committed ones: `python -m tools.compare_demo OLD NEW`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from finreason.evaluation.parts import DOSES, NAME_COLUMNS, read_table
from finreason.evaluation.score import ErrorKind
from finreason.files import read_json

EXACT_FILES = ["data.csv", "bandit.csv", "bandit-seeds.csv", "metrics/source.json"]
TABLES = ["table1.csv", "table2.csv", "table3.csv", "generative.csv", "errors.csv", "best.csv", "training.csv"]
# A verdict may turn on one question, so only what these judge must be the same.
JUDGED = ["claims.csv", "sweeps.csv"]

# How far a figure that depends on a model may move between processors. Every other cell must be equal.
TOLERANCES = {
    **dict.fromkeys(["accuracy", "accuracy_et", "accuracy_mean", "accuracy_sd", "accuracy_paper_ties"], 0.15),
    **dict.fromkeys(["calculation_accuracy", "program_accuracy", "change_from_sft"], 0.15),
    **dict.fromkeys(["parse_rate", "parse_error_rate", "unanswered_rate"], 0.15),
    **dict.fromkeys(["exact_match", "numeric_accuracy", "logical_validity", "reward_ratio"], 0.15),
    **dict.fromkeys(["right", "right_but_longer", *get_args(ErrorKind)], 0.15),
    **dict.fromkeys(["ci_low", "ci_high"], 0.15),
    **dict.fromkeys(["average_reward", "reward_gap"], 0.3),
    "loss": 0.3,
    "mean_program_length": 0.5,
    "mean_reply_tokens": 4,
    "evidence_lines_cut": 5,
}
# How far a method moves its models, as a mean over its rows, keeps its sign and stays within this factor.
DOSE_FACTOR = 8
# The methods after SFT drift with it, so their mean distance from it is steadier than their accuracies.
FROM_SFT_TOLERANCE = 0.1


def differences(committed: Path, regenerated: Path) -> list[str]:
    metrics = {f.relative_to(root).as_posix() for root in (committed, regenerated) for f in root.glob("metrics/**/*.*")}
    found = []
    for name in dict.fromkeys([*EXACT_FILES, *TABLES, *JUDGED, *sorted(metrics)]):
        if missing := [root / name for root in (committed, regenerated) if not (root / name).is_file()]:
            found += [f"{path} is missing" for path in missing]
        else:
            found += [f"{name}: {line}" for line in _compare(name, committed / name, regenerated / name)]
    return found


def _compare(name: str, old: Path, new: Path) -> Iterator[str]:
    if name in EXACT_FILES:
        yield from [] if old.read_bytes() == new.read_bytes() else ["differs"]
    elif name in JUDGED:
        columns = ["claim", *NAME_COLUMNS, "learning_rate", "steps", "profile", "data"]
        then, now = (read_table(path).filter(columns) for path in (old, new))
        yield from [] if then.equals(now) else ["other rows"]
    elif name in TABLES:
        yield from _compare_tables(read_table(old), read_table(new))
    else:
        yield from [] if _keys(read_json(old)) == _keys(read_json(new)) else ["other metrics"]


def _keys(metrics: Any) -> Any:
    return {key: _keys(value) for key, value in metrics.items()} if isinstance(metrics, dict) else None


def _compare_tables(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    names = old.filter(NAME_COLUMNS)
    if not (old.columns.equals(new.columns) and names.equals(new.filter(NAME_COLUMNS))):
        yield "other rows or columns"
        return
    # Hard pools and the selected evidence come from trained models too.
    needs_no_model = old["method"].isin(["chance", "calculator"]) & (old["setting"] == "paper")
    yield from _compare_doses(old, new)
    yield from _compare_with_sft(old, new) if "accuracy" in old else ()
    for column in old.columns.difference(DOSES, sort=False):
        same = (old[column] == new[column]) | (old[column].isna() & new[column].isna())
        if column in TOLERANCES:
            same |= ((old[column] - new[column]).abs() <= TOLERANCES[column]) & ~needs_no_model
        for row in old.index[~same]:
            yield f"{' '.join(names.loc[row].dropna())}: {column} was {old[column][row]} and is {new[column][row]}"


def _compare_with_sft(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    trained = old[(old["model"] != "none") & ~old["method"].isin(["zero_shot", "untrained"])]
    drifts = (new["accuracy"] - old["accuracy"])[trained.index].groupby([trained["study"], trained["method"]]).mean()
    by_method: dict[Any, float] = drifts.to_dict()
    for (study, method), drift in by_method.items():
        if abs(beyond := drift - by_method.get((study, "sft"), drift)) > FROM_SFT_TOLERANCE:
            yield f"{study} {method}: accuracy has moved by {beyond:.4f} against SFT's"


def _compare_doses(old: pd.DataFrame, new: pd.DataFrame) -> Iterator[str]:
    for dose in old.columns.intersection(DOSES):
        then, now = (table.groupby(["study", "method"])[dose].mean() for table in (old, new))
        same = (now / then).between(1 / DOSE_FACTOR, DOSE_FACTOR) | (now.isna() & then.isna())
        for method in then.index[~same]:
            yield f"{' '.join(method)}: {dose} was {then[method]:.4f} and is {now[method]:.4f}"


if __name__ == "__main__":
    sys.exit("\n".join(differences(Path(sys.argv[1]), Path(sys.argv[2]))) or 0)
