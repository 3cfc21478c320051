"""Confidence intervals that respect how questions cluster on report pages."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import bootstrap

RESAMPLES = 10_000


def page_bootstrap(pages: Sequence[str], correct: Sequence[float]) -> tuple[float, float]:
    """A 95% percentile interval for a mean. Pages are resampled, as errors on one page go together."""
    totals = pd.DataFrame({"page": pages, "correct": correct}).groupby("page")["correct"].agg(["sum", "count"])
    if len(totals) < 2:
        return 0.0, 1.0
    interval = bootstrap(
        (totals["sum"].to_numpy(), totals["count"].to_numpy()),
        lambda right, asked, axis: right.sum(axis) / asked.sum(axis),
        paired=True,
        n_resamples=RESAMPLES,
        batch=50,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(interval.low), float(interval.high)
