"""What the writer knows of values: their own size, and how two of them stand to each other."""

import math

import torch
from torch import Tensor

from finreason.answering.programs.actions import OPERATIONS, Place

# The layout of `Operand.traits`. What is unknown is NaN, which equals nothing.
TRAITS = len(Place._fields) + 4
NO_TRAITS = [math.nan] * TRAITS
VALUE_FEATURES = 7 + len(OPERATIONS)
RELATIONS = 21


def value_features(traits: Tensor) -> Tensor:
    """From [..., trait] to [..., feature]."""
    *_, percent, value, _, _, operation = traits.unbind(-1)
    size = value.abs()
    own = [_magnitude(value) / 4, value < 0, value == 0, size < 1, size < 0.01, value == value.round(), percent == 1]
    operations = operation[..., None] == torch.arange(len(OPERATIONS))
    return torch.cat([torch.stack(own, -1), operations], -1).nan_to_num(0)


def relations(earlier: Tensor, offered: Tensor) -> Tensor:
    """Between an operand that was pointed at and one on offer. Both are [..., trait], and broadcast."""
    line, column, year, order, scale, percent, *_ = (offered - earlier).unbind(-1)
    *_, value, first, second, _ = earlier.abs().unbind(-1)
    size = offered[..., len(Place._fields)].abs()
    ratio = (_magnitude(size) - _magnitude(value)).clamp(-4, 4)
    features = [
        *(line == 0, line == 2, line == -2, line % 2 == 0, column == 0, order.sign(), order.abs() == 1),
        *(year == 0, year == 1, year == -1, year.sign(), scale, scale == 0, percent == 0),
        *(size == value, size == first, size == second, ratio / 2, ratio.abs() / 2, ratio.sign(), ratio.abs() < 0.15),
    ]
    return torch.stack(features, -1).nan_to_num(0)


def _magnitude(value: Tensor) -> Tensor:
    return value.abs().clamp(1e-4, 1e12).log10()
