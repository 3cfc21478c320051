"""What both kinds of pool share: distinct values, and gold at a random slot."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import isclose
from random import Random

from finreason.data.records import Conversation
from finreason.program.execute import Value
from finreason.ranking.records import POOL_SIZE, Candidate, Pool


def gold_candidate(question: Conversation) -> Candidate:
    return Candidate(program=question.gold[0].program, value=question.gold[0].answer)


def unlike(offered: Iterable[Candidate], taken: list[Candidate]) -> Iterator[Candidate]:
    """Those with a value that is not yet in `taken`, to which each is added as it is read."""
    for candidate in offered:
        if not any(same_answer(candidate.value, other.value) for other in taken):
            taken.append(candidate)
            yield candidate


def same_answer(first: Value, second: Value) -> bool:
    """A share and its percentage are one answer: FinQA's labels give now one, now the other."""
    if isinstance(first, str) or isinstance(second, str) or first == second:
        return first == second
    smaller, larger = sorted((first, second), key=abs)
    return smaller != 0 and isclose(smaller, larger / 100, abs_tol=1e-5)


def draw_pool(question: Conversation, offered: Iterable[Candidate], draw: Random) -> Pool:
    """Gold and the first of `offered` that differ in value."""
    gold = gold_candidate(question)
    candidates = [gold, *islice(unlike(offered, [gold]), POOL_SIZE - 1)]
    draw.shuffle(candidates)
    return Pool(id=question.id, candidates=candidates, gold=candidates.index(gold))
