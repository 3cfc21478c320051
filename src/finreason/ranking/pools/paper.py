"""Pools as Kim et al. describe them: gold, similar candidates and corrupted ones."""

from collections.abc import Iterator
from itertools import chain, count, islice
from random import Random

from finreason.data.records import Conversation
from finreason.program.execute import DECIMALS, Table, Value
from finreason.program.reward import result_of
from finreason.program.syntax import ARITHMETIC, TABLE_OPERATIONS, parse, to_text
from finreason.ranking.operands import Steps, steps_of
from finreason.ranking.pools.drawing import draw_pool, gold_candidate, unlike
from finreason.ranking.records import Candidate, Pool

SIMILAR = 3
WRONG_OPERATIONS = 2
SPREAD = 0.1
TRIES = 30


def paper_pool(question: Conversation, seed: int) -> Pool:
    """Broken programs fill what the other two kinds leave, as they can state any value."""
    draw = Random(f"{seed}:paper:{question.id}")
    gold = gold_candidate(question)
    steps = steps_of(parse(gold.program))
    taken = [gold]
    offered = chain(
        islice(unlike(_similar(gold, draw), taken), SIMILAR),
        islice(unlike(_wrong_operations(steps, question.report.table, draw), taken), WRONG_OPERATIONS),
        _broken(gold, steps, draw),
    )
    return draw_pool(question, offered, draw)


def _similar(gold: Candidate, draw: Random) -> Iterator[Candidate]:
    """Gold's program with another value, in as few more decimals as will do: they would give gold away."""
    if isinstance(gold.value, str):
        yield Candidate(program=gold.program, value="no" if gold.value == "yes" else "yes")
        return
    for decimals in range(_decimals(gold.value), DECIMALS + 1):
        for _ in range(TRIES):
            moved = round(gold.value * draw.uniform(1 - SPREAD, 1 + SPREAD), decimals)
            if abs(moved - gold.value) <= SPREAD * abs(gold.value):
                yield Candidate(program=gold.program, value=moved)


def _wrong_operations(steps: Steps, table: Table, draw: Random) -> Iterator[Candidate]:
    swaps = [
        to_text((*steps[:at], step._replace(operation=operation), *steps[at + 1 :]))
        for at, step in enumerate(steps)
        for operation in (TABLE_OPERATIONS if step.operation in TABLE_OPERATIONS else ARITHMETIC[:4])
    ]
    for program in draw.sample(swaps, len(swaps)):
        if (value := result_of(program, table)) is not None:
            yield Candidate(program=program, value=value)


def _broken(gold: Candidate, steps: Steps, draw: Random) -> Iterator[Candidate]:
    faults = [f"{gold.program}, add(#{len(steps)}, const_1)"]
    if steps:
        faults += [gold.program[:-1], gold.program.replace("(", " ", 1), gold.program.replace(", ", " ", 1)]
    draw.shuffle(faults)
    for attempt in count():
        yield Candidate(program=faults[attempt % len(faults)], value=_far_from(gold.value, draw))


def _far_from(value: Value, draw: Random) -> float:
    if isinstance(value, str) or abs(value) < 1e-3:
        return round(draw.uniform(1, 100), 2)
    factor = draw.uniform(1.5, 10) ** draw.choice((-1, 1))
    return round(value * factor, max(_decimals(value), 2 if abs(value) < 100 else 0))


def _decimals(value: float) -> int:
    return next((decimals for decimals in range(DECIMALS) if round(value, decimals) == value), DECIMALS)
