"""What each part of `best` is worth, from paired per-item results."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from finreason.report.intervals import page_bootstrap
from finreason.report.verdicts import TurnVerdict


def ablation_measures(
    verdicts: Mapping[str, Sequence[TurnVerdict]], reference: Mapping[str, Sequence[TurnVerdict]]
) -> dict[str, float]:
    """Both map a dataset to its verdicts. `change` is from the reference, over the questions of all datasets."""
    turns, others = ([turn for dataset in verdicts for turn in side[dataset]] for side in (verdicts, reference))
    changes = [bool(turn.execution) - bool(other.execution) for turn, other in zip(turns, others, strict=True)]
    low, high = page_bootstrap([turn.page for turn in turns], changes)
    return {
        "accuracy": fmean(bool(turn.execution) for turn in turns),
        "change": fmean(changes),
        "change_ci_low": low,
        "change_ci_high": high,
        "n": len(turns),
        **{f"{name}_accuracy": fmean(bool(turn.execution) for turn in own) for name, own in verdicts.items()},
    }
