"""The action sequences that write a gold program. There are several where a number stands in several places."""

import math
from collections.abc import Iterator
from itertools import islice, product

from finreason.answering.programs.actions import (
    CONSTANT_OPERANDS,
    FIRST_CONSTANT,
    FIRST_OPERAND,
    FIRST_STEP,
    LOOK_UP,
    MAX_STEPS,
    OPERATIONS,
    STOP,
    Choices,
    Draft,
)
from finreason.answering.programs.terms import Term
from finreason.program.syntax import InvalidProgram

MAX_TARGETS = 12


def targets(gold: Term, choices: Choices) -> list[Draft]:
    """Empty where an operand is not among the choices, or the program is too long."""
    options = dict(_pointers(gold, choices))
    drafts = {}
    for pointers in islice(product(*options.values()), MAX_TARGETS):
        actions = _actions(gold, dict(zip(options, pointers, strict=True)))
        if sum(action < FIRST_CONSTANT for action in actions) > MAX_STEPS:
            continue
        draft = Draft()
        try:
            for action in (*actions, STOP):
                draft = draft.then(action, choices)
        except InvalidProgram:
            continue
        drafts[draft.actions] = draft
    return list(drafts.values())


def _pointers(term: Term, choices: Choices) -> Iterator[tuple[Term, list[int]]]:
    """The largest parts of `term` that need no arithmetic, each with the actions that point at it."""
    operands = list(enumerate(choices.operands, FIRST_OPERAND))
    if term.is_number:
        operands += enumerate(CONSTANT_OPERANDS, FIRST_CONSTANT)
    same = [action for action, operand in operands if _is_same(operand.term, term)]
    if same or term.is_number:
        yield term, same
    elif term.row is not None:
        # A negative action stands for a table operation on that operand's row.
        yield term, [-action for action, operand in operands if operand.row == term.row]
    else:
        for part in term.parts:
            yield from _pointers(part, choices)


def _is_same(offered: Term, wanted: Term) -> bool:
    """A gold program may spell out the result of an earlier turn, but never calculates what it could look up."""
    if isinstance(offered.value, str) or isinstance(wanted.value, str) or (offered.is_number and not wanted.is_number):
        return False
    return math.isclose(offered.value, wanted.value, rel_tol=1e-9)


def _actions(gold: Term, pointers: dict[Term, int]) -> list[int]:
    if pointers.get(gold, -1) > 0:
        return [LOOK_UP, pointers[gold]]
    steps: dict[tuple[int, ...], int] = {}

    def step(operation: str, *operands: int) -> int:
        return FIRST_STEP + steps.setdefault((OPERATIONS.index(operation), *operands), len(steps))

    def chain(term: Term, operation: str) -> list[Term]:
        if term.text != operation or term in pointers:
            return [term]
        return [link for part in term.parts for link in chain(part, operation)]

    def write(term: Term) -> int:
        if term in pointers:
            return pointers[term] if pointers[term] > 0 else step(term.text, -pointers[term])
        if term.text not in ("add", "multiply"):
            return step(term.text, *map(write, term.parts))
        # The order of a sum or product is arbitrary, so the model learns only one: steps, operands, constants.
        total, *rest = sorted(map(write, chain(term, term.text)), key=lambda action: (action < FIRST_STEP, action))
        for action in rest:
            total = step(term.text, total, action)
        return total

    write(gold)
    return [action for actions in steps for action in actions]
