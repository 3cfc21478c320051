"""A key-value cache whose rows advance independently."""

from typing import Any

import torch
from torch import Tensor
from transformers import Cache

GROWTH = 128


class SlotCache(Cache):
    def __init__(self, slots: int) -> None:
        super().__init__(layers=[])
        self._slots = slots
        self._stores: dict[tuple[int, str], Tensor] = {}  # each [slot, head, position, feature]

    def aim(self, first_slot: int, positions: Tensor) -> Tensor:
        """Direct the next pass, of tokens at `positions` [slot, token]. Returns its attention mask."""
        self._rows = slice(first_slot, first_slot + len(positions))
        self._positions = positions
        self._length = int(positions.max()) + 1
        return torch.arange(self._length, device=positions.device) <= positions[:, None, :, None]

    def copy(self, source: int, target: int) -> None:
        for store in self._stores.values():
            store[target] = store[source]

    def update(
        self, key_states: Tensor, value_states: Tensor, layer_idx: int, *args: Any, **kwargs: Any
    ) -> tuple[Tensor, Tensor]:
        return self._write((layer_idx, "keys"), key_states), self._write((layer_idx, "values"), value_states)

    def _write(self, name: tuple[int, str], states: Tensor) -> Tensor:
        if name not in self._stores:
            self._stores[name] = states.new_zeros(self._slots, states.shape[1], 0, states.shape[3])
        shortfall = self._length - self._stores[name].shape[2]
        if shortfall > 0:
            self._stores[name] = torch.nn.functional.pad(self._stores[name], (0, 0, 0, shortfall + GROWTH))
        rows = self._stores[name][self._rows, :, : self._length]
        return rows.scatter_(2, self._positions[:, None, :, None].expand_as(states), states)
