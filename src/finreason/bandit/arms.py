"""What each heuristic earns on a question. A cell is relevant if it holds an operand of the gold program."""

import re
from statistics import fmean
from typing import NamedTuple

from finreason.data.evidence.facts import Fact, facts_of
from finreason.data.evidence.selector import is_among, operand_sizes
from finreason.data.records import Conversation
from finreason.program.syntax import TABLE_OPERATIONS, parse


class Cell(NamedTuple):
    tokens: set[str]  # with those of its row's and column's labels, without which no question would match
    value: float | None
    relevant: bool


def chances(question: Conversation) -> tuple[float, float, float]:
    """That each of `ARMS` picks a relevant cell. The first two pick one cell, the earliest if several tie."""
    cells = _cells(question)
    if not cells:
        return 0, 0, 0
    asked = _tokens(question.questions[0])
    overlap = max(cells, key=lambda cell: len(cell.tokens & asked))
    largest = max(cells, key=lambda cell: float("-inf") if cell.value is None else cell.value)
    return overlap.relevant, largest.relevant, fmean(cell.relevant for cell in cells)


def _cells(question: Conversation) -> list[Cell]:
    """All but the first row and the first column, which are the labels."""
    table, gold = question.report.table, question.gold[0].program
    program, sizes = parse(gold), operand_sizes(gold)
    rows_read = set() if isinstance(program, str) else {s.first for s in program if s.operation in TABLE_OPERATIONS}
    numbers: dict[tuple[int, int], list[Fact]] = {}
    for fact in facts_of(question.report):
        if fact.in_table:
            numbers.setdefault((fact.line, fact.position), []).append(fact)
    cells = []
    for line, row in enumerate(table[1:], start=1):
        for position, text in enumerate(row[1:], start=1):
            held = numbers.get((line, position), [])
            cells.append(
                Cell(
                    tokens=_tokens(" ".join([text, row[0], *table[0][position : position + 1]])),
                    value=max((fact.value for fact in held), default=None),
                    relevant=row[0] in rows_read or any(is_among(fact, sizes) for fact in held),
                )
            )
    return cells


def _tokens(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
