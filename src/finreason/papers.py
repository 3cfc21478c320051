"""Which parts make each of the papers' tables, and the figures that the papers print."""

import csv
from pathlib import Path

TITLES = {
    "Yadav et al.": (
        "Investigating the effectiveness of length based rewards in DPO for building Conversational Financial "
        "Question Answering Systems"
    ),
    "Kim et al.": "A Reinforcement Learning Pipeline for Financial Reasoning: Comparing Deep RL vs. Heuristic Bandits",
}
# Each study's paper and dataset. `best` has no paper, and both datasets.
STUDIES = {
    "dialogue": ("Yadav et al.", "convfinqa"),
    "generative": ("Kim et al.", "finqa"),
    "ranking": ("Kim et al.", "finqa"),
    "bandit": ("Kim et al.", "finqa"),
}
# What each `publish_<name>` keeps of `results/`.
PUBLICATIONS = {
    "dialogue": ["dialogue", "sweeps/dialogue.csv"],
    "prompts": ["prompts", "hybrid"],
    "generative": ["generative", "sweeps/generative.csv"],
    "strong_ranker": ["ranking/strong", "ranking/baselines", "sweeps/strong_ranker.csv", "figure2.png"],
    "weak_ranker": ["ranking/weak", "ranking/baselines", "sweeps/weak_ranker.csv", "gains.csv", "gains.png"],
    "bandit": ["bandit.csv", "bandit-seeds.csv", "figure3.png"],
    "best": ["best", "best.csv"],
    "ablation": ["ablation", "ablation.csv"],
}
# `publish_ranking` keeps both.
RANKER_PUBLICATIONS = ("strong_ranker", "weak_ranker")
# For each file in `results/tables/`, the table that it shows, and a part that it cannot do without.
FORMATTED = {
    "yadav-table1": ("table1", "prompts"),
    "yadav-table2": ("table2", "dialogue"),
    "yadav-table3": ("table3", "hybrid"),
    "kim-table1": ("table1", "ranking/strong"),
    "kim-table2": ("table2", "ranking/weak"),
    "kim-generative": ("generative", "generative"),
    "kim-bandit": ("bandit", "bandit.csv"),
    "best": ("best", "best"),
    "ablation": ("ablation", "ablation"),
}
TABLE_PARTS = {
    "table1": ["prompts", "ranking/strong", "ranking/baselines"],
    "table2": ["dialogue", "ranking/weak", "ranking/baselines"],
    "table3": ["hybrid"],
    "generative": ["generative"],
}
REPLYING_PARTS = ["dialogue", "prompts", "hybrid", "generative"]

PAPER_FIGURES = Path(__file__).parent / "report" / "paper_figures.csv"
FIGURES = ("accuracy", "accuracy_et", "calculation_accuracy")


def study_of(name: str) -> str:
    """The study behind a publication, or behind one of its files."""
    publication = next(key for key, files in PUBLICATIONS.items() if name in (key, *files))
    others = {"prompts": "dialogue", "ablation": "best"} | dict.fromkeys(RANKER_PUBLICATIONS, "ranking")
    return others.get(publication, publication)


def paper_models(path: Path, paper: str) -> list[str]:
    return sorted({row["model"] for row in _rows(path) if row["paper"] == paper})


def paper_columns(
    path: Path | None, model: str | None, method: str, run: str | None = None, prompt: str | None = None
) -> dict[str, object]:
    """For the row that stands in for `model`. The accuracy is None where the paper has no such row."""
    if path is None:
        return {"paper_accuracy": None}
    columns: dict[str, object] = {"paper_model": model, "paper_accuracy": None}
    for row in _rows(path):
        if (row["model"], row["method"], row["run"] or None, row["prompt"] or None) == (model, method, run, prompt):
            columns |= {f"paper_{name}": float(row[name]) for name in FIGURES if row[name]}
    return columns


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))
