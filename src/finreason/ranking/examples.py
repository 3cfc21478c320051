"""The questions that a ranker trains on, and their order."""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor

from finreason.program.reward import Reward
from finreason.ranking.judging import checks_of
from finreason.ranking.packing import Packed, Packer
from finreason.ranking.records import Pool, Question, Scores


class Example(NamedTuple):
    packed: Packed
    gold: int
    rewards: Tensor  # [candidate]
    reference: Tensor | None  # [candidate]: SFT's log-probabilities, once there is an SFT


def example(question: Question, pool: Pool, packer: Packer, reward: Reward, reference: Scores | None) -> Example:
    rewards = torch.tensor([reward.total(checks) for checks in checks_of(question, pool, reward)])
    log_probabilities = torch.tensor(reference.scores).log_softmax(0) if reference else None
    return Example(packer.pack(question, pool), pool.gold, rewards, log_probabilities)


def mistakes(examples: Sequence[Example]) -> list[Example]:
    return [item for item in examples if item.reference is not None and item.reference.argmax() != item.gold]


def batches(examples: Sequence[Example], size: int, seed: int) -> Iterator[list[Example]]:
    """Without end, in a new order each time round."""
    stream = (item for epoch in count() for item in Random(f"{seed}:{epoch}").sample(examples, len(examples)))
    while True:
        yield list(islice(stream, size))
