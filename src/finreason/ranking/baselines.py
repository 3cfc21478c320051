"""Pickers without a language model. All but `in_evidence` see neither the question nor the report."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier

from finreason.config import Baseline
from finreason.program.parse_reply import judge_answer, read_answer
from finreason.program.reward import result_of
from finreason.program.syntax import InvalidProgram, page_numbers, parse, size_of, steps_of
from finreason.ranking.data import POOL_SIZE, Candidate, Pool, Question
from finreason.ranking.features import FactIndex, Steps, blind_features


def score(baseline: Baseline, items: Sequence[tuple[Question, Pool]], train: Sequence[Pool]) -> list[list[float]]:
    match baseline:
        case "chance":
            return [[0.0] * POOL_SIZE for _ in items]
        case "calculator":
            return [calculator(pool) for _, pool in items]
        case "learned_blind":
            return learned_blind(train, [pool for _, pool in items])
        case "in_evidence":
            return [in_evidence(question, pool) for question, pool in items]


def calculator(pool: Pool) -> list[float]:
    """The commonest program, and among its copies the one whose arithmetic holds."""
    counts = Counter(candidate.program for candidate in pool.candidates)
    return [counts[candidate.program] + _adds_up(candidate) / 2 for candidate in pool.candidates]


def in_evidence(question: Question, pool: Pool) -> list[float]:
    evidence = FactIndex(question.facts)
    programs = map(_steps, pool.candidates)
    return [float(bool(steps) and evidence.holds(steps, question.report.table)) for steps in programs]


def learned_blind(train: Sequence[Pool], pools: Sequence[Pool]) -> list[list[float]]:
    model = HistGradientBoostingClassifier(
        max_iter=300, learning_rate=0.05, l2_regularization=5, max_features=0.3, early_stopping=False, random_state=0
    )
    is_gold = [slot == pool.gold for pool in train for slot in range(POOL_SIZE)]
    model.fit(np.concatenate([_features(pool) for pool in train]), is_gold)
    logits = model.decision_function(np.concatenate([_features(pool) for pool in pools]))
    scores: list[list[float]] = logits.reshape(-1, POOL_SIZE).tolist()
    return scores


def _features(pool: Pool) -> NDArray[np.float64]:
    """Each candidate's looks, and how they stand among the others'."""
    programs = list(map(_steps, pool.candidates))
    operands = [{size_of(literal) for literal in page_numbers(steps)} for steps in programs]
    shapes = [[step.operation for step in steps] for steps in programs]
    uses = Counter(size for sizes in operands for size in sizes)
    rows = []
    for candidate, steps, sizes, shape in zip(pool.candidates, programs, operands, shapes, strict=True):
        shared = [uses[size] for size in sizes] or [0]
        among = [min(shared), max(shared), sum(shared) / len(shared), operands.count(sizes), shapes.count(shape)]
        rows.append([*blind_features(steps, candidate.value), *_spelling(candidate.text), *among])
    own = np.column_stack([rows, calculator(pool)])
    return np.hstack([own, rankdata(own, axis=0)])


def _adds_up(candidate: Candidate) -> bool:
    result = result_of(candidate.program, table=[])
    if candidate.text is None or result is None:
        return result == candidate.value
    return judge_answer(read_answer(candidate.text), result).right


def _spelling(text: str | None) -> list[float]:
    if text is None:
        return []
    return [len(text), len(text.partition(".")[2]), sum(map(str.isalpha, text)), *(sign in text for sign in "$%,")]


def _steps(candidate: Candidate) -> Steps:
    try:
        return steps_of(parse(candidate.program))
    except InvalidProgram:
        return ()
