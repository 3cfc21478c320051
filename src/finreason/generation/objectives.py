"""The dialogue study's objectives, each as the loss for a batch of pairs. `params.yaml` names them."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import logsigmoid

from finreason.config import Objective


class Pairs(NamedTuple):
    """Each [pair]. Gold is chosen, and the starting model's wrong reply rejected. Log-probabilities are summed."""

    chosen_logprobs: Tensor
    rejected_logprobs: Tensor
    ref_chosen_logprobs: Tensor
    ref_rejected_logprobs: Tensor
    chosen_lengths: Tensor  # in tokens
    rejected_lengths: Tensor

    @property
    def margins(self) -> Tensor:
        """How much further the chosen reply has risen from the reference than the rejected one."""
        return (self.chosen_logprobs - self.ref_chosen_logprobs) - (self.rejected_logprobs - self.ref_rejected_logprobs)


def dpo(pairs: Pairs, settings: Objective) -> Tensor:
    """With Park et al.'s length term, whose weight is 0 unless the run gives one."""
    longer = pairs.chosen_lengths - pairs.rejected_lengths
    return -logsigmoid(settings.beta * pairs.margins + settings.length_alpha * longer)


def ldpo(pairs: Pairs, settings: Objective) -> Tensor:
    """The same, where the weight is `dpo.length_alpha` unless the run gives one."""
    return dpo(pairs, settings)


def sft(pairs: Pairs, settings: Objective) -> Tensor:
    """The control: more SFT on the same turns, per token."""
    return -pairs.chosen_logprobs / pairs.chosen_lengths


def dpo_nll(pairs: Pairs, settings: Objective, *, nll_weight: float = 1.0) -> Tensor:
    """With a likelihood term, which keeps the chosen reply from falling with the rejected one."""
    return dpo(pairs, settings) + nll_weight * sft(pairs, settings)
