from pathlib import Path

from finreason.files import read_lines, write_lines
from finreason.program.reward import Reward
from finreason.ranking.judging import checks_of, pick
from finreason.ranking.records import Scores, read_pools
from finreason.report.verdicts import PickVerdict


def run(*, questions: Path, pools: Path, scores: Path, picks: Path, reward: Reward) -> None:
    items = {pool.id: (question, pool) for question, pool in read_pools(questions, pools)}
    verdicts = []
    for scored in read_lines(scores, Scores):
        question, pool = items[scored.id]
        slot, checks = pick(scored), checks_of(question, pool, reward)
        verdicts.append(
            PickVerdict(
                id=pool.id,
                page=question.report.page,
                pick=slot,
                **dict(pool.candidates[slot]),
                top1=slot == pool.gold,
                exact=checks[slot].exact,
                numeric=checks[slot].numeric,
                logic=checks[slot].logic,
                reward=reward.total(checks[slot]),
                best_reward=max(map(reward.total, checks)),
                evidence_lines_cut=scored.evidence_lines_cut,
            )
        )
    write_lines(picks, verdicts)
