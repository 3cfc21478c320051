"""What goes between the steps of the ranking study, and the pick that scores give. Needs no model."""

from pathlib import Path
from random import Random

import numpy as np
from pydantic import BaseModel, Field

from finreason.config import Reward
from finreason.data.datasets import fixed_subset
from finreason.data.facts import Fact
from finreason.data.schema import Conversation
from finreason.files import read_lines
from finreason.program.reward import Checks, check

POOL_SIZE = 8


class Question(Conversation):
    """A FinQA question with its selected evidence."""

    facts: list[Fact]  # best first


class Candidate(BaseModel):
    program: str
    value: float | str
    # In a `paper` pool, the answer as it is shown. `value` is then its number, if it has one.
    text: str | None = Field(default=None, exclude_if=lambda text: text is None)


class Pool(BaseModel):
    id: str
    candidates: list[Candidate]
    gold: int


class Scores(BaseModel):
    """One for each candidate of a pool. The highest is picked."""

    id: str
    scores: list[float]
    evidence_lines_cut: int = 0


def read_pools(questions: Path, pools: Path, limit: int | None = None, skip: int = 0) -> list[tuple[Question, Pool]]:
    """In a fixed random order, so that a smaller `limit` gives the start of a larger one. The skipped come last."""
    by_id = {pool.id: pool for pool in read_lines(pools, Pool)}
    ordered = fixed_subset(read_lines(questions, Question), None)
    return [(question, by_id[question.id]) for question in (ordered[skip:] + ordered[:skip])[:limit]]


def checks_of(question: Question, pool: Pool, reward: Reward) -> list[Checks]:
    """An answer in words is exact only in gold's own spelling."""
    gold, table = pool.candidates[pool.gold], question.report.table
    found = ((own, check(own.program, own.value, gold.value, table, reward.tolerance)) for own in pool.candidates)
    return [checks._replace(exact=checks.exact and own.text == gold.text) for own, checks in found]


def pick(scores: Scores) -> int:
    """A tie goes by a fixed draw, never by slot."""
    best = max(scores.scores)
    return Random(f"tie:{scores.id}").choice([slot for slot, score in enumerate(scores.scores) if score == best])


def wins_or_ties(scores: Scores, gold: int) -> bool:
    """As Kim et al.'s code counts: scores are bfloat16, and gold has the first slot, which wins a tie."""
    bits = np.array(scores.scores, np.float32).view(np.uint32)
    # To the nearest of the upper 16 bits, and to an even one from halfway.
    rounded = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32)
    return bool(rounded[gold] == rounded.max())
