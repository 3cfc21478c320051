"""The per-item results from which every figure is computed."""

from pydantic import BaseModel


class TurnVerdict(BaseModel):
    id: str
    page: str
    execution: bool
    program: bool
    steps: int | None  # None where the reply does not parse; 0 for a bare number
    tokens: int
    evidence_lines_cut: int
