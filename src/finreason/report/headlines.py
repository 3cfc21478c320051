"""The figures that the README and the manual quote, against the published tables."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from finreason.files import read_text
from finreason.report.tables import read_table, system_name

_POINTS = r"([-+]?\d+\.\d)"
_INTERVAL = re.compile(rf"{_POINTS}\**\s\[{_POINTS},\s{_POINTS}\]")
_NAME = re.compile(r"`(\w+)`")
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


def stale_intervals(pages: Iterable[Path], tables: Iterable[Path]) -> Iterator[str]:
    """A figure written as `55.1 [50.3, 59.8]` must be published; on a table's line, for the system named there."""
    rows = [row for table in tables for row in read_table(table).to_dict("records")]
    for page in pages:
        text = read_text(page)
        for quoted in _INTERVAL.finditer(text):
            line = text[: quoted.start()].rpartition("\n")[2]
            names = set(_NAME.findall(line)) if line.startswith("|") else set()
            figures = np.array(quoted.groups(), float)
            if not any(names <= _names(row) and _has_interval(row, figures) for row in rows):
                yield f"{page}: {quoted[0]} is not published for {', '.join(sorted(names)) or 'any row'}"


def _names(row: Mapping[Any, Any]) -> set[str]:
    return {str(row.get(column)).removeprefix("without_") for column in ("method", "prompt", "variant", "profile")}


def _has_interval(row: Mapping[Any, Any], figures: np.ndarray) -> bool:
    own = 100 * np.array([[row.get(column) for column in columns] for columns in _INTERVAL_COLUMNS], float)
    return bool((abs(own - figures) <= _ROUNDING).all(axis=1).any())
