import numpy as np
import pytest

from finreason.evaluation.metrics import accuracy_metrics, ranking_metrics
from finreason.evaluation.score import PickScore
from finreason.evaluation.stats import accuracy_interval, page_bootstrap


def test_the_interval_has_the_binomial_width_and_repeats_within_a_page_do_not_narrow_it():
    pages, correct = [str(page) for page in range(400)], [True, False] * 200
    assert page_bootstrap(pages, correct) == pytest.approx((0.451, 0.549), abs=0.004)
    assert page_bootstrap(pages * 5, correct * 5) == pytest.approx(page_bootstrap(pages, correct))


def test_one_page_gives_no_interval():
    assert page_bootstrap(["p", "p"], [True, False]) == (0, 1)


def test_an_accuracy_of_0_has_a_width_and_seeds_that_disagree_add_to_it():
    pages = list(map(str, range(100)))
    assert accuracy_interval(pages, np.zeros((1, 100))) == pytest.approx((0, 0.03))
    alike, apart = (np.arange(100) < np.array(right)[:, None] for right in ([50, 50, 50], [45, 50, 55]))
    assert accuracy_interval(pages, alike * 1.0) == pytest.approx((0.4, 0.6), abs=0.011)
    assert accuracy_interval(pages, apart * 1.0) == pytest.approx((0.343, 0.657), abs=0.011)


def test_picks_become_the_measures_worked_by_hand():
    def verdict(page, reward, best_reward, top1=False, exact=False, numeric=False, logic=True):
        checks = {"top1": top1, "exact": exact, "numeric": numeric, "logic": logic}
        rewards = {"reward": reward, "best_reward": best_reward}
        return PickScore(id=page, page=page, pick=0, program="", value=0, evidence_lines_cut=0, **checks, **rewards)

    verdicts = [
        verdict("a", 2.7, 2.7, top1=True, exact=True, numeric=True),
        verdict("b", 1.7, 2.7, numeric=True),
        verdict("c", 0.8, 2.7),
        verdict("d", 0, 1.9, logic=False),
    ]
    expected = {
        "accuracy": 0.25,
        "exact_match": 0.25,
        "numeric_accuracy": 0.5,
        "logical_validity": 0.75,
        "average_reward": 1.3,
        "reward_ratio": 5.2 / 10,
        "reward_gap": 1.2,
    }
    metrics = ranking_metrics(verdicts) | accuracy_metrics([verdicts])
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
