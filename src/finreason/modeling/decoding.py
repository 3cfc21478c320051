"""Unconstrained greedy decoding of many chats at once.

Each chat keeps its cache from turn to turn, and a finished chat's slot goes to the next at once.
"""

from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from finreason.modeling.settings import Decoding
from finreason.modeling.slots import SlotCache

Result = TypeVar("Result")

# Yields at least one prompt, is sent each reply without its end token, and returns its result.
Script = Generator[list[int], list[int], Result]


@dataclass
class _Slot:
    index: int
    script: Script[Any]
    cached: list[int]
    reply: list[int] = field(default_factory=list)


def decode(
    model: torch.nn.Module, scripts: Iterable[Script[Result]], end_token: int, settings: Decoding
) -> Iterator[Result]:
    """The scripts' results, in order. Work stops when the caller stops reading."""
    batch = _Batch(model, settings.batch_size)
    waiting = enumerate(scripts)
    finished: dict[int, Result] = {}
    due = 0
    for _, (index, script) in zip(range(settings.batch_size), waiting, strict=False):
        batch.start(len(batch.slots), index, script)
    while batch.slots:
        # Backwards, as closing a slot moves the last one into its place.
        for row in reversed(range(len(batch.slots))):
            while row < len(batch.slots) and _is_complete(batch.slots[row].reply, end_token, settings):
                slot = batch.slots[row]
                try:
                    batch.read(row, slot.script.send([token for token in slot.reply if token != end_token]))
                except StopIteration as stop:
                    finished[slot.index] = stop.value
                    if following := next(waiting, None):
                        batch.start(row, *following)
                    else:
                        batch.close(row)
        while due in finished:
            yield finished.pop(due)
            due += 1
        batch.advance()


def _is_complete(reply: list[int], end_token: int, settings: Decoding) -> bool:
    return reply[-1] == end_token or len(reply) >= settings.max_new_tokens


class _Batch:
    def __init__(self, model: torch.nn.Module, size: int) -> None:
        self._model = model
        self._device = next(model.parameters()).device
        self._cache = SlotCache(size)
        self.slots: list[_Slot] = []

    def start(self, row: int, index: int, script: Script[Any]) -> None:
        """Begin from what another chat left in the cache, as they share their instructions."""
        if row == len(self.slots):
            self._cache.copy(0, row)
            self.slots.append(_Slot(index, script, list(self.slots[0].cached) if row else []))
        else:
            self.slots[row] = _Slot(index, script, self.slots[row].cached)
        self.read(row, next(script))

    def close(self, row: int) -> None:
        last = self.slots.pop()
        if row < len(self.slots):
            self._cache.copy(len(self.slots), row)
            self.slots[row] = last

    def read(self, row: int, prompt: list[int]) -> None:
        """Run the part of the prompt that is not cached, and begin the reply."""
        slot = self.slots[row]
        known = 0
        while known < min(len(slot.cached), len(prompt) - 1) and slot.cached[known] == prompt[known]:
            known += 1
        slot.reply = self._next_tokens(row, [prompt[known:]], [list(range(known, len(prompt)))])
        slot.cached = list(prompt)

    def advance(self) -> None:
        if not self.slots:
            return
        tokens = self._next_tokens(0, [s.reply[-1:] for s in self.slots], [[len(s.cached)] for s in self.slots])
        for slot, token in zip(self.slots, tokens, strict=True):
            slot.cached.append(slot.reply[-1])
            slot.reply.append(token)

    @torch.no_grad()
    def _next_tokens(self, first_row: int, ids: list[list[int]], positions: list[list[int]]) -> list[int]:
        position_ids = torch.tensor(positions, device=self._device)
        output = self._model(
            input_ids=torch.tensor(ids, device=self._device),
            position_ids=position_ids,
            attention_mask=self._cache.aim(first_row, position_ids),
            cache=self._cache,
            logits_to_keep=1,
        )
        tokens: list[int] = output.logits[:, -1].argmax(-1).tolist()
        return tokens
