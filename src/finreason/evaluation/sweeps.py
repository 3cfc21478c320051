"""Whether a trial moved its model, and which trial of a sweep is chosen."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from finreason.evaluation.metrics import is_right
from finreason.evaluation.parts import LAST_COLUMNS
from finreason.files import read_json, read_lines

LEAST_CHANGE = 0.05
# A ranker that is mostly right has few picks to change.
STRONG_RANKER, ITS_LEAST_CHANGE = 0.8, 0.02
RUN_COLUMNS = ["model", "method", "run", "setting", "sft_questions"]
COLUMNS = [
    *("study", "model", "method", "setting", "learning_rate", "steps", "validation_accuracy", "changed_share"),
    *("chosen", "moved", "at_end_of_range", "run", "sft_questions", "start", "start_accuracy", "compared_with", "n"),
    *("objective_gain", "final_kl", "chosen_gain"),
]


def accuracy_in(verdicts: Path) -> float:
    return fmean(map(is_right, items)) if (items := read_lines(verdicts, dict)) else np.nan


def trial_figures(verdicts: Path, outputs: Path, dose: Path, compared: Path) -> dict[str, Any]:
    """An output is a ranker's pick, or a reply's text."""
    ours, others = (
        {item["id"]: item.get("pick", item.get("text")) for item in read_lines(file, dict)}
        for file in (outputs, compared)
    )
    measured = read_json(dose)
    return {
        "steps": len(measured["updates"]) if "updates" in measured else measured["steps"],
        "validation_accuracy": accuracy_in(verdicts),
        "changed_share": fmean(ours[item] != others[item] for item in ours) if ours else np.nan,
        "n": len(ours),
        **{name: measured[name] for name in ("objective_gain", "final_kl", "chosen_gain")},
    }


def choose(trials: Sequence[Mapping[Any, Any]], keys: Sequence[str]) -> pd.DataFrame:
    """The most accurate that moved, or a harmful method would be tuned into doing nothing. Of equals, the first.

    If none moved, the one that came nearest. `keys` name the tuned values.
    """
    table = pd.DataFrame(trials).reindex(columns=list(dict.fromkeys([*COLUMNS, *keys])))
    is_strong = (table["study"] == "ranking") & (table["start_accuracy"] > STRONG_RANKER)
    has_changed = table["changed_share"] >= np.where(is_strong, ITS_LEAST_CHANGE, LEAST_CHANGE)
    table["moved"] = has_changed & (table["objective_gain"] > 0)
    merits = table.loc[table["moved"], "validation_accuracy"] if table["moved"].any() else table["changed_share"]
    table["chosen"] = table.index == merits.fillna(0).idxmax()
    tried = table[[key for key in keys if table[key].nunique() > 1]]
    table["at_end_of_range"] = table["chosen"] & (tried.eq(tried.min()) | tried.eq(tried.max())).any(axis=1)
    return table


def join_trials(tables: Sequence[Path]) -> pd.DataFrame:
    """Cell for cell."""
    joined = pd.concat([pd.read_csv(table, dtype=str) for table in tables] or [pd.DataFrame(columns=COLUMNS)])
    return joined[sorted(joined.columns, key=lambda column: column in LAST_COLUMNS)]
