"""Recomputes published results from their per-item files: `python -m finreason.report.audit [DATA_DIR]`.

With the data, the per-item verdicts are also judged again from the predictions.
"""

import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from finreason.data.readers import read_records
from finreason.data.schema import REPORTING_SPLIT, Conversation, Triple
from finreason.evaluation.metrics import ablation_metrics, bandit_metrics
from finreason.evaluation.parts import (
    DECIMALS,
    ERRORS,
    ROWS,
    change_from_sft,
    error_figures,
    read_table,
    row_figures,
    seed_files,
    verdicts_beside,
)
from finreason.evaluation.score import PickScore, TurnScore
from finreason.evaluation.sweeps import RUN_COLUMNS, choose
from finreason.files import read_json, read_lines
from finreason.program.judge import judge
from finreason.program.parse_reply import judge_answer
from finreason.ranking.paper_pools import gold_text
from finreason.report.manual import stale_headlines, stale_intervals
from finreason.report.publish import is_outdated, join_published, parts_in

PUBLISHED = Path("results/published")
SHIPPED_RESULTS = PUBLISHED / "shipped"
OVER_SEEDS = ("seeds", "accuracy_mean", "accuracy_sd")

# By id: the turn, and its record.
Gold = dict[str, tuple[Triple, Conversation]]


def audit(folder: Path, gold: Gold | None = None) -> list[str]:
    faults = [fault for part in parts_in(folder) for fault in _part_faults(part, gold, is_outdated(folder))]
    return [
        *faults,
        *_bandit_faults(folder),
        *_ablation_faults(folder),
        *_sweep_faults(folder),
        *_joined_faults(folder),
    ]


def _part_faults(part: Path, gold: Gold | None, outdated: bool = False) -> Iterator[str]:
    rows, seeds = read_table(part / ROWS).to_dict("records"), {}
    for row in rows:
        kept = part / Path(row["predictions"]).name
        seeds[kept], prompt = row.get("seeds", 1), row.get("prompt", "calculation_only")
        figures = row_figures(kept, seeds[kept], prompt)
        if outdated:
            # The first seed's figures, and an interval that may have no width.
            figures = row_figures(kept, 1, prompt) | {name: figures[name] for name in OVER_SEEDS}
            figures |= dict.fromkeys(
                ["ci_low", "ci_high"] if row["ci_low"] == row["ci_high"] else [], figures["accuracy"]
            )
        if row["study"] == "ranking" and not pd.isna(row.get("run")):
            figures["change_from_sft"] = change_from_sft(row, rows)
        yield from _differences(f"{part / ROWS}, {kept.stem}", row, figures)
        yield from misjudged(kept, seeds[kept], gold) if gold else ()
    for row in read_table(part / ERRORS).to_dict("records") if (part / ERRORS).exists() else ():
        kept = part / Path(row["predictions"]).name
        yield from _differences(
            f"{part / ERRORS}, {kept.stem}", row, error_figures(kept, 1 if outdated else seeds[kept])
        )


def _bandit_faults(folder: Path) -> Iterator[str]:
    if (table := folder / "bandit.csv").exists():
        arms = bandit_metrics(pd.read_csv(folder / "bandit-seeds.csv")).set_index("arm")
        for row in read_table(table).to_dict("records"):
            yield from _differences(f"{table}, {row['arm']}", row, arms.loc[row["arm"]].to_dict())


def _ablation_faults(folder: Path) -> Iterator[str]:
    def verdicts(variant: str) -> dict[str, list[TurnScore]]:
        files = sorted(folder.glob(f"ablation/{variant}-*.verdicts.jsonl"))
        return {file.name.split(".")[0].rpartition("-")[2]: read_lines(file, TurnScore) for file in files}

    if (table := folder / "ablation.csv").exists():
        rows = read_table(table).to_dict("records")
        for row in rows:
            figures = ablation_metrics(verdicts(row["variant"]), verdicts(rows[0]["variant"]))
            yield from _differences(f"{table}, {row['variant']}", row, figures)


def _sweep_faults(folder: Path) -> Iterator[str]:
    """A trial's per-item files are not published, so only the choice among the trials is checked."""
    for file in sorted(folder.glob("sweeps/*.csv")):
        for name, trials in read_table(file).groupby(RUN_COLUMNS, dropna=False):
            # Rounding may take a gain to 0.
            rows = trials.assign(objective_gain=trials["objective_gain"] + trials["moved"] * 10**-DECIMALS / 2)
            found = choose(rows.to_dict("records"), [])
            if any(found[column].tolist() != trials[column].tolist() for column in ("moved", "chosen")):
                yield f"{file}, {' '.join(pd.Series(name).dropna())}: another trial moved, or should be chosen"


def _joined_faults(folder: Path) -> Iterator[str]:
    """The page's tables are compared as Markdown. An outdated folder has other verdicts, and another layout."""
    with TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch, folder.name)))
        join_published(copy)
        joined = {*copy.glob("*.csv"), *copy.glob("tables/*")}
        unlike = {copy / "claims.csv", copy / "budgets.csv", *copy.glob("tables/*")} if is_outdated(folder) else set()
        for file in sorted(joined - unlike):
            own = folder / file.relative_to(copy)
            if not own.exists() or not _is_same(own, file):
                yield f"{own}: is not what its parts give"


def _is_same(kept: Path, joined: Path) -> bool:
    if kept.suffix != ".csv":
        return kept.read_bytes() == joined.read_bytes()
    old, new = (pd.read_csv(path, dtype=str, keep_default_na=False) for path in (kept, joined))
    # A table from an earlier version lacks these two columns.
    return old.sort_index(axis=1).equals(
        new.drop(columns=list({"paper", "dataset"} - set(old)), errors="ignore").sort_index(axis=1)
    )


def _differences(where: str, row: Mapping[Any, Any], figures: Mapping[Any, Any]) -> Iterator[str]:
    """A table from an earlier version may lack a column."""
    for name, figure in figures.items():
        value = np.nan if figure is None else figure
        if name in row and not np.isclose(row[name], value, rtol=0, atol=1.5 * 10**-DECIMALS, equal_nan=True):
            yield f"{where}: {name} is {row[name]}, but the per-item results give {value:.4f}"


def read_gold(data_dir: Path) -> Gold:
    return {
        turn.id: (turn, conversation)
        for dataset, split in REPORTING_SPLIT.items()
        for conversation in read_records(data_dir / dataset / f"{split}.json", dataset, use="scoring")
        for turn in conversation.triples()
    }


def misjudged(kept: Path, seeds: int, gold: Gold) -> Iterator[str]:
    for file in seed_files(kept, seeds):
        wrong = _picks(file, gold) if file.suffix == ".jsonl" else _turns(file, gold)
        yield from (f"{file}: the verdict on {name} is not what the data gives" for name in wrong)


def _picks(file: Path, gold: Gold) -> Iterator[str]:
    """Where answers are values, no two of a pool are the same. Where they are text, gold may have a copy."""
    for pick in read_lines(file, PickScore):
        if pick.id not in gold:
            yield pick.id
            continue
        turn, record = gold[pick.id]
        is_gold = pick.value == turn.gold.answer if pick.text is None else pick.text == gold_text(record)
        if pick.exact != is_gold or pick.top1 > is_gold or (pick.text is None and pick.top1 != is_gold):
            yield pick.id


def _turns(file: Path, gold: Gold) -> Iterator[str]:
    predicted = {entry["id"]: entry["predicted"] for entry in read_json(file)}
    for verdict in read_lines(verdicts_beside(file), TurnScore):
        if verdict.id not in gold or verdict.id not in predicted:
            yield verdict.id
            continue
        turn, record = gold[verdict.id]
        program, answer, bare_number = turn.gold.program, turn.gold.answer, record.allows_bare_number
        executed = judge(predicted[verdict.id], program, answer, turn.report.table, bare_number=bare_number)
        if verdict.execution is not None and executed != (verdict.execution, verdict.program):
            yield verdict.id
        stated = (verdict.stated_right, verdict.stated_tolerated)
        if verdict.stated_right is not None and judge_answer(verdict.stated, answer) != stated:
            yield verdict.id


if __name__ == "__main__":
    data = read_gold(Path(sys.argv[1])) if sys.argv[1:] else None
    runs = sorted(set(PUBLISHED.glob("*/")) - {SHIPPED_RESULTS})
    found = [fault for folder in runs for fault in audit(folder, data)]
    found += _part_faults(SHIPPED_RESULTS, data)
    found += stale_headlines(Path("README.md"), PUBLISHED / "cpu")
    found += stale_intervals(sorted(Path("docs").rglob("*.md")), PUBLISHED.glob("*/*.csv"))
    sys.exit("\n".join(found) or 0)
