"""Where a candidate's operands stand on the page, and its blind features: those that need no question."""

import math
from collections.abc import Sequence

from finreason.data.facts import Fact
from finreason.program.execute import write_value
from finreason.program.syntax import (
    ARITHMETIC,
    TABLE_OPERATIONS,
    Program,
    Step,
    page_numbers,
    read_number,
    reference,
    rows_read,
    size_of,
)

Steps = tuple[Step, ...]

OPERATIONS = ARITHMETIC + TABLE_OPERATIONS
STEPS_SEEN = 3
OPERANDS_SEEN = 3
# Below every real value, so that a tree can split it off.
ABSENT = -100.0


class FactIndex:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self._by_size: dict[float, list[Fact]] = {}
        for fact in facts:
            self._by_size.setdefault(size_of(fact.literal), []).append(fact)
        self._rows = {fact.line for fact in facts if fact.in_table}

    def locate(self, program: Program) -> dict[str, Fact | None]:
        """Where a number stands twice, the place in line with an earlier operand wins, and then the first."""
        found: dict[str, Fact | None] = {}
        for literal in page_numbers(program):
            places = self._by_size.get(size_of(literal), [])
            aligned = (p for p in places for other in found.values() if other and alignment(p, other))
            found[literal] = next(aligned, places[0] if places else None)
        return found

    def holds(self, program: Program, table: Sequence[Sequence[str]]) -> bool:
        """Whether these facts include every operand. One cell stands for a table operation's row."""
        names = {table[row][0] for row in self._rows}
        return rows_read(program) <= names and all(
            size_of(literal) in self._by_size for literal in page_numbers(program)
        )


def alignment(fact: Fact, other: Fact) -> str | None:
    """`line` for the same row or sentence, `column` for the same column."""
    if fact.in_table == other.in_table and fact.line == other.line:
        return "line"
    return "column" if fact.in_table and other.in_table and fact.position == other.position else None


def blind_features(steps: Steps, value: float | str) -> list[float]:
    """From the program and its value alone."""
    numbers = page_numbers(steps)
    features = [len(steps), len(numbers), OPERATIONS.index(steps[-1].operation) if steps else ABSENT]
    for at in range(STEPS_SEEN):
        features += _step(steps, at, numbers) if at < len(steps) else [ABSENT] * 3
    forms = [_form(literal) for literal in numbers]
    for at in range(OPERANDS_SEEN):
        features += forms[at] if at < len(forms) else [ABSENT] * 6
    for at in range(1, OPERANDS_SEEN):
        features += [a - b for a, b in zip(forms[0], forms[at], strict=True)] if at < len(forms) else [ABSENT] * 6
    sizes = [form[0] for form in forms] or [ABSENT]
    features += [max(sizes) - min(sizes), min(sizes), len({(form[2], form[3]) for form in forms})]
    if isinstance(value, str):
        return [*features, *[ABSENT] * 6, value == "yes"]
    return [*features, *_form(write_value(value)), ABSENT]


def place_features(places: list[Fact | None], last_row: int) -> list[float]:
    """From where the operands stand on the page."""
    found = list(filter(None, places))
    features: list[float] = [len({(fact.in_table, fact.line) for fact in found})]
    for fact in found[:2]:
        rows_below = last_row - fact.line if fact.in_table else ABSENT
        features += [rows_below, fact.line, fact.position, "total" in fact.label.lower(), fact.year is None]
    if len(found) > 1:
        first, second = found[:2]
        years_apart = first.year - second.year if first.year and second.year else ABSENT
        along = [None, "line", "column"].index(alignment(first, second))
        features += [along, first.line - second.line, first.position - second.position, years_apart]
    return features + [ABSENT] * (15 - len(features))


def _step(steps: Steps, at: int, numbers: list[str]) -> list[float]:
    operation, *arguments = steps[at]
    if operation in TABLE_OPERATIONS:
        return [OPERATIONS.index(operation), len(arguments[0].split()), ABSENT]
    return [OPERATIONS.index(operation), *(_argument(argument, numbers) for argument in arguments)]


def _argument(argument: str, numbers: list[str]) -> float:
    """One scale for the three kinds: earlier steps below 0, the page's numbers from 0, constants from 20."""
    if (earlier := reference(argument)) is not None:
        return -1 - earlier
    return numbers.index(argument) if argument in numbers else 20 + _magnitude(read_number(argument))


def _form(literal: str) -> list[float]:
    digits = literal.strip("-%").replace(".", "").lstrip("0")
    significant = len(digits.rstrip("0"))
    decimals = len(literal.rstrip("%").partition(".")[2])
    size = _magnitude(size_of(literal))
    return [size, literal.startswith("-"), literal.endswith("%"), decimals, significant, len(digits) - significant]


def _magnitude(value: float) -> float:
    return math.log10(abs(value) + 1e-6)
