"""Equation 2 of Kim et al.: the reward for a program and the answer stated with it."""

import re
from typing import NamedTuple

from finreason.config import Reward
from finreason.program.execute import Table, Value, execute
from finreason.program.syntax import InvalidProgram, parse

_CALL = r"\w+\([^()]+\)"
_CALLS = re.compile(rf"{_CALL}(?:, {_CALL})*")


class Checks(NamedTuple):
    exact: bool
    numeric: bool
    logic: bool  # the program parses and runs
    format: bool  # it is a list of calls, whether or not they make sense


def check(program: str, stated: float | str | None, answer: float | str, table: Table, tolerance: float) -> Checks:
    exact = stated == answer
    if stated is None or isinstance(stated, str) or isinstance(answer, str):
        numeric = exact
    else:
        numeric = abs(stated - answer) <= tolerance * abs(answer)
    return Checks(exact, numeric, result_of(program, table) is not None, bool(_CALLS.fullmatch(program)))


def reward_of(checks: Checks, reward: Reward) -> float:
    weights = (reward.exact, reward.numeric, reward.logic, reward.format)
    return round(sum(weight * passed for weight, passed in zip(weights, checks, strict=True)), 12)


def result_of(program: str, table: Table) -> Value | None:
    """None if the program does not parse or does not run."""
    try:
        return execute(parse(program), table)
    except InvalidProgram:
        return None
