"""The figures that the README and the manual quote, against the published tables."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from finreason.evaluation.parts import read_table, system_name
from finreason.files import read_text
from finreason.report.findings import findings, tally

_POINTS = r"([-+]?\d+\.\d)"
_INTERVAL = re.compile(rf"{_POINTS}\**\s\[{_POINTS},\s{_POINTS}\]")
_NAME = re.compile(r"`(\w+)`")
_WORD = re.compile(r"[\w-]+")
# The columns whose values a table of the manual gives in plain words, in a label or a heading.
_LABELS = ("model", "run", "setting", "dataset")
_INTERVAL_COLUMNS = (["accuracy", "ci_low", "ci_high"], ["change", "change_ci_low", "change_ci_high"])
# Half of the last digit shown, and of the last one stored.
_ROUNDING = 0.055


def headlines(folder: Path) -> Iterator[str]:
    """The README must hold each of these, word for word. Accuracies are means over seeds."""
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
    yield f"{accuracy('best', dataset='convfinqa')} on ConvFinQA dev"
    yield f"{accuracy('best', dataset='finqa')} on FinQA test"
    yield tally(claims := read_table(folder / "claims.csv"))
    yield from (f"**{finding.heading}:** {finding.text}" for finding in findings(claims))


def stale_headlines(readme: Path, folder: Path) -> list[str]:
    text = " ".join(read_text(readme).split())
    return [f"{readme}: should say {line!r}" for line in headlines(folder) if line not in text]


def stale_intervals(pages: Iterable[Path], tables: Iterable[Path]) -> Iterator[str]:
    """A figure written as `55.1 [50.3, 59.8]` must be published; in a table, for the system named there."""
    rows = [row for table in tables for row in read_table(table).to_dict("records")]
    known = {column: {str(row[column]) for row in rows if not pd.isna(row.get(column))} for column in _LABELS}
    for page in pages:
        text = read_text(page)
        for quoted in _INTERVAL.finditer(text):
            line, around = _place_in_table(text[: quoted.start()])
            names, words = set(_NAME.findall(line)), set(_WORD.findall(f"{line} {around}".lower()))
            labels = {column: named for column in _LABELS if (named := known[column] & words)}
            figures = np.array(quoted.groups(), float)
            if not any(names <= _names(row) and _fits(row, labels) and _has_interval(row, figures) for row in rows):
                system = ", ".join(sorted(names.union(*labels.values())))
                yield f"{page}: {quoted[0]} is not published for {system or 'any row'}"


def _place_in_table(before: str) -> tuple[str, str]:
    """The line so far; and the column's heading with the first cell, which is the one above where it is empty."""
    lines = [line.split("|")[1:] for line in takewhile(lambda line: line.startswith("|"), before.split("\n")[::-1])]
    if not lines:
        return "", ""
    own, headings = lines[0], lines[-1]
    first = next((cells[0] for cells in lines if cells[0].strip()), "")
    return "|".join(own), f"{first} {headings[len(own) - 1]}"


def _fits(row: Mapping[Any, Any], labels: Mapping[str, set[str]]) -> bool:
    return all(pd.isna(row.get(column)) or str(row[column]) in named for column, named in labels.items())


def _names(row: Mapping[Any, Any]) -> set[str]:
    return {str(row.get(column)).removeprefix("without_") for column in ("method", "prompt", "variant", "profile")}


def _has_interval(row: Mapping[Any, Any], figures: np.ndarray) -> bool:
    own = 100 * np.array([[row.get(column) for column in columns] for columns in _INTERVAL_COLUMNS], float)
    return bool((abs(own - figures) <= _ROUNDING).all(axis=1).any())
