"""A part is a folder with one row a system, each seed's per-item files, and the first seed's training curves."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np
import pandas as pd

from finreason.report.tables import write_table

CURVES = "curves"
CURVE_POINTS = 40


def keep(part: Path, name: str, seed_offset: int, judged: Path, predicted: Path | None = None) -> Path:
    """Copies per-item files into the part. The result is the one that a row names under `predictions`."""
    stem = f"{name}@{seed_offset}" if seed_offset else name
    if predicted is None:
        return Path(shutil.copy(judged, part / f"{stem}.jsonl"))
    kept = Path(shutil.copy(predicted, part / f"{stem}.json"))
    shutil.copy(judged, verdicts_beside(kept))
    return kept


def seed_files(first: Path) -> list[Path]:
    """The first seed's file and the others', in order."""
    others = [path for path in first.parent.glob(f"{first.stem}@*{first.suffix}") if ".verdicts." not in path.name]
    return [first, *sorted(others, key=lambda path: int(path.stem.rpartition("@")[2]))]


def verdicts_beside(submission: Path) -> Path:
    return submission.with_suffix(".verdicts.jsonl")


def over_seeds(accuracies: Sequence[float]) -> dict[str, float | None]:
    """A row's other figures are the first seed's."""
    spread = stdev(accuracies) if accuracies[1:] else None
    return {"seeds": len(accuracies), "accuracy_mean": fmean(accuracies), "accuracy_sd": spread}


def keep_curve(part: Path, name: str, points: Sequence[Mapping[str, Any]]) -> None:
    """Means over equal stretches of the steps."""
    curve = pd.DataFrame(points).filter(["step", "loss", "reward"])
    stretches = curve.groupby(np.arange(len(curve)) * min(CURVE_POINTS, len(curve)) // len(curve))
    write_table(part / CURVES / f"{name}.csv", stretches.mean().assign(step=stretches["step"].max()))
