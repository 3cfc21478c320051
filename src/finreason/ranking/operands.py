"""Finds a program's numbers on its page."""

from collections.abc import Sequence

from finreason.data.evidence.facts import Fact
from finreason.program.syntax import TABLE_OPERATIONS, Program, Step, literals, size_of

Steps = tuple[Step, ...]


def steps_of(program: Program) -> Steps:
    return () if isinstance(program, str) else program


def page_numbers(program: Program) -> list[str]:
    """Each operand that is not a constant, once."""
    return [literal for literal in dict.fromkeys(literals(program)) if not literal.startswith("const_")]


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
        rows_held = all(step.first in names for step in steps_of(program) if step.operation in TABLE_OPERATIONS)
        return rows_held and all(size_of(literal) in self._by_size for literal in page_numbers(program))


def alignment(fact: Fact, other: Fact) -> str | None:
    """`line` for the same row or sentence, `column` for the same column."""
    if fact.in_table == other.in_table and fact.line == other.line:
        return "line"
    return "column" if fact.in_table and other.in_table and fact.position == other.position else None
