"""Each table laid out as in its paper, with our figures beside the paper's, as Markdown and LaTeX."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from finreason.evaluation.parts import provenance, read_table
from finreason.papers import FORMATTED

Row = Mapping[Any, Any]
Columns = dict[str, Callable[[Row], str]]

METHODS = {
    "zero_shot": "Zero-shot",
    "sft_continued": "SFT continued",
    "idpo": "iDPO",
    "idpo3": "iDPO, third round",
    "dpo_long": "DPO, twice the steps",
    "dpo_nll": "DPO with a likelihood term",
    "dpo_sampled": "DPO, pairs sampled on all turns",
    "ldpo_paper": "LDPO, the paper's weight",
    **{name: name.upper() for name in ("sft", "dpo", "ldpo", "ppo", "grpo", "rloo")},
}

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}


class DisplayTable(NamedTuple):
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
    start = ", from untrained" if row.get("start") == "untrained" else ""
    return METHODS.get(row["method"], row["method"].replace("_", " ")) + run + start


def _seeds(row: Row) -> str:
    return "1" if pd.isna(row.get("accuracy_sd")) else f"{row['seeds']:.0f} ({figure('accuracy_sd')(row)})"


_NAMED: Columns = {"Model": _words("model"), "Method": _method}
_ACCURACY = _with_interval("accuracy", "ci_low", "ci_high")
_SIZE: Columns = {"n": figure("n", ",.0f", 1), "Seeds (SD)": _seeds}
_PAPER: Columns = {"Paper": figure("paper_accuracy")}
_STATED: Columns = {"No ET": _ACCURACY, "0.1% ET": figure("accuracy_et")}
_QUOTED: Columns = {"Paper: No ET": figure("paper_accuracy"), "Paper: 0.1% ET": figure("paper_accuracy_et")}
_RANKED: Columns = _NAMED | {"Pools": _words("setting"), "Top-1": _ACCURACY}
_RANKED |= {"Ties to gold": figure("accuracy_paper_ties")}
_IN_PERCENT = "In percent, as means over the seeds, with 95% intervals."
_STAND_IN = f"{_IN_PERCENT} The paper's figures are for its own, far larger models."

# Name, title, note, which rows of its file, how many columns are text, and the columns.
_LAYOUTS: list[tuple[str, str, str, str, int, Columns]] = [
    (
        "yadav-table1",
        "Yadav et al., Table 1: prompts, on ConvFinQA dev",
        _STAND_IN,
        "study == 'dialogue'",
        3,
        _NAMED | {"Prompt": _words("prompt")} | _STATED | _QUOTED | _SIZE,
    ),
    (
        "yadav-table2",
        "Yadav et al., Table 2: SFT and DPO, on ConvFinQA dev",
        _STAND_IN,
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
        "n > 0",
        2,
        _NAMED | {"Accuracy": _ACCURACY, "Parse rate": figure("parse_rate")} | _SIZE,
    ),
    (
        "kim-bandit",
        "Kim et al.: the bandit, on FinQA train",
        "In percent, as means over the seeds.",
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


def display_table(name: str, file: Path) -> DisplayTable | None:
    """None where the file has no row for it."""
    if name == "claims":
        return display_claims(claims) if len(claims := read_table(file)) else None
    title, note, which, text_columns, columns = next(layout[1:] for layout in _LAYOUTS if layout[0] == name)
    rows = read_table(file).query(which)
    if rows.empty:
        return None
    cells = _cells(rows, columns)
    shown = [at < text_columns or cells[heading].any() for at, heading in enumerate(cells)]
    return DisplayTable(name, title, f"{note} {provenance(rows)}", cells.loc[:, shown], text_columns)


def display_tables(files: Mapping[str, Path]) -> list[DisplayTable]:
    """The verdicts, then every table of which `files` has the source."""
    sources = {"claims": "claims"} | {name: table for name, (table, _) in FORMATTED.items()} | {"budgets": "budgets"}
    tables = (display_table(name, files[f"{table}.csv"]) for name, table in sources.items() if f"{table}.csv" in files)
    return list(filter(None, tables))


def write_formatted(table: DisplayTable, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{table.name}.md").write_text(as_markdown(table), encoding="utf-8")
    (folder / f"{table.name}.tex").write_text(as_latex(table), encoding="utf-8")


def display_claims(claims: pd.DataFrame) -> DisplayTable:
    effect = {name: figure(name, "+.3f", 1) for name in ("effect", "ci_low", "ci_high", "paper_effect")}
    columns: Columns = {
        "Paper": _words("paper"),
        "Claim": lambda row: row["claim"] if row["primary"] else "(also)",
        "Verdict": _words("verdict"),
        "Model": _words("model"),
        "Setting": _words("setting"),
        "Effect": effect["effect"],
        "Interval": lambda row: (
            "" if pd.isna(row["ci_low"]) else f"[{effect['ci_low'](row)}, {effect['ci_high'](row)}]"
        ),
        "Holds if": _words("holds_if"),
        "Paper's effect": effect["paper_effect"],
        "Detectable": figure("detectable", ".3f", 1),
        "Holm's p": figure("p_holm", ".4f", 1),
        "Seeds": figure("seeds", ".0f", 1),
        "Blind": figure("blind_accuracy", ".3f", 1),
    }
    note = (
        "Accuracies are fractions, and each interval has 95%. Detectable is the least effect that the run could find. "
        "Blind is the best baseline that sees no question."
    )
    return DisplayTable("claims", "Verdicts", f"{note} {provenance(claims)}", _cells(claims, columns), 5)


def _cells(rows: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    return pd.DataFrame([{name: cell(row) for name, cell in columns.items()} for row in rows.to_dict("records")])


def as_markdown(table: DisplayTable) -> str:
    rule = ["---" if at < table.text_columns else "--:" for at in range(table.cells.shape[1])]
    header, *rows = ([re.sub(r"[\\|*_`<]", r"\\\g<0>", cell) for cell in row] for row in _rows(table))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return f"**{table.title}.** {table.note}\n\n{lines}\n"


def as_latex(table: DisplayTable) -> str:
    """It needs the packages booktabs and adjustbox."""
    header, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in _rows(table))
    alignment = ("l" * table.text_columns).ljust(table.cells.shape[1], "r")
    lines = [
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{_escaped(f'{table.title}. {table.note}')}}}",
        rf"\label{{tab:{table.name}}}",
        r"\smallskip",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
    ]
    return "\n".join(lines) + "\n"


def _rows(table: DisplayTable) -> list[list[str]]:
    return [list(table.cells.columns), *table.cells.to_numpy().tolist()]


def _escaped(text: str) -> str:
    text = re.sub(r"[\\~^&%$#_{}]", lambda match: _LATEX.get(match[0], f"\\{match[0]}"), text)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)
