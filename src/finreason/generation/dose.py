"""How far training has moved a model that writes programs, on examples that it was trained on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from finreason.models.logprobs import reply_reader

# Each takes a pass of two models.
MEASURED_EXAMPLES = 24


class Example(NamedTuple):
    prompt: list[int]
    replies: list[list[int]]  # gold first


class Likelihoods(NamedTuple):
    sums: Tensor  # [example, reply]: log-probabilities
    along_gold: Tensor  # [token, vocabulary]: log-probabilities, for every example's gold reply in turn


def evenly_spaced[Item](items: Sequence[Item]) -> Sequence[Item]:
    return items[:: -(-len(items) // MEASURED_EXAMPLES)]


def likelihoods(policy: Any, examples: Sequence[Example]) -> Likelihoods:
    log_probabilities, sums, along_gold = reply_reader(policy), [], []
    for prompt, replies in examples:
        rows = log_probabilities(prompt, replies)
        sums.append([own[range(len(reply)), reply].sum().item() for own, reply in zip(rows, replies, strict=True)])
        along_gold.append(rows[0])
    return Likelihoods(torch.tensor(sums), torch.cat(along_gold))


def change(before: Likelihoods, after: Likelihoods) -> dict[str, float]:
    """Means over the examples. The KL is exact at each token of the gold reply, and summed over them."""
    divergence = (after.along_gold.exp() * (after.along_gold - before.along_gold)).sum() / len(after.sums)
    return {"final_kl": divergence.item(), "chosen_gain": (after.sums - before.sums)[:, 0].mean().item()}
