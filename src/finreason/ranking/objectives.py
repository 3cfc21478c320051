"""The ranking study's objectives, each as the loss for one question. `params.yaml` names them."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from finreason.config import Objective

# The epsilon of Equation 4.
STD_FLOOR = 1e-4
CRITIC_WEIGHT = 0.5


class Rollout(NamedTuple):
    """What is fixed of a question once its actions are drawn. Log-probabilities are [candidate]."""

    gold: int
    rejected: int  # the wrong candidate that the starting model likes best
    ref_logprobs: Tensor  # the starting model's
    old_logprobs: Tensor  # of the policy that drew the actions
    expected: Tensor  # the reward that the critic then expected
    actions: Tensor  # [sample]
    rewards: Tensor  # [sample]


class Outcome(NamedTuple):
    loss: Tensor
    advantages: Tensor | None = None  # [sample]
    clipped: Tensor | None = None  # [sample]


def on_mistakes[Loss: Callable[..., Outcome]](objective: Loss) -> Loss:
    """Marks an objective that trains only on the questions that the starting model gets wrong."""
    objective.__dict__["on_mistakes"] = True
    return objective


def sft(logprobs: Tensor, value: Tensor, rollout: Rollout, settings: Objective) -> Outcome:
    return Outcome(-logprobs[rollout.gold])


def ppo(logprobs: Tensor, value: Tensor, rollout: Rollout, settings: Objective) -> Outcome:
    """Equation 3. An episode is one action, so the generalised advantage is the reward less the critic's value."""
    advantages = rollout.rewards - rollout.expected
    ratios = (logprobs - rollout.old_logprobs)[rollout.actions].exp()
    bounded = ratios.clamp(1 - settings.clip, 1 + settings.clip)
    gain = torch.minimum(ratios * advantages, bounded * advantages).mean()
    critic_error = (value - rollout.rewards).square().mean()
    loss = -gain + settings.kl_weight * kl(logprobs, rollout.ref_logprobs) + CRITIC_WEIGHT * critic_error
    return Outcome(loss, advantages, ratios != bounded)


def grpo(logprobs: Tensor, value: Tensor, rollout: Rollout, settings: Objective) -> Outcome:
    """Equation 4, with one update for each draw."""
    rewards = _from_first(rollout.rewards)
    advantages = (rewards - rewards.mean()) / (rewards.std() + STD_FLOOR)
    loss = -(advantages * logprobs[rollout.actions]).mean() + settings.kl_weight * kl(logprobs, rollout.ref_logprobs)
    return Outcome(loss, advantages)


def rloo(logprobs: Tensor, value: Tensor, rollout: Rollout, settings: Objective) -> Outcome:
    rewards = _from_first(rollout.rewards)
    advantages = rewards - (rewards.sum() - rewards) / (len(rewards) - 1)
    return Outcome(-(advantages * logprobs[rollout.actions]).mean(), advantages)


@on_mistakes
def dpo(logprobs: Tensor, value: Tensor, rollout: Rollout, settings: Objective) -> Outcome:
    """Gold against what the starting model picked."""
    log_ratios = logprobs - rollout.ref_logprobs
    return Outcome(-logsigmoid(settings.beta * (log_ratios[rollout.gold] - log_ratios[rollout.rejected])))


def kl(logprobs: Tensor, ref_logprobs: Tensor) -> Tensor:
    """Exact, as there are only eight actions."""
    return (logprobs.exp() * (logprobs - ref_logprobs)).sum()


def _from_first(rewards: Tensor) -> Tensor:
    """A shift changes no advantage. This one makes those of equal rewards exactly zero."""
    return rewards - rewards[0]
