"""Replies that differ from gold, also on turns that a model gets right."""

from collections.abc import Callable
from random import Random
from typing import Any

import torch
from torch import Tensor

from finreason.data.schema import Evidenced
from finreason.generation.prompts import Prompter, Reply
from finreason.models.generate import Prompt, Script
from finreason.models.logprobs import reply_reader


def departure(log_probabilities: Tensor, gold: list[int], draw: Random) -> list[int]:
    """A sampled reply up to its first token that is not gold's, given that it has one.

    A trained model would mostly sample gold itself, so this is drawn from one pass along gold: [token, vocabulary].
    """
    along_gold = (range(len(gold)), gold)
    reached = log_probabilities[along_gold].cumsum(0) - log_probabilities[along_gold]
    weights = log_probabilities + reached[:, None]
    weights[along_gold] = -torch.inf
    generator = torch.Generator().manual_seed(draw.getrandbits(63))
    drawn = int(weights.flatten().softmax(0).multinomial(1, generator=generator))
    place, token = divmod(drawn, weights.shape[1])
    return [*gold[:place], token]


def sampler(policy: Any, seed: int) -> Callable[[Prompter, Evidenced], Script[list[Reply]]]:
    """On gold history. From where a reply departs from gold, it goes on greedily."""
    log_probabilities = reply_reader(policy)

    def script(prompter: Prompter, conversation: Evidenced) -> Script[list[Reply]]:
        replies = []
        turns = zip(prompter.messages(conversation), prompter.gold_turns(conversation), strict=True)
        for turn, (message, (prompt, gold)) in enumerate(turns):
            name = conversation.turn_id(turn)
            *begun, last = departure(log_probabilities(prompt, [gold])[0], gold, Random(f"{seed}:{name}"))
            if last != prompter.chat.end_token:
                begun += [last, *(yield Prompt([*prompt, *begun, last]))]
            replies.append(prompter.reply(name, message, begun))
        return replies

    return script
