"""Every figure of a table's row, from per-item results."""

from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from finreason.report.intervals import page_bootstrap
from finreason.report.verdicts import PickVerdict, TurnVerdict


def dialogue_measures(verdicts: Sequence[TurnVerdict]) -> dict[str, float | None]:
    lengths = [verdict.steps for verdict in verdicts if verdict.steps is not None]
    return {
        **_accuracy([verdict.page for verdict in verdicts], [verdict.execution for verdict in verdicts]),
        "program_accuracy": fmean(verdict.program for verdict in verdicts),
        "parse_error_rate": 1 - len(lengths) / len(verdicts),
        "mean_program_length": fmean(lengths) if lengths else None,
        "mean_reply_tokens": fmean(verdict.tokens for verdict in verdicts),
        "evidence_lines_cut": sum(verdict.evidence_lines_cut for verdict in verdicts),
    }


def ranking_measures(verdicts: Sequence[PickVerdict]) -> dict[str, float]:
    picked, best = fmean(verdict.reward for verdict in verdicts), fmean(verdict.best_reward for verdict in verdicts)
    return {
        **_accuracy([verdict.page for verdict in verdicts], [verdict.top1 for verdict in verdicts]),
        "exact_match": fmean(verdict.exact for verdict in verdicts),
        "numeric_accuracy": fmean(verdict.numeric for verdict in verdicts),
        "logical_validity": fmean(verdict.logic for verdict in verdicts),
        "average_reward": picked,
        "reward_ratio": picked / best,
        "reward_gap": best - picked,
        "evidence_lines_cut": sum(verdict.evidence_lines_cut for verdict in verdicts),
    }


def bandit_measures(runs: pd.DataFrame) -> pd.DataFrame:
    """One row an arm, from one row a seed and arm."""
    arms = runs.groupby("arm", sort=False).agg(
        true_mean=("true_mean", "first"),
        estimate=("estimate", "mean"),
        estimate_sd=("estimate", "std"),
        share_of_pulls=("share_of_pulls", "mean"),
        share_of_last_pulls=("share_of_last_pulls", "mean"),
        regret=("regret", "mean"),
    )
    totals = runs.groupby("seed")["regret"].sum()
    return arms.reset_index().assign(total_regret=totals.mean(), total_regret_sd=totals.std(), seeds=len(totals))


def _accuracy(pages: list[str], correct: list[bool]) -> dict[str, float]:
    low, high = page_bootstrap(pages, correct)
    return {"accuracy": fmean(correct), "ci_low": low, "ci_high": high, "n": len(correct)}
