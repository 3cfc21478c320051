"""Unconstrained greedy decoding of many chats at once.

Each chat keeps its cache from turn to turn, and a finished chat's slot goes to the next. A pass also checks a guess at
the next few tokens, and keeps those that the model would have chosen, so a guess saves passes and changes no reply.
A model or a turn that packing does not suit goes through Transformers' `generate`, one prompt at a time.
"""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch

from finreason.config import Decoding
from finreason.models.fast_paths import check_length, packable_length
from finreason.models.packed import Chunk, PackedModel, suits_packing

# On a CPU, a pass this long gains nothing from more chats, whose work is lost if the caller stops reading.
FULL_PASS = 192
# A pass this short mostly waits for the weights, so a wrong guess costs little.
SPARE_TOKENS = 24
LONGEST_MATCH = 8

_PACKABLE = WeakKeyDictionary[torch.nn.Module, int]()


class Prompt(NamedTuple):
    ids: list[int]
    likely_reply: Sequence[int] = ()


# Yields prompts, is sent each reply without its end token, and returns its result.
type Script[Result] = Generator[Prompt, list[int], Result]


@dataclass
class _Chat:
    index: int
    script: Script[Any]
    prompt: Prompt
    reply: list[int] = field(default_factory=list)

    @property
    def ids(self) -> list[int]:
        return self.prompt.ids + self.reply

    def guess(self, *, may_waste: bool) -> Sequence[int]:
        likely = self.prompt.likely_reply
        if likely and list(likely[: len(self.reply)]) == self.reply:
            return likely[len(self.reply) :]
        return _repeated(self.ids, min(len(self.reply), LONGEST_MATCH)) if may_waste else ()


def decode[Result](
    model: torch.nn.Module, scripts: Iterable[Script[Result]], end_token: int, settings: Decoding
) -> Iterator[Result]:
    """The scripts' results, in order. Work stops when the caller stops reading."""
    if model not in _PACKABLE:
        _PACKABLE[model] = packable_length(model.config) if suits_packing(model) else 0
    longest_prompt = _PACKABLE[model] - settings.max_new_tokens
    packed = PackedModel(model, settings.batch_size)
    full_pass = FULL_PASS if next(model.parameters()).is_cpu else math.inf
    waiting = enumerate(scripts)
    cached: list[list[int]] = [[]]  # the tokens in each slot's cache
    chats: dict[int, _Chat] = {}
    finished: dict[int, Result] = {}

    def next_turn(slot: int, index: int, script: Script[Result], reply: Any) -> None:
        try:
            chats[slot] = _Chat(index, script, script.send(reply))
        except StopIteration as stop:
            chats.pop(slot, None)
            finished[index] = stop.value

    def pending() -> int:
        return sum(len(_uncached(slot, cached[slot], chat.ids).ids) for slot, chat in chats.items())

    def advance() -> None:
        may_waste, guesses, chunks = pending() < SPARE_TOKENS, [], []
        for slot, chat in chats.items():
            guessed = takewhile(end_token.__ne__, chat.guess(may_waste=may_waste))
            guesses.append(guess := list(islice(guessed, settings.max_new_tokens - len(chat.reply) - 1)))
            _, start, ids, _ = _uncached(slot, cached[slot], chat.ids)
            chunks.append(Chunk(slot, start, ids + guess, wanted=1 + len(guess)))
        chosen = iter(packed.next_logits(chunks).argmax(-1).tolist())
        for (slot, chat), guess in zip(list(chats.items()), guesses, strict=True):
            tokens = list(islice(chosen, 1 + len(guess)))
            right = _shared_length(guess, tokens)
            chat.reply += guess[:right]
            cached[slot] = chat.ids
            if tokens[right] != end_token:
                chat.reply.append(tokens[right])
            if tokens[right] == end_token or len(chat.reply) == settings.max_new_tokens:
                next_turn(slot, chat.index, chat.script, chat.reply)
        # The first chat runs alone for one pass, so that the others can copy the instructions from its cache.
        while len(cached) < settings.batch_size:
            packed.copy_cache(0, len(cached), len(cached[0]))
            cached.append(cached[0])

    due = 0
    while True:
        for slot in range(len(cached)):
            while slot not in chats and pending() < full_pass and (new := next(waiting, None)):
                next_turn(slot, *new, None)
        if long := [(slot, chat) for slot, chat in chats.items() if len(chat.prompt.ids) > longest_prompt]:
            slot, chat = long[0]
            next_turn(slot, chat.index, chat.script, _generate(model, chat.ids, end_token, settings.max_new_tokens))
        elif chats:
            advance()
        elif not finished:
            return
        while due in finished:
            yield finished.pop(due)
            due += 1


def _generate(model: Any, prompt: list[int], end_token: int, max_new_tokens: int) -> list[int]:
    check_length(model.config, len(prompt) + max_new_tokens)
    ids = torch.tensor([prompt], device=model.device)
    output = model.generate(
        input_ids=ids,
        attention_mask=torch.ones_like(ids),
        do_sample=False,
        max_new_tokens=max_new_tokens,
        eos_token_id=end_token,
        pad_token_id=end_token,
    )
    return [token for token in output[0, len(prompt) :].tolist() if token != end_token]


def _repeated(ids: list[int], longest: int) -> list[int]:
    """What followed the last tokens where they last stood. Programs copy their numbers, and earlier programs."""
    text = "".join(map(chr, ids))
    for length in range(longest, 0, -1):
        if (place := text.rfind(text[-length:], 0, -1)) >= 0:
            return ids[place + length : place + 2 * length + 2]
    return []


def _uncached(slot: int, cached: list[int], ids: list[int]) -> Chunk:
    """The tokens past the shared start, and always the last one."""
    known = _shared_length(cached, ids[:-1])
    return Chunk(slot, known, ids[known:])


def _shared_length(first: list[int], second: list[int]) -> int:
    length = min(len(first), len(second))
    return length if first[:length] == second[:length] else next(at for at in range(length) if first[at] != second[at])
