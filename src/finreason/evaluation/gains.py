"""What each method gains from starts of different accuracy, which tests Kim et al.'s main hypothesis."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from finreason.evaluation.items import read_items, weighted_sum
from finreason.evaluation.parts import read_table
from finreason.evaluation.stats import paired_effect

NAMES = ["model", "method", "setting", "sft_questions", "learning_rate", "steps", "moved"]


def gain_row(trials: Path, before: Sequence[Path], after: Sequence[Path]) -> dict[str, object]:
    """From a run's sweep, and each seed's picks at its start and at its end."""
    first, last = (
        pd.concat([read_items(f)["right"] for f in own], axis=1, ignore_index=True) for own in (before, after)
    )
    effect = paired_effect(weighted_sum([(1, last), (-1, first)]))
    low, high = effect.interval()
    chosen = read_table(trials).query("chosen").iloc[0]
    accuracies = {"start_accuracy": first.to_numpy().mean(), "end_accuracy": last.to_numpy().mean()}
    gain = {"gain": effect.value, "gain_ci_low": low, "gain_ci_high": high, "n": effect.n, "seeds": effect.seeds}
    return {name: chosen[name] for name in NAMES} | accuracies | gain
