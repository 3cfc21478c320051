"""The trials of each run after SFT, and the file from which a training takes its tuned values.

A run's folder is that of its first seed. A trial's adds its values, as in `dpo~5e-05`.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from finreason.config import Run

RATE = "learning_rate"
TRIAL = "~[^/]+"

Grid = Mapping[str, Sequence[float]]


def combinations(grid: Grid) -> list[dict[str, float]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*map(sorted, map(set, grid.values())))]


def run_of(name: str) -> str:
    """Of a trial, by name or by folder."""
    return name.partition("~")[0]


class Treatment(NamedTuple):
    """A run whose dose is checked."""

    names: dict[str, Any]  # of its row
    folder: str
    start: str  # a folder
    variant_of: str | None  # a folder
    run: Run
    rate: float  # unless it is tuned
    rates: Sequence[float]  # that its study tries

    @property
    def inherits(self) -> bool:
        return self.variant_of is not None and self.run.learning_rate is None

    @property
    def grid(self) -> Grid:
        is_free = self.rates and self.run.learning_rate is None and self.variant_of is None
        return ({RATE: self.rates} if is_free else {}) | self.run.sweep

    @property
    def trials(self) -> dict[str, dict[str, float]]:
        """By folder. With nothing to try, the run is its own trial."""
        return {
            "~".join([self.folder, *(f"{value:g}" for value in values.values())]): values
            for values in combinations(self.grid)
        }


class Treatments(dict[str, Treatment]):
    """By folder."""

    def add(self, treatment: Treatment) -> None:
        self[treatment.folder] = treatment

    def values_for(self, folder: str) -> dict[str, str]:
        """The input of the training in `folder`, for any seed. A run that is not tuned has none."""
        first = re.sub(r"@\d+/", "/", folder)
        if (treatment := self.get(run_of(first))) and treatment.grid:
            return {"values": f"{first}/values.json"}
        return self.inherited_by(first)

    def inherited_by(self, folder: str) -> dict[str, str]:
        treatment = self.get(run_of(folder))
        return self.values_for(str(treatment.variant_of)) if treatment and treatment.inherits else {}
