"""The per-item results behind the tables' rows, by system."""

from collections.abc import Iterable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from finreason.evaluation.metrics import is_right
from finreason.evaluation.parts import ROWS, TRAINING, read_table, seed_files, system_name, verdicts_beside
from finreason.evaluation.stats import Effect, Variance, paired_effect, pooled_variance
from finreason.files import read_lines


class NotRun(LookupError):
    """The results hold no such system."""


class Name(NamedTuple):
    model: str
    system: str  # such as `ppo-001` or `sft-final_answer`
    setting: str

    @classmethod
    def of(cls, row: dict[Any, Any]) -> Name:
        return cls(row["model"], system_name(row), row["setting"])


Contrast = dict[Name, float]  # a weight for each system


class ItemResults:
    def __init__(self, results: Sequence[Path]) -> None:
        """`results` are parts and files. The dialogue and ranking parts, their sweeps and the bandit's are read."""
        self._rows: dict[Name, dict[Any, Any]] = {}
        self._items: dict[Name, list[pd.DataFrame]] = {}
        self.parts: dict[str, list[Name]] = {}
        costs, sweeps = [], []
        for part in (path for path in results if (path / ROWS).is_file()):
            for row in read_table(part / ROWS).query("study in ('dialogue', 'ranking')").to_dict("records"):
                self._rows[Name.of(row)] = row | {"part": part}
                self.parts.setdefault(part.name, []).append(Name.of(row))
            costs += read_table(part / TRAINING).to_dict("records") if (part / TRAINING).is_file() else []
        for file in (path for path in results if path.parent.name == "sweeps" and path.stem != "generative"):
            sweeps += read_table(file).to_dict("records")
        self._costs = costs
        self.trials = {Name.of(row): row for row in sweeps if row["chosen"] and pd.isna(row.get("sft_questions"))}
        self.bandit = next((pd.read_csv(path) for path in results if path.name == "bandit-seeds.csv"), None)

    def has(self, name: Name) -> bool:
        return name in self._rows

    def models(self, *parts: str) -> list[str]:
        return list(dict.fromkeys(name.model for part in parts for name in self.parts.get(part, ())))

    def figure(self, name: Name, column: str) -> float:
        """NaN where there is none."""
        return float(self._rows.get(name, {}).get(column, "nan"))

    def start_of(self, name: Name) -> str:
        start = self._rows.get(name, {}).get("start")
        return start if isinstance(start, str) else "sft"

    def items(self, name: Name, measure: str) -> pd.DataFrame:
        """[page and id, seed] of `right`, `unparsed`, `steps` or `pick`. NaN where an item has none."""
        if name not in self._items:
            row = self._row(name)
            files = seed_files(row["part"] / Path(row["predictions"]).name, row.get("seeds", 1))
            self._items[name] = list(map(read_items, files))
        return pd.concat([seed[measure] for seed in self._items[name]], axis=1, ignore_index=True)

    def effect(self, contrast: Contrast, measure: str) -> Effect:
        differences = weighted_sum((weight, self.items(name, measure)) for name, weight in contrast.items())
        spreads = [spread for name in contrast if (spread := self._between_seeds(name, measure))]
        if len(spreads) < len(contrast):
            return paired_effect(differences)
        variance = sum(weight**2 * spread.value for weight, spread in zip(contrast.values(), spreads, strict=True))
        return paired_effect(differences, Variance(variance, min(spread.df for spread in spreads)))

    def cpu_seconds(self, name: Name) -> pd.Series[float]:
        """By seed."""
        self._row(name)
        return pd.Series([row["cpu_seconds"] for row in self._costs if Name.of(row) == name], dtype=float)

    def _between_seeds(self, name: Name, measure: str) -> Variance | None:
        """Pooled over the methods that share its model, setting and seeds."""
        seeds, rows = self.figure(name, "seeds"), (self.parts.get(part, ()) for part in ("dialogue", "strong", "weak"))
        alike = (own for part in rows for own in part if (own.model, own.setting) == (name.model, name.setting))
        family = [own for own in alike if self.figure(own, "seeds") == seeds > 1]
        if name not in family or len(family) < 3:
            return None
        pooled = pooled_variance(np.array([self.items(own, measure).mean() for own in family]))
        return None if np.isnan(pooled.value) else pooled

    def _row(self, name: Name) -> dict[Any, Any]:
        if name not in self._rows:
            raise NotRun(name.system)
        return self._rows[name]


def weighted_sum(terms: Iterable[tuple[float, pd.DataFrame]]) -> pd.DataFrame:
    """Over the items that all have, seed by seed. A system with one seed, such as an untrained one, meets each."""
    weights, frames = zip(*terms, strict=True)
    seeds = min((frame.shape[1] for frame in frames if frame.shape[1] > 1), default=1)
    spread = (frame.reindex(columns=range(seeds), method="ffill") for frame in frames)
    total: pd.DataFrame = reduce(pd.DataFrame.add, map(pd.DataFrame.mul, spread, weights, strict=True))
    return total.dropna()


def read_items(kept: Path) -> pd.DataFrame:
    verdicts = read_lines(kept if kept.suffix == ".jsonl" else verdicts_beside(kept), dict)
    items = pd.DataFrame(verdicts, columns=["page", "id", "steps", "pick"]).set_index(["page", "id"])
    return items.assign(right=list(map(is_right, verdicts)), unparsed=items["steps"].isna()).astype(float)
