"""Equation 2 of Kim et al.: the reward for a program and the answer stated with it."""

import re
from typing import NamedTuple

from pydantic import Field, NonNegativeFloat, PositiveFloat

from finreason.program.execute import Table, Value, execute
from finreason.program.syntax import InvalidProgram, parse
from finreason.settings import Settings

_CALL = r"\w+\([^()]+\)"
_CALLS = re.compile(rf"{_CALL}(?:, {_CALL})*")


class Checks(NamedTuple):
    exact: bool
    numeric: bool
    logic: bool  # the program parses and runs
    format: bool  # it is a list of calls, whether or not they make sense


class Reward(Settings):
    exact: PositiveFloat
    numeric: NonNegativeFloat
    logic: NonNegativeFloat
    format: NonNegativeFloat
    tolerance: float = Field(ge=0, lt=1)

    def check(self, program: str, stated: Value | None, answer: Value, table: Table) -> Checks:
        exact = stated == answer
        if stated is None or isinstance(stated, str) or isinstance(answer, str):
            numeric = exact
        else:
            numeric = abs(stated - answer) <= self.tolerance * abs(answer)
        return Checks(exact, numeric, result_of(program, table) is not None, bool(_CALLS.fullmatch(program)))

    def total(self, checks: Checks) -> float:
        weights = (self.exact, self.numeric, self.logic, self.format)
        return round(sum(weight * passed for weight, passed in zip(weights, checks, strict=True)), 12)


def result_of(program: str, table: Table) -> Value | None:
    """None if the program does not parse or does not run."""
    try:
        return execute(parse(program), table)
    except InvalidProgram:
        return None
