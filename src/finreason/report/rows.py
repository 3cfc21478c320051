"""A row's figures, from the per-item files that its part keeps. Building a table and checking one both call this."""

from pathlib import Path

from finreason.files import read_lines
from finreason.report.measures import error_measures, ranking_measures, reply_measures
from finreason.report.parts import over_seeds, seed_files, verdicts_beside
from finreason.report.verdicts import PickVerdict, Prompt, TurnVerdict

Figures = dict[str, float | None]


def row_figures(kept: Path, prompt: Prompt = "calculation_only") -> Figures:
    first, *others = (_of_one_seed(file, prompt) for file in seed_files(kept))
    return first | over_seeds([figures["accuracy"] or 0.0 for figures in (first, *others)])


def error_figures(kept: Path) -> Figures:
    return dict(error_measures(read_lines(verdicts_beside(kept), TurnVerdict)))


def _of_one_seed(kept: Path, prompt: Prompt) -> Figures:
    if kept.suffix == ".jsonl":
        return dict(ranking_measures(read_lines(kept, PickVerdict)))
    return reply_measures(read_lines(verdicts_beside(kept), TurnVerdict), prompt)
