"""Every figure of a table's row, from per-item results."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, get_args

import numpy as np
import pandas as pd

from finreason.evaluation.score import ErrorKind, PickScore, Prompt, TurnScore
from finreason.evaluation.stats import accuracy_interval, page_bootstrap


def is_right(verdict: Mapping[str, Any]) -> bool:
    """A pick must be gold. Of a reply, the stated answer counts where there is to be one, or else the calculation."""
    return next((verdict[key] for key in ("top1", "stated_right", "execution") if verdict.get(key) is not None), False)


def accuracy_metrics(seeds: Sequence[Sequence[TurnScore | PickScore]]) -> dict[str, float | None]:
    """Every seed has the same items."""
    ordered = [sorted(verdicts, key=lambda verdict: verdict.id) for verdicts in seeds]
    correct = np.array([[is_right(vars(verdict)) for verdict in verdicts] for verdicts in ordered], float)
    low, high = accuracy_interval([verdict.page for verdict in ordered[0]], correct)
    spread = stdev(correct.mean(axis=1)) if len(seeds) > 1 else None
    accuracy = {"accuracy": correct.mean(), "ci_low": low, "ci_high": high, "n": correct.shape[1]}
    return accuracy | {"seeds": len(seeds), "accuracy_mean": correct.mean(), "accuracy_sd": spread}


def mean_over_seeds(seeds: Sequence[Mapping[str, float | None]]) -> dict[str, float | None]:
    """A count that they share stays whole."""
    by_name = {name: [figures[name] for figures in seeds] for name in seeds[0]}
    return {name: own[0] if len(set(own)) == 1 else _mean_of_known(own) for name, own in by_name.items()}


def reply_metrics(verdicts: Sequence[TurnScore], prompt: Prompt) -> dict[str, float | None]:
    metrics: dict[str, float | None] = {}
    if prompt != "calculation_only":
        metrics["accuracy_et"] = fmean(bool(v.stated_tolerated) for v in verdicts)
        metrics["unanswered_rate"] = fmean(v.stated is None for v in verdicts)
    if prompt == "hybrid":
        metrics["calculation_accuracy"] = fmean(bool(v.execution) for v in verdicts)
    if prompt != "final_answer":
        metrics["program_accuracy"] = fmean(bool(v.program) for v in verdicts)
        metrics["parse_rate"] = fmean(v.steps is not None for v in verdicts)
        metrics["parse_error_rate"] = fmean(v.steps is None for v in verdicts)
        metrics["mean_program_length"] = _mean_of_known(v.steps for v in verdicts)
    return metrics | {
        "mean_reply_tokens": _mean_of_known(v.tokens for v in verdicts),
        "evidence_lines_cut": sum(v.evidence_lines_cut for v in verdicts),
    }


def error_metrics(verdicts: Sequence[TurnScore]) -> dict[str, float]:
    """Shares of all turns. `right` and the kinds of error add up to 1, and `right_but_longer` is part of `right`."""
    return {
        "n": len(verdicts),
        "right": fmean(v.error is None for v in verdicts),
        "right_but_longer": fmean(v.error is None and (v.steps or 0) > (v.gold_steps or 0) for v in verdicts),
        **{kind: fmean(v.error == kind for v in verdicts) for kind in get_args(ErrorKind)},
    }


def ranking_metrics(verdicts: Sequence[PickScore]) -> dict[str, float | None]:
    picked, best = fmean(verdict.reward for verdict in verdicts), fmean(verdict.best_reward for verdict in verdicts)
    return {
        "accuracy_paper_ties": _mean_of_known(verdict.top1_or_tied for verdict in verdicts),
        "exact_match": fmean(verdict.exact for verdict in verdicts),
        "numeric_accuracy": fmean(verdict.numeric for verdict in verdicts),
        "logical_validity": fmean(verdict.logic for verdict in verdicts),
        "average_reward": picked,
        "reward_ratio": picked / best,
        "reward_gap": best - picked,
        "evidence_lines_cut": sum(verdict.evidence_lines_cut for verdict in verdicts),
    }


def bandit_metrics(runs: pd.DataFrame) -> pd.DataFrame:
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


def _mean_of_known(counts: Iterable[float | None]) -> float | None:
    known = [count for count in counts if count is not None]
    return fmean(known) if known else None


def ablation_metrics(
    verdicts: Mapping[str, Sequence[TurnScore]], reference: Mapping[str, Sequence[TurnScore]]
) -> dict[str, float]:
    """Both map a dataset to its verdicts. `change` is from the reference, over the questions of all datasets."""
    turns, others = ([turn for dataset in verdicts for turn in side[dataset]] for side in (verdicts, reference))
    changes = [bool(turn.execution) - bool(other.execution) for turn, other in zip(turns, others, strict=True)]
    low, high = (0, 0) if turns == others else page_bootstrap([turn.page for turn in turns], changes)
    return {
        "accuracy": fmean(bool(turn.execution) for turn in turns),
        "change": fmean(changes),
        "change_ci_low": low,
        "change_ci_high": high,
        "n": len(turns),
        **{f"{name}_accuracy": fmean(bool(turn.execution) for turn in own) for name, own in verdicts.items()},
    }
