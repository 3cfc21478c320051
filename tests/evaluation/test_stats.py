"""Coverage and false verdicts, by simulation."""

import numpy as np
import pandas as pd
import pytest

from finreason.evaluation.stats import Effect, Variance, holm, judge_claim, paired_effect, pooled_variance, seed_effect

PAGES, TURNS, RUNS = 100, 3, 400
INDEX = pd.MultiIndex.from_product([range(PAGES), range(TURNS)], names=["page", "id"])


def simulated(rng, effect, seed_spreads, seeds):
    """The first two of several methods, which differ by page and by seed, with the variance of all pooled."""
    chances = 0.5 + rng.normal(0, 1, (len(seed_spreads), 1, 1, seeds)) * np.reshape(seed_spreads, (-1, 1, 1, 1))
    chances = chances + rng.uniform(-0.1, 0.1, (len(seed_spreads), PAGES, 1, 1))
    chances[0] += effect
    luck = rng.random((PAGES, TURNS, 1))
    luck = np.where(rng.random((*chances.shape[:2], TURNS, seeds)) < 0.05, rng.random(), luck)
    right = (luck < chances).reshape(len(seed_spreads), -1, seeds).astype(float)
    pooled = pooled_variance(right.mean(axis=1)) if seeds > 1 else None
    return paired_effect(pd.DataFrame(right[0] - right[1], INDEX), pooled and Variance(2 * pooled.value, pooled.df))


@pytest.mark.parametrize(
    ("seeds", "seed_spreads", "least"),
    [
        (1, [0, 0], 0.93),
        (3, [0] * 6, 0.93),
        (3, [0.04] * 6, 0.93),
        (5, [0.04] * 6, 0.93),
        (3, [0, 0, 0.1, 0, 0, 0], 0.93),
        (3, [0.06, *[0.01] * 5], 0.88),
    ],
)
def test_intervals_cover_the_true_effect(seeds, seed_spreads, least):
    rng = np.random.default_rng(0)
    intervals = [simulated(rng, 0.05, seed_spreads, seeds).interval() for _ in range(RUNS)]
    covered = np.mean([low <= 0.05 <= high for low, high in intervals])
    assert least <= covered


@pytest.mark.parametrize("seeds", [1, 3])
@pytest.mark.parametrize(("effect", "false"), [(0, {"supported", "contradicted"}), (0.03, {"not_replicated"})])
def test_a_false_verdict_is_rare_and_others_are_reached(seeds, effect, false):
    rng = np.random.default_rng(1)
    effects = (simulated(rng, effect, [0.02 * (seeds > 1)] * 6, seeds) for _ in range(RUNS))
    verdicts = pd.Series([judge_claim([own], 0, 0.03, above=True).verdict for own in effects])
    assert verdicts.isin(false).mean() <= (0.025 if effect else 0.05)
    assert (verdicts == ("supported" if effect else "not_replicated")).mean() > 0.05


@pytest.mark.parametrize(("won", "lost"), [(1, 1), (3, 3), (1, 0), (3, 0), (6, 1)])
@pytest.mark.parametrize("together", [1, TURNS], ids=["turns", "whole pages"])
def test_intervals_cover_with_few_discordant_items(won, lost, together):
    rng, units = np.random.default_rng(2), PAGES * TURNS // together
    chances = np.array([won, units - won - lost, lost]) / units
    draws = (rng.choice([1.0, 0, -1], units, p=chances).repeat(together) for _ in range(RUNS // 2))
    intervals = [paired_effect(pd.DataFrame(differences, INDEX)).interval() for differences in draws]
    covered = np.mean([low <= (won - lost) / units <= high for low, high in intervals])
    assert covered >= 0.94


@pytest.mark.parametrize("difference", [0.0, 1.0])
@pytest.mark.parametrize("seeds", [1, 3])
def test_five_identical_items_decide_nothing(difference, seeds):
    index = pd.MultiIndex.from_product([range(5), [0]], names=["page", "id"])
    effect = paired_effect(pd.DataFrame(np.full((5, seeds), difference), index))
    for threshold, claimed, above in ((0, 0.02, True), (0.02, 0, False)):
        found = judge_claim([effect], threshold, claimed, above=above)
        assert (found.verdict, found.p_value > 0.05) == ("inconclusive", True)


def test_an_interval_over_three_seeds_covers_and_has_a_width():
    rng = np.random.default_rng(0)
    intervals = [seed_effect(pd.Series(rng.normal(1, 0.1, 3))).interval() for _ in range(1000)]
    assert np.mean([low <= 1 <= high for low, high in intervals]) == pytest.approx(0.95, abs=0.02)
    assert seed_effect(pd.Series([0.1] * 3)).interval()[0] < 0


def test_the_detectable_effect_is_found_four_times_in_five():
    effect = Effect(0, 0.01, 1000, 1)
    estimates = np.random.default_rng(0).normal(effect.detectable(), 0.01, 2000)
    assert np.mean(estimates > effect.interval()[1]) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(
    ("values", "threshold", "claimed", "verdict"),
    [
        ([0.1], 0, 0.355, "supported"),
        ([-0.1], 0, 0.355, "contradicted"),
        ([-0.004], 0, 0.355, "not_replicated"),
        ([-0.004], 0, 0.007, "inconclusive"),
        ([0.1, 0.01], 0, 0.02, "inconclusive"),
        ([-0.02], 0.02, 0, "supported"),
        ([0.01], 0.02, 0, "inconclusive"),
        ([0.03], 0.02, 0, "not_replicated"),
        ([-0.1, 0.1], 0.02, 0, "contradicted"),
    ],
)
def test_the_verdict_follows_the_interval_and_agrees_with_the_p_value(values, threshold, claimed, verdict):
    effects = [Effect(value, 0.01, 100, 1) for value in values]
    found = judge_claim(effects, threshold, claimed, above=claimed > threshold)
    assert (found.verdict, found.p_value < 0.05) == (verdict, verdict in ("supported", "contradicted"))
    assert found.ci_low < found.effect < found.ci_high


def test_holm_counts_a_missing_p_value_in_its_family():
    adjusted = holm(pd.Series([0.04, np.nan, 0.01, 0.011, 0.9])).sort_index()
    assert adjusted.tolist() == pytest.approx([0.12, np.nan, 0.05, 0.05, 1], nan_ok=True)
