from pathlib import Path

from finreason.config import Reward
from finreason.evaluation.score import PickScore
from finreason.files import read_lines, write_lines
from finreason.program.reward import reward_of
from finreason.ranking.data import Scores, checks_of, pick, read_pools, wins_or_ties


def run(*, questions: Path, pools: Path, scores: Path, picks: Path, reward: Reward) -> None:
    items = {pool.id: (question, pool) for question, pool in read_pools(questions, pools)}
    verdicts = []
    for scored in read_lines(scores, Scores):
        question, pool = items[scored.id]
        slot, checks = pick(scored), checks_of(question, pool, reward)
        verdicts.append(
            PickScore(
                id=pool.id,
                page=question.report.page,
                pick=slot,
                **dict(pool.candidates[slot]),
                top1=slot == pool.gold,
                top1_or_tied=wins_or_ties(scored, pool.gold),
                exact=checks[slot].exact,
                numeric=checks[slot].numeric,
                logic=checks[slot].logic,
                reward=reward_of(checks[slot], reward),
                best_reward=max(reward_of(own, reward) for own in checks),
                evidence_lines_cut=scored.evidence_lines_cut,
            )
        )
    write_lines(picks, verdicts)
