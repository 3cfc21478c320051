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

from finreason.files import read_lines
from finreason.report.ablation import ablation_measures
from finreason.report.headlines import stale_headlines, stale_intervals
from finreason.report.joining import join_published, parts_in
from finreason.report.measures import bandit_measures
from finreason.report.rejudging import Gold, misjudged, read_gold
from finreason.report.rows import error_figures, row_figures
from finreason.report.tables import DECIMALS, ERRORS, ROWS, join_rows, read_table, write_table
from finreason.report.verdicts import TurnVerdict

PUBLISHED = Path("results/published")
SHIPPED_RESULTS = PUBLISHED / "shipped"


def audit(folder: Path, gold: Gold | None = None) -> list[str]:
    faults = [fault for part in parts_in(folder) for fault in _part_faults(part, gold)]
    return [*faults, *_bandit_faults(folder), *_ablation_faults(folder), *_joined_faults(folder)]


def _part_faults(part: Path, gold: Gold | None) -> Iterator[str]:
    rows = read_table(part / ROWS).to_dict("records")
    for row in rows:
        kept = part / Path(row["predictions"]).name
        figures = row_figures(kept, row.get("prompt", "calculation_only"))
        if row["study"] == "ranking" and not pd.isna(row["run"]):
            sft = next(
                r for r in rows if (r["model"], r["setting"], r["method"]) == (row["model"], row["setting"], "sft")
            )
            figures["change_from_sft"] = row["accuracy"] - sft["accuracy"]
        yield from _differences(f"{part / ROWS}, {kept.stem}", row, figures)
        yield from misjudged(kept, gold) if gold else ()
    for row in read_table(part / ERRORS).to_dict("records") if (part / ERRORS).exists() else ():
        kept = part / Path(row["predictions"]).name
        yield from _differences(f"{part / ERRORS}, {kept.stem}", row, error_figures(kept))


def _bandit_faults(folder: Path) -> Iterator[str]:
    if (table := folder / "bandit.csv").exists():
        arms = bandit_measures(pd.read_csv(folder / "bandit-seeds.csv")).set_index("arm")
        for row in read_table(table).to_dict("records"):
            yield from _differences(f"{table}, {row['arm']}", row, arms.loc[row["arm"]].to_dict())


def _ablation_faults(folder: Path) -> Iterator[str]:
    def verdicts(variant: str) -> dict[str, list[TurnVerdict]]:
        files = sorted(folder.glob(f"ablation/{variant}-*.verdicts.jsonl"))
        return {file.name.split(".")[0].rpartition("-")[2]: read_lines(file, TurnVerdict) for file in files}

    if (table := folder / "ablation.csv").exists():
        rows = read_table(table).to_dict("records")
        for row in rows:
            figures = ablation_measures(verdicts(row["variant"]), verdicts(rows[0]["variant"]))
            yield from _differences(f"{table}, {row['variant']}", row, figures)


def _joined_faults(folder: Path) -> Iterator[str]:
    """Pictures, and the page that embeds them, differ between machines. The page's tables are compared as Markdown."""
    with TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch, folder.name)))
        if (copy / "best").is_dir():
            write_table(copy / "best.csv", join_rows([copy / "best"]))
        join_published(copy)
        for file in sorted([*copy.glob("*.csv"), *copy.glob("tables/*")]):
            own = folder / file.relative_to(copy)
            if not own.exists() or own.read_bytes() != file.read_bytes():
                yield f"{own}: is not what its parts give"


def _differences(where: str, row: Mapping[Any, Any], figures: Mapping[Any, Any]) -> Iterator[str]:
    """A table from an earlier version may lack a column."""
    for name, figure in figures.items():
        value = np.nan if figure is None else figure
        if name in row and not np.isclose(row[name], value, rtol=0, atol=1.5 * 10**-DECIMALS, equal_nan=True):
            yield f"{where}: {name} is {row[name]}, but the per-item results give {value:.4f}"


if __name__ == "__main__":
    data = read_gold(Path(sys.argv[1])) if sys.argv[1:] else None
    runs = sorted(set(PUBLISHED.iterdir()) - {SHIPPED_RESULTS})
    found = [fault for folder in runs for fault in audit(folder, data)]
    found += _part_faults(SHIPPED_RESULTS, data)
    found += stale_headlines(Path("README.md"), PUBLISHED / "cpu")
    found += stale_intervals(sorted(Path("docs").rglob("*.md")), PUBLISHED.glob("*/*.csv"))
    sys.exit("\n".join(found) or 0)
