"""Each table laid out as in its paper, with our figures beside the paper's."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from finreason.report.tables import provenance, read_table

Row = Mapping[Any, Any]
Columns = dict[str, Callable[[Row], str]]

METHODS = {
    "zero_shot": "Zero-shot",
    "sft_continued": "SFT continued",
    "idpo": "iDPO",
    "idpo3": "iDPO, third round",
    "dpo_long": "DPO, twice the steps",
    **{name: name.upper() for name in ("sft", "dpo", "ldpo", "ppo", "grpo", "rloo")},
}


class Laid(NamedTuple):
    name: str
    title: str
    note: str
    cells: pd.DataFrame  # all text
    text_columns: int  # the first ones; the rest hold figures


def figure(column: str, spelling: str = ".1f", scale: float = 100) -> Callable[[Row], str]:
    return lambda row: "" if pd.isna(row.get(column)) else format(scale * row[column], spelling)


def _with_interval(column: str, low: str, high: str, spelling: str = ".1f") -> Callable[[Row], str]:
    return lambda row: "{} [{}, {}]".format(*(figure(name, spelling)(row) for name in (column, low, high)))


def _words(column: str) -> Callable[[Row], str]:
    return lambda row: "" if pd.isna(row.get(column)) else str(row[column]).replace("_", " ")


def _method(row: Row) -> str:
    run = "" if pd.isna(row.get("run")) else f" {row['run']}"
    return METHODS.get(row["method"], row["method"].replace("_", " ")) + run


def _seeds(row: Row) -> str:
    if pd.isna(row.get("accuracy_sd")):
        return "one seed"
    return f"{figure('accuracy_mean')(row)} ({figure('accuracy_sd')(row)}), {row['seeds']:.0f} seeds"


_NAMED: Columns = {"Model": _words("model"), "Method": _method}
_ACCURACY = _with_interval("accuracy", "ci_low", "ci_high")
_SIZE: Columns = {"n": figure("n", ",.0f", 1), "Mean (SD)": _seeds}
_PAPER: Columns = {"Paper": figure("paper_accuracy")}
_STATED: Columns = {"No ET": _ACCURACY, "0.1% ET": figure("accuracy_et")}
_QUOTED: Columns = {"Paper: No ET": figure("paper_accuracy"), "Paper: 0.1% ET": figure("paper_accuracy_et")}
_RANKED: Columns = _NAMED | {"Pools": _words("setting"), "Top-1": _ACCURACY}
_IN_PERCENT = "In percent, with 95% intervals, for the first seed."
_STAND_IN = f"{_IN_PERCENT} The paper's figures are for its own, far larger models."

# Name, title, note, file, which of its rows, how many columns are text, and the columns.
_LAYOUTS: list[tuple[str, str, str, str, str, int, Columns]] = [
    (
        "yadav-table1",
        "Yadav et al., Table 1: prompts, on ConvFinQA dev",
        _STAND_IN,
        "table1.csv",
        "study == 'dialogue'",
        3,
        _NAMED | {"Prompt": _words("prompt")} | _STATED | _QUOTED | _SIZE,
    ),
    (
        "yadav-table2",
        "Yadav et al., Table 2: SFT and DPO, on ConvFinQA dev",
        _STAND_IN,
        "table2.csv",
        "study == 'dialogue'",
        3,
        _NAMED
        | {"History": _words("setting"), "Accuracy": _ACCURACY}
        | _PAPER
        | {"Parse errors": figure("parse_error_rate"), "Steps": figure("mean_program_length", ".2f", 1)}
        | _SIZE,
    ),
    (
        "yadav-table3",
        "Yadav et al., Table 3: the hybrid prompt, on ConvFinQA dev",
        _STAND_IN,
        "table3.csv",
        "study == 'dialogue'",
        2,
        _NAMED
        | _STATED
        | {"Calculation": figure("calculation_accuracy")}
        | _QUOTED
        | {"Paper: calculation": figure("paper_calculation_accuracy"), "n": _SIZE["n"]},
    ),
    (
        "kim-table1",
        "Kim et al., Table 1: the strong ranker, on FinQA test",
        _STAND_IN,
        "table1.csv",
        "study == 'ranking'",
        3,
        _RANKED
        | {"Reward ratio": figure("reward_ratio"), "From SFT": figure("change_from_sft", "+.1f")}
        | _PAPER
        | _SIZE,
    ),
    (
        "kim-table2",
        "Kim et al., Table 2: the weak ranker, on FinQA test",
        f"{_STAND_IN} Its rewards are on another scale.",
        "table2.csv",
        "study == 'ranking'",
        3,
        _RANKED
        | {"Average reward": figure("average_reward", ".2f", 1), "Reward gap": figure("reward_gap", ".2f", 1)}
        | _PAPER
        | _SIZE,
    ),
    (
        "kim-generative",
        "Kim et al.: generative RL, on FinQA test",
        _IN_PERCENT,
        "generative.csv",
        "n > 0",
        2,
        _NAMED | {"Accuracy": _ACCURACY, "Parse rate": figure("parse_rate")} | _SIZE,
    ),
    (
        "kim-bandit",
        "Kim et al.: the bandit, on FinQA train",
        "In percent, as means over the seeds.",
        "bandit.csv",
        "seeds > 0",
        1,
        {
            "Arm": _words("arm"),
            "True mean": figure("true_mean"),
            "Estimate": figure("estimate"),
            "Pulls": figure("share_of_pulls"),
            "Last pulls": figure("share_of_last_pulls"),
            "Seeds": figure("seeds", ".0f", 1),
        },
    ),
    (
        "best",
        "Beyond the papers: the best model",
        _IN_PERCENT,
        "best.csv",
        "n > 0",
        3,
        {
            "Model": _words("model"),
            "Dataset": _words("dataset"),
            "Split": _words("split"),
            "Accuracy": _ACCURACY,
            "Program accuracy": figure("program_accuracy"),
        }
        | _SIZE,
    ),
    (
        "ablation",
        "What each part of the best model is worth, on validation",
        "In percent, from short runs of a shallower model.",
        "ablation.csv",
        "n > 0",
        1,
        {
            "Variant": _words("variant"),
            "Accuracy": figure("accuracy"),
            "Change": _with_interval("change", "change_ci_low", "change_ci_high", "+.1f"),
            "ConvFinQA": figure("convfinqa_accuracy"),
            "FinQA": figure("finqa_accuracy"),
            "Invented": figure("invented_accuracy"),
        },
    ),
    (
        "budgets",
        "Time and memory",
        "Hours are those of two cores: each job's time by the cores that it held, halved.",
        "budgets.csv",
        "hours >= 0",
        3,
        {
            "Studies": _words("studies"),
            "Commits": _words("commits"),
            "Hardware": _words("hardware"),
            "Hours": figure("hours", ".1f", 1),
            "Budget, hours": figure("budget_hours", ".1f", 1),
            "Peak memory, MB": figure("peak_memory_mb", ",.0f", 1),
            "Budget, MB": figure("budget_memory_mb", ",.0f", 1),
        },
    ),
]


def laid_tables(files: Mapping[str, Path]) -> Iterator[Laid]:
    for name, title, note, file, which, text_columns, columns in _LAYOUTS:
        if file in files and len(rows := read_table(files[file]).query(which)):
            yield Laid(name, title, f"{note} {provenance(rows)}", _cells(rows, columns), text_columns)


def laid_claims(claims: pd.DataFrame) -> Laid:
    effect = {name: figure(name, "+.3f", 1) for name in ("effect", "ci_low", "ci_high", "paper_effect")}
    columns: Columns = {
        "Paper": _words("paper"),
        "Claim": _words("claim"),
        "Verdict": _words("verdict"),
        "Model": _words("model"),
        "Setting": _words("setting"),
        "Effect": effect["effect"],
        "Interval": lambda row: (
            "" if pd.isna(row["ci_low"]) else f"[{effect['ci_low'](row)}, {effect['ci_high'](row)}]"
        ),
        "Holds if": _words("holds_if"),
        "Paper's effect": effect["paper_effect"],
        "Seeds": figure("seeds", ".0f", 1),
        "Blind": figure("blind_accuracy", ".3f", 1),
    }
    note = (
        "Accuracies are fractions. The intervals hold together with 95% confidence. "
        "Blind is the best baseline that sees no question."
    )
    return Laid("claims", "Verdicts", f"{note} {provenance(claims)}", _cells(claims, columns), 5)


def _cells(rows: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    return pd.DataFrame([{name: cell(row) for name, cell in columns.items()} for row in rows.to_dict("records")])
