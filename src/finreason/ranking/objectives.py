"""The five objectives, each as the loss for one question."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from finreason.ranking.settings import Objective

# The epsilon of Equation 4.
STD_FLOOR = 1e-4
CRITIC_WEIGHT = 0.5


class Trial(NamedTuple):
    """What is fixed of a question once its actions are drawn. Policies are log-probabilities [candidate]."""

    gold: int
    reference: Tensor  # SFT's policy
    sampling: Tensor  # the policy that drew the actions
    expected: Tensor  # the reward that the critic then expected
    actions: Tensor  # [sample]
    rewards: Tensor  # [sample]


class Outcome(NamedTuple):
    loss: Tensor
    advantages: Tensor | None = None  # [sample]
    clipped: Tensor | None = None  # [sample]


def sft(policy: Tensor, value: Tensor, trial: Trial, settings: Objective) -> Outcome:
    return Outcome(-policy[trial.gold])


def ppo(policy: Tensor, value: Tensor, trial: Trial, settings: Objective) -> Outcome:
    """Equation 3. An episode is one action, so the generalised advantage is the reward less the critic's value."""
    advantages = trial.rewards - trial.expected
    ratios = (policy - trial.sampling)[trial.actions].exp()
    bounded = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    gain = torch.minimum(ratios * advantages, bounded * advantages).mean()
    critic_error = (value - trial.rewards).square().mean()
    loss = -gain + settings.kl_weight * kl(policy, trial.reference) + CRITIC_WEIGHT * critic_error
    return Outcome(loss, advantages, ratios != bounded)


def grpo(policy: Tensor, value: Tensor, trial: Trial, settings: Objective) -> Outcome:
    """Equation 4, with one update for each draw."""
    rewards = _from_first(trial.rewards)
    advantages = (rewards - rewards.mean()) / (rewards.std() + STD_FLOOR)
    loss = -(advantages * policy[trial.actions]).mean() + settings.kl_weight * kl(policy, trial.reference)
    return Outcome(loss, advantages)


def rloo(policy: Tensor, value: Tensor, trial: Trial, settings: Objective) -> Outcome:
    rewards = _from_first(trial.rewards)
    advantages = rewards - (rewards.sum() - rewards) / (len(rewards) - 1)
    return Outcome(-(advantages * policy[trial.actions]).mean(), advantages)


def dpo(policy: Tensor, value: Tensor, trial: Trial, settings: Objective) -> Outcome:
    """Gold against what SFT picked, on a question that SFT got wrong."""
    log_ratios = policy - trial.reference
    return Outcome(-logsigmoid(settings.beta * (log_ratios[trial.gold] - log_ratios[trial.reference.argmax()])))


OBJECTIVES: dict[str, Callable[[Tensor, Tensor, Trial, Objective], Outcome]] = {
    objective.__name__: objective for objective in (sft, ppo, grpo, rloo, dpo)
}


def kl(policy: Tensor, reference: Tensor) -> Tensor:
    """Exact, as there are only eight actions."""
    return (policy.exp() * (policy - reference)).sum()


def _from_first(rewards: Tensor) -> Tensor:
    """A shift changes no advantage. This one makes those of equal rewards exactly zero."""
    return rewards - rewards[0]
