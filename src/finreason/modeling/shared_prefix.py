"""Runs the start that a batch's rows have in common once, not once a row."""

from typing import Any

import torch
from torch import Tensor


def share_prefix(backbone: Any) -> None:
    """Make a causal backbone do so for right-padded `input_ids`. Its hidden states stay the same."""
    plain_forward = backbone.forward

    def forward(input_ids: Tensor, **options: Any) -> Any:
        rows, length = input_ids.shape
        shared = int((input_ids == input_ids[0]).all(0).cumprod(0).sum())
        positions = torch.arange(length, device=input_ids.device).expand(rows, length)
        owners = torch.arange(rows, device=input_ids.device)[:, None].expand(rows, length)
        # The first row is kept whole, and the others add what follows the prefix.
        kept = (owners == 0) | (positions >= shared)
        position, owner = positions[kept], owners[kept]
        visible = (position <= position[:, None]) & ((position < shared) | (owner == owner[:, None]))
        output = plain_forward(
            input_ids=input_ids[kept][None], position_ids=position[None], attention_mask=visible[None, None], **options
        )
        places = torch.where(kept, kept.flatten().cumsum(0).view(rows, length) - 1, positions)
        output.last_hidden_state = output.last_hidden_state[0, places]
        return output

    backbone.forward = forward
