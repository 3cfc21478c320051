"""From scores to a pick and its verdict. Needs no model."""

from random import Random

from finreason.program.reward import Checks, Reward
from finreason.ranking.records import Pool, Question, Scores


def checks_of(question: Question, pool: Pool, reward: Reward) -> list[Checks]:
    answer, table = question.gold[0].answer, question.report.table
    return [reward.check(candidate.program, candidate.value, answer, table) for candidate in pool.candidates]


def pick(scores: Scores) -> int:
    """A tie goes by a fixed draw, never by slot."""
    best = max(scores.scores)
    return Random(f"tie:{scores.id}").choice([slot for slot, score in enumerate(scores.scores) if score == best])
