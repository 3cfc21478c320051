"""Names the cause of each wrong turn: the first of `ErrorKind` that applies."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from finreason.data.evidence.facts import LABEL_WORDS, words_of
from finreason.data.records import Triple
from finreason.program.replies.calculation import Calculation
from finreason.program.reward import result_of
from finreason.program.syntax import TABLE_OPERATIONS, Program, literals, parse, size_of
from finreason.report.verdicts import ErrorKind

Operand = float | str  # a number's size, or a row's name


class Mistake(NamedTuple):
    """The operands of an earlier turn that was wrong."""

    wanted: set[Operand]
    used: set[Operand]


def operands(program: Program | None, *, constants: bool = False) -> set[Operand]:
    if program is None:
        return set()
    rows = {step.first for step in program if not isinstance(step, str) and step.operation in TABLE_OPERATIONS}
    numbers = (literal for literal in literals(program) if constants or not literal.startswith("const_"))
    return {*rows, *map(size_of, numbers)}


def calculation_error(calculation: Calculation, turn: Triple, shown: str, earlier: Sequence[Mistake]) -> ErrorKind:
    """`shown` is all that the system had read by then, and `earlier` holds the mistakes in its history."""
    if calculation.program is None:
        return calculation.fault or "wrong_format"
    if result_of(calculation.text, turn.report.table) is None:
        return "failed_execution"
    gold = parse(turn.gold.program)
    wanted, used = operands(gold), operands(calculation.program, constants=True)
    if any(mistake.used and mistake.wanted <= wanted and mistake.used <= used for mistake in earlier):
        return "follows_earlier_error"
    if _lacks(shown, wanted - used):
        return "missing_evidence"
    same_numbers = wanted <= used and operands(calculation.program) <= operands(gold, constants=True) | {100}
    return "wrong_operation" if same_numbers else "wrong_operand"


def answer_error(stated: str | None, turn: Triple, shown: str) -> ErrorKind:
    """A bare answer does not show where it went wrong."""
    if stated is None:
        return "wrong_format"
    return "missing_evidence" if _lacks(shown, operands(parse(turn.gold.program))) else "wrong_value"


def _lacks(shown: str, needed: set[Operand]) -> bool:
    sizes = {float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?|\.\d+", shown)}
    words = " ".join(words_of(shown))
    return not all(
        " ".join(words_of(operand)[:LABEL_WORDS]) in words if isinstance(operand, str) else operand in sizes
        for operand in needed
    )
