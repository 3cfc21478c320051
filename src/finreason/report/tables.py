"""Rows of the result tables."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd
from pydantic import BaseModel

from finreason.data.records import Triple
from finreason.files import read_lines
from finreason.report.intervals import page_bootstrap
from finreason.report.verdicts import TurnVerdict

DECIMALS = 4


class System(BaseModel):
    model: str
    method: str
    setting: str
    stands_in_for: str | None


def dialogue_measures(verdicts: Sequence[TurnVerdict]) -> dict[str, float | None]:
    correct = [verdict.execution for verdict in verdicts]
    low, high = page_bootstrap([verdict.page for verdict in verdicts], correct)
    lengths = [verdict.steps for verdict in verdicts if verdict.steps is not None]
    measures = {
        "accuracy": fmean(correct),
        "ci_low": low,
        "ci_high": high,
        "n": len(verdicts),
        "program_accuracy": fmean(verdict.program for verdict in verdicts),
        "parse_error_rate": 1 - len(lengths) / len(verdicts),
        "mean_program_length": fmean(lengths) if lengths else None,
        "mean_reply_tokens": fmean(verdict.tokens for verdict in verdicts),
        "evidence_lines_cut": sum(verdict.evidence_lines_cut for verdict in verdicts),
    }
    return {name: None if value is None else round(value, DECIMALS) for name, value in measures.items()}


def split_summary(triples: Path) -> dict[str, object]:
    items = read_lines(triples, Triple)
    return {
        "dataset": triples.parent.parent.name,
        "split": triples.stem,
        "pages": len({item.report.page for item in items}),
        "questions": len(items),
        "sha256": hashlib.sha256(triples.read_bytes()).hexdigest(),
    }


def write_table(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    pd.DataFrame(rows).to_csv(path, index=False, lineterminator="\n")
