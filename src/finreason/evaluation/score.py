"""The per-item verdicts from which every figure is computed, with the cause of each wrong turn."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from pydantic import BaseModel, Field

from finreason.data.facts import LABEL_WORDS, words_of
from finreason.data.schema import Evidenced, Triple
from finreason.files import write_json_list, write_lines
from finreason.program.judge import judge
from finreason.program.parse_reply import Calculation, judge_answer, read_answer, read_calculation
from finreason.program.reward import result_of
from finreason.program.syntax import END, Program, literals, page_numbers, parse, rows_read, size_of

Prompt = Literal["final_answer", "calculation_only", "hybrid"]
ErrorKind = Literal[
    "nested_call",
    "wrong_format",
    "unresolved_reference",
    "failed_execution",
    "follows_earlier_error",
    "missing_evidence",
    "wrong_operand",
    "wrong_operation",
    "wrong_value",
]

Operand = float | str  # a number's size, or a row's name


class TurnScore(BaseModel):
    """The fields of a calculation, or of a stated answer, are None where the prompt asks for none."""

    id: str
    page: str
    execution: bool | None = None
    program: bool | None = None
    steps: int | None = None  # also None where the reply does not parse; 0 for a bare number
    gold_steps: int | None = None
    stated: str | None = None  # also None where the reply states nothing
    stated_right: bool | None = None
    stated_tolerated: bool | None = None
    error: ErrorKind | None = None  # of the calculation, where there is to be one
    tokens: int | None = None
    evidence_lines_cut: int


class PickScore(BaseModel):
    """The candidate that a system picked from a pool."""

    id: str
    page: str
    pick: int
    program: str
    value: float | str
    text: str | None = Field(default=None, exclude_if=lambda text: text is None)
    top1: bool
    top1_or_tied: bool | None = None  # as the paper's code counts
    exact: bool
    numeric: bool
    logic: bool
    reward: float
    best_reward: float  # in the pool
    evidence_lines_cut: int


class Mistake(NamedTuple):
    """The operands of an earlier turn that was wrong."""

    wanted: set[Operand]
    used: set[Operand]


def operands(program: Program | None, *, constants: bool = False) -> set[Operand]:
    if program is None:
        return set()
    return {*rows_read(program), *map(size_of, literals(program) if constants else page_numbers(program))}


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


class _Reply(Protocol):
    text: str
    tokens: int | None
    evidence_lines_cut: int


def score_conversation(
    conversation: Evidenced, replies: Sequence[_Reply], prompt: Prompt, *, own_history: bool
) -> Iterator[tuple[list[str], TurnScore]]:
    bare_number = conversation.allows_bare_number
    shown: list[str] = []
    mistakes: list[Mistake] = []
    for turn, evidence, reply in zip(conversation.triples(), conversation.evidence, replies, strict=True):
        shown += [*evidence[: len(evidence) - reply.evidence_lines_cut], turn.question]
        gold = parse(turn.gold.program)
        verdict = TurnScore(
            id=turn.id, page=turn.report.page, tokens=reply.tokens, evidence_lines_cut=reply.evidence_lines_cut
        )
        if prompt != "calculation_only":
            verdict.stated = read_answer(reply.text)
            verdict.stated_right, verdict.stated_tolerated = judge_answer(verdict.stated, turn.gold.answer)
        if prompt == "final_answer":
            tokens = [*filter(None, [verdict.stated]), END]
            if not verdict.stated_right:
                verdict.error = answer_error(verdict.stated, turn, "\n".join(shown))
        else:
            calculation = read_calculation(reply.text, bare_number=bare_number)
            tokens = calculation.tokens
            verdict.execution, verdict.program = judge(
                tokens, turn.gold.program, turn.gold.answer, turn.report.table, bare_number=bare_number
            )
            verdict.steps, verdict.gold_steps = _length(calculation.program), _length(gold)
            if not verdict.execution:
                verdict.error = calculation_error(calculation, turn, "\n".join(shown), mistakes if own_history else [])
                mistakes.append(Mistake(operands(gold), operands(calculation.program)))
        yield tokens, verdict


def write_scores(predictions: Path, verdicts: Path, scored: Sequence[tuple[list[str], TurnScore]]) -> None:
    write_json_list(predictions, ({"id": verdict.id, "predicted": tokens} for tokens, verdict in scored))
    write_lines(verdicts, (verdict.model_dump(exclude_none=True) for _, verdict in scored))


def _length(program: Program | None) -> int | None:
    return None if program is None else 0 if isinstance(program, str) else len(program)
