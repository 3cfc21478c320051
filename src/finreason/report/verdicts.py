"""The per-item results from which every figure is computed."""

from pydantic import BaseModel

from finreason.program.execute import Value


class TurnVerdict(BaseModel):
    id: str
    page: str
    execution: bool
    program: bool
    steps: int | None  # None where the reply does not parse; 0 for a bare number
    tokens: int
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
