"""Beam search over drafts."""

import math
from typing import NamedTuple

from finreason.answering.model.network import Network, Reading
from finreason.answering.programs.actions import STOP, Choices, Draft, Due
from finreason.answering.programs.terms import Term
from finreason.program.syntax import InvalidProgram

# A draft this much less likely than the best finished one is dropped.
NEGLIGIBLE = math.log(0.005)


class Guess(NamedTuple):
    term: Term
    probability: float


def search(network: Network, reading: Reading, choices: Choices, beam: int) -> list[Guess]:
    """Finished programs for a reading of one scene, likeliest first. There is always one."""
    drafts, scores = [Draft()], [0.0]
    finished: list[tuple[float, Term]] = []
    while drafts:
        following = network.next_actions(reading, [0] * len(drafts), drafts, last=1)[:, 0]
        totals, order = (following + following.new_tensor(scores)[:, None]).flatten().sort(descending=True, stable=True)
        parents, drafts, scores = drafts, [], []
        taken = 0
        for total, index in zip(totals.tolist(), order.tolist(), strict=True):
            floor = max((score for score, _ in finished), default=-math.inf) + NEGLIGIBLE
            if taken == beam or total <= floor:
                break
            parent, action = divmod(index, following.shape[1])
            try:
                draft = parents[parent].then(action, choices)
            except InvalidProgram:
                continue
            taken += 1
            if action == STOP or draft.dues[-1] == Due.STOP:
                finished.append((total, draft.steps[-1].term))
            else:
                drafts.append(draft)
                scores.append(total)
    return [Guess(term, math.exp(score)) for score, term in sorted(finished, key=lambda item: -item[0])]
