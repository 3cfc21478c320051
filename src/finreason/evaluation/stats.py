"""Intervals that count the luck of the report pages and of the seeds, and the rule that gives a claim its verdict."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
lazy from scipy.special import fdtri, stdtr, stdtrit

RESAMPLES, BATCH = 10_000, 50
ALPHA, POWER = 0.05, 0.8
POOLING_QUANTILE = 0.9

Verdict = Literal["supported", "contradicted", "not_replicated", "inconclusive", "untested"]


def page_bootstrap(pages: Sequence[str], correct: Sequence[float]) -> tuple[float, float]:
    """A 95% percentile interval for a mean. Pages are resampled, as errors on one page go together."""
    totals = pd.DataFrame({"page": pages, "correct": correct}).groupby("page")["correct"].agg(["sum", "count"])
    if len(totals) < 2:
        return 0.0, 1.0
    low, high = np.quantile(_resampled_means(totals), [0.025, 0.975])
    # Where all pages agree, up to three in so many may still differ.
    unseen = 3 / len(totals) if np.isclose(low, high) else 0
    return float(low - unseen), float(high + unseen)


def _resampled_means(pages: pd.DataFrame) -> NDArray[np.float64]:
    """From each page's `sum` and `count`. In batches, which bounds the memory."""
    draw, sums, counts = np.random.default_rng(0), pages["sum"].to_numpy(), pages["count"].to_numpy()
    batches = (draw.integers(len(pages), size=(BATCH, len(pages))) for _ in range(RESAMPLES // BATCH))
    return np.concatenate([sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1) for drawn in batches])


def accuracy_interval(pages: Sequence[str], correct: NDArray[np.float64]) -> tuple[float, float]:
    """For the mean of `correct` [seed, item]. The pages' margins and the seeds' add as squares."""
    mean, seeds = correct.mean(), len(correct)
    low, high = page_bootstrap(pages, correct.mean(axis=0).tolist())
    error = correct.mean(axis=1).std(ddof=1) / np.sqrt(seeds) if seeds > 1 else 0
    margin = error * stdtrit(seeds - 1, 1 - ALPHA / 2) if error else 0
    return max(0.0, mean - np.hypot(mean - low, margin)), min(1.0, mean + np.hypot(high - mean, margin))


class Variance(NamedTuple):
    value: float
    df: float


class Effect(NamedTuple):
    value: float
    error: float  # the standard error; infinite where nothing can be said
    df: float
    seeds: int
    n: int | None = None
    page_error: float = 0  # what more seeds would leave of the error

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        margin = self.error * stdtrit(self.df, 1 - alpha / 2)
        return self.value - margin, self.value + margin

    def p_value(self, threshold: float) -> float:
        """Two-sided, for the effect being `threshold`."""
        return float(2 * stdtr(self.df, -abs(self.value - threshold) / self.error))

    def detectable(self) -> float:
        """The smallest effect whose interval would exclude 0 in four runs of five."""
        return float(self.error * stdtrit(self.df, [1 - ALPHA / 2, POWER]).sum())


def paired_effect(differences: pd.DataFrame, pooled: Variance | None = None) -> Effect:
    """Of per-item differences: one row an item, indexed by page and id, and one column a seed.

    The variance between pages and that between seeds are added, with Satterthwaite's degrees of freedom.
    """
    pages = differences.mean(axis=1).groupby(level="page").agg(["sum", "count"]).to_numpy()
    (items, seeds), by_seed = differences.shape, differences.to_numpy().mean(axis=0) if len(pages) else np.zeros(1)
    mean = float(by_seed.mean())
    if len(pages) < 2:
        return Effect(mean, np.inf, 1, seeds, items)
    # Two more discordant pages, one won and one lost, keep a few from looking certain. Where none is, they are whole.
    size, discordant = items / len(pages), pages[~np.isclose(pages[:, 0], 0), 0]
    floor = 2 * ((max(1, np.mean(discordant**2)) if len(discordant) else size**2) + (mean * size) ** 2)
    squares = ((pages[:, 0] - mean * pages[:, 1]) ** 2).sum() * len(pages) / (len(pages) - 1)
    parts = [Variance((squares + floor) / items**2, len(pages) - 1)]
    if seeds > 1:
        between = _steadied(Variance(by_seed.var(ddof=1), seeds - 1), pooled)
        parts.append(Variance(between.value / seeds, between.df))
    variance = sum(part.value for part in parts)
    df = variance**2 / sum(part.value**2 / part.df for part in parts)
    return Effect(mean, float(np.sqrt(variance)), float(df), seeds, items, float(np.sqrt(parts[0].value)))


def _steadied(own: Variance, pooled: Variance | None) -> Variance:
    """A few seeds say little of their spread, so the study's counts too, unless this one is plainly larger."""
    if pooled is None or own.value > pooled.value * fdtri(own.df, pooled.df, POOLING_QUANTILE):
        return own
    return Variance(max(own.value, pooled.value), pooled.df)


def pooled_variance(means: NDArray[np.float64]) -> Variance:
    """Of `means` [method, seed], less what a method or a seed has in common."""
    residuals = means - means.mean(axis=0) - means.mean(axis=1, keepdims=True) + means.mean()
    df = (means.shape[0] - 1) * (means.shape[1] - 1)
    return Variance(float((residuals**2).sum() / df), df)


def seed_effect(values: pd.Series[float]) -> Effect:
    """Of one figure a seed. Where all agree, one in so many may still differ."""
    seeds = len(values)
    error = (values.std() / np.sqrt(seeds) if values.nunique() > 1 else 1 / seeds) if seeds > 1 else np.inf
    return Effect(float(values.mean()), float(error), max(seeds - 1, 1), seeds)


class Judgement(NamedTuple):
    effect: float
    ci_low: float
    ci_high: float
    p_value: float
    seeds: int
    verdict: Verdict


def judge_claim(effects: Sequence[Effect], threshold: float, claimed: float, *, above: bool) -> Judgement:
    """The claim is that every effect is above `threshold`, or every one below it, and as far as `claimed`.

    Of several effects the least favourable counts. All must hold and any may fail, so that side is corrected for
    their number.
    """
    if not above:
        mirrored = [effect._replace(value=-effect.value) for effect in effects]
        found = judge_claim(mirrored, -threshold, -claimed, above=True)
        return found._replace(effect=-found.effect, ci_low=-found.ci_high, ci_high=-found.ci_low)
    low = min(effect.interval()[0] for effect in effects)
    high = min(effect.interval(ALPHA / len(effects))[1] for effect in effects)
    against = [len(effects) * effect.p_value(threshold) for effect in effects if effect.value <= threshold]
    p_value = min(1, *against) if against else max(effect.p_value(threshold) for effect in effects)
    verdict: Verdict = "not_replicated" if high < claimed else "inconclusive"
    verdict = "supported" if low > threshold else "contradicted" if high < threshold else verdict
    value, seeds = min(effect.value for effect in effects), min(effect.seeds for effect in effects)
    return Judgement(value, low, high, p_value, seeds, verdict)


def holm(p_values: pd.Series[float]) -> pd.Series[float]:
    """A missing one still counts towards the family."""
    ordered = p_values.sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
