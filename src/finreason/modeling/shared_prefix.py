"""Runs the start that a batch's rows have in common once, not once a row."""

from typing import Any

import torch
from torch import Tensor

from finreason.modeling.context import check_length


def hidden_states(backbone: Any, input_ids: Tensor) -> Tensor:
    """Those of a causal backbone's plain pass over right-padded rows: [row, token, feature]."""
    rows, length = input_ids.shape
    if rows == 1:
        plain: Tensor = backbone(input_ids=input_ids, use_cache=False).last_hidden_state
        return plain
    shared = int((input_ids == input_ids[0]).all(0).cumprod(0).sum())
    positions = torch.arange(length, device=input_ids.device).expand(rows, length)
    owners = torch.arange(rows, device=input_ids.device)[:, None].expand(rows, length)
    # The first row is kept whole, and the others add what follows the prefix.
    kept = (owners == 0) | (positions >= shared)
    position, owner = positions[kept], owners[kept]
    visible = (position <= position[:, None]) & ((position < shared) | (owner == owner[:, None]))
    check_length(backbone.config, length)
    states: Tensor = backbone(
        input_ids=input_ids[kept][None],
        position_ids=position[None],
        attention_mask=visible[None, None],
        use_cache=False,
    ).last_hidden_state
    return states[0, torch.where(kept, kept.flatten().cumsum(0).view(rows, length) - 1, positions)]
