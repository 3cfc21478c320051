"""The per-item results from which every figure is computed."""

from typing import Literal

from pydantic import BaseModel

from finreason.program.execute import Value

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


class TurnVerdict(BaseModel):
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


class PickVerdict(BaseModel):
    """The candidate that a system picked from a pool."""

    id: str
    page: str
    pick: int
    program: str
    value: Value
    top1: bool
    exact: bool
    numeric: bool
    logic: bool
    reward: float
    best_reward: float  # in the pool
    evidence_lines_cut: int
