"""Epsilon-greedy with the incremental update, for many seeds side by side."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from finreason.bandit.settings import ARMS, Bandit


class Runs(NamedTuple):
    pulls: NDArray[np.int8]  # [episode, seed]: the arm
    rewards: NDArray[np.bool_]  # [episode, seed]
    estimates: NDArray[np.float64]  # [seed, arm], at the end


def exploration_rate(episode: int, settings: Bandit) -> float:
    return settings.epsilon * (1 - episode / settings.episodes)


def play(chances: NDArray[np.float64], settings: Bandit, seed: int) -> Runs:
    """Each episode draws one row of `chances` [question, arm]. The step size is one over the arm's pulls."""
    rng = np.random.default_rng(seed)
    seeds, (questions, arms) = np.arange(settings.seeds), chances.shape
    estimates, counts = np.zeros((2, settings.seeds, arms))
    pulls = np.zeros((settings.episodes, settings.seeds), dtype=np.int8)
    rewards = np.zeros_like(pulls, dtype=np.bool_)
    for episode in range(settings.episodes):
        # Ties go by lot, or the first arm would start ahead.
        is_best = estimates == estimates.max(axis=1, keepdims=True)
        greedy = (is_best + rng.random(is_best.shape)).argmax(axis=1)
        explores = rng.random(settings.seeds) < exploration_rate(episode, settings)
        arm = np.where(explores, rng.integers(arms, size=settings.seeds), greedy)
        reward = rng.random(settings.seeds) < chances[rng.integers(questions, size=settings.seeds), arm]
        counts[seeds, arm] += 1
        estimates[seeds, arm] += (reward - estimates[seeds, arm]) / counts[seeds, arm]
        pulls[episode], rewards[episode] = arm, reward
    return Runs(pulls, rewards, estimates)


def by_seed_and_arm(runs: Runs, true_means: NDArray[np.float64], window: int) -> pd.DataFrame:
    """An arm's regret is its pulls times its shortfall from the best arm's true mean."""
    frames = []
    for index, arm in enumerate(ARMS):
        pulled = runs.pulls == index
        columns = {
            "seed": np.arange(pulled.shape[1]),
            "arm": arm,
            "true_mean": true_means[index],
            "estimate": runs.estimates[:, index],
            "share_of_pulls": pulled.mean(axis=0),
            "share_of_last_pulls": pulled[-window:].mean(axis=0),
            "regret": pulled.sum(axis=0) * (true_means.max() - true_means[index]),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames)


def moving_average(runs: Runs, window: int) -> pd.DataFrame:
    """Of the reward: its mean over the seeds, the range that holds 95% of them, and the first seed's."""
    averages = pd.DataFrame(runs.rewards).rolling(min(window, len(runs.rewards))).mean().dropna()
    low, high = np.quantile(averages, [0.025, 0.975], axis=1)
    columns = {"mean": averages.mean(axis=1), "low": low, "high": high, "first_seed": averages[0]}
    return pd.DataFrame({"episode": averages.index + 1, **columns})
