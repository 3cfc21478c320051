"""What goes between the steps of the ranking study."""

from pathlib import Path

from pydantic import BaseModel

from finreason.data.evidence.facts import Fact
from finreason.data.records import Conversation
from finreason.data.splits import fixed_subset
from finreason.files import read_lines
from finreason.program.execute import Value

POOL_SIZE = 8


class Question(Conversation):
    """A FinQA question with its selected evidence."""

    facts: list[Fact]  # best first


class Candidate(BaseModel):
    program: str
    value: Value


class Pool(BaseModel):
    id: str
    candidates: list[Candidate]
    gold: int


class Scores(BaseModel):
    """One for each candidate of a pool. The highest is picked."""

    id: str
    scores: list[float]
    evidence_lines_cut: int = 0


def read_pools(questions: Path, pools: Path, limit: int | None = None) -> list[tuple[Question, Pool]]:
    """In a fixed random order, so that a smaller `limit` gives the start of a larger one."""
    by_id = {pool.id: pool for pool in read_lines(pools, Pool)}
    return [(question, by_id[question.id]) for question in fixed_subset(read_lines(questions, Question), limit)]
