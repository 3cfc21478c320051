"""The figures that the README and the manual quote, against the published tables."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from finreason.files import read_text
from finreason.report.tables import read_table, system_name

_POINTS = r"([-+]?\d+\.\d)"
_INTERVAL = re.compile(rf"{_POINTS}\**\s\[{_POINTS},\s{_POINTS}\]")
_INTERVAL_COLUMNS = (["accuracy", "ci_low", "ci_high"], ["change", "change_ci_low", "change_ci_high"])
# Half of the last digit shown, and of the last one stored.
_ROUNDING = 0.055


def headlines(folder: Path) -> Iterator[str]:
    """The README must hold each of these, word for word."""
    rows = pd.concat(read_table(folder / f"{name}.csv") for name in ("table1", "table2", "best")).to_dict("records")

    def accuracy(system: str, **names: str) -> str:
        wanted = (row for row in rows if system_name(row) == system and names.items() <= row.items())
        return f"{next(wanted)['accuracy']:.1%}"

    dialogue = (accuracy(system, study="dialogue", setting="own") for system in ("sft", "dpo", "idpo", "ldpo"))
    yield "| {} | DPO {}; iterative {}; length-regularised {} |".format(*dialogue)
    for role, methods in (("strong", ("ppo", "grpo")), ("weak", ("rloo", "dpo"))):
        ranker = {"model": read_table(folder / f"ranking/{role}/rows.csv")["model"][0], "setting": "hard"}
        later = "; ".join(f"{method.upper()} {accuracy(f'{method}-001', **ranker)}" for method in methods)
        yield f"| {accuracy('sft', **ranker)} | {later} |"
    yield f"sees no question scores {accuracy('learned_blind', setting='hard')}"
    yield f"one scores {accuracy('calculator', setting='paper')}"
    yield f"{accuracy('best', dataset='convfinqa')} on ConvFinQA dev"
    yield f"{accuracy('best', dataset='finqa')} on FinQA test"
    verdicts = read_table(folder / "claims.csv")["verdict"].tolist()
    counts = map(verdicts.count, ("supported", "contradicted", "inconclusive"))
    yield "{} are supported, {} contradicted and {} inconclusive".format(*counts)


def stale_headlines(readme: Path, folder: Path) -> list[str]:
    text = " ".join(read_text(readme).split())
    return [f"{readme}: should say {line!r}" for line in headlines(folder) if line not in text]


def stale_intervals(pages: Iterable[Path], folder: Path) -> Iterator[str]:
    """A figure written as `55.1 [50.3, 59.8]` must be that of a published row, in percent."""
    tables = map(read_table, folder.glob("*.csv"))
    published = np.concatenate(
        [100 * table.reindex(columns=columns).to_numpy(float) for table in tables for columns in _INTERVAL_COLUMNS]
    )
    for page in pages:
        for quoted in _INTERVAL.finditer(read_text(page)):
            if not (abs(published - np.array(quoted.groups(), float)) <= _ROUNDING).all(axis=1).any():
                yield f"{page}: {quoted[0]} is in no table of {folder}"
