"""Runs a program as the datasets' own evaluators do."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Literal

from finreason.program.syntax import InvalidProgram, Program, Step, read_number, reference

Value = float | Literal["yes", "no"]
Table = Sequence[Sequence[str]]

DECIMALS = 5


def _total(cells: list[float]) -> float:
    # Left to right: the built-in `sum` rounds differently from Python 3.12 on.
    return reduce(operator.add, cells, 0.0)


_ON_NUMBERS: dict[str, Callable[[float, float], Value]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "exp": math.pow,
    "greater": lambda first, second: "yes" if first > second else "no",
}
_ON_ROWS: dict[str, Callable[[list[float]], float]] = {
    "table_max": max,
    "table_min": min,
    "table_sum": _total,
    "table_average": lambda cells: _total(cells) / len(cells),
}


def execute(program: Program, table: Table) -> Value:
    """The last step's result, rounded to five decimals. Raises `InvalidProgram`."""
    if isinstance(program, str):
        return round(read_number(program), DECIMALS)
    results: list[Value] = []
    for step in program:
        results.append(run_step(step, results, table))
    last = results[-1]
    return last if isinstance(last, str) else round(last, DECIMALS)


def read_cell(cell: str) -> float:
    """The value of a table cell such as `$ 1,200` or `-45 ( 45 )`."""
    return read_number(cell.replace("$", "").partition("(")[0].strip())


def run_step(step: Step, results: list[Value], table: Table) -> Value:
    """After the steps that gave `results`. Raises `InvalidProgram`."""
    try:
        result = _calculate(step, results, table)
    except (ArithmeticError, ValueError) as error:
        raise InvalidProgram(f"step {len(results)} fails: {error}") from error
    if isinstance(result, float) and not math.isfinite(result):
        raise InvalidProgram(f"step {len(results)} overflows")
    return result


def _calculate(step: Step, results: list[Value], table: Table) -> Value:
    if step.operation in _ON_NUMBERS:
        return _ON_NUMBERS[step.operation](_operand(step.first, results), _operand(step.second, results))
    # Of rows with one name, the evaluators read the last.
    for row in reversed(table):
        if row and row[0] == step.first:
            return _ON_ROWS[step.operation]([read_cell(cell) for cell in row[1:]])
    raise InvalidProgram(f"no row is named {step.first!r}")


def _operand(argument: str, results: list[Value]) -> float:
    earlier = reference(argument)
    value = read_number(argument) if earlier is None else results[earlier]
    if isinstance(value, str):
        raise InvalidProgram(f"arithmetic on {value!r}")
    return value


def write_value(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.{DECIMALS}f}".rstrip("0").rstrip(".")
