"""Hard pools of candidates. Each has distinct values, and gold at a random slot.

A pool's programs are proposed from train's templates and drawn by the odds that they are gold, from a model that
sees no question and was fitted on other pages. None comes from the pool's own gold, which it would then resemble.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from math import isclose
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from tqdm import tqdm

from finreason.config import HardPools
from finreason.data.datasets import fit_out_of_fold, fold_of
from finreason.data.facts import facts_of
from finreason.data.schema import Conversation
from finreason.program.execute import Value
from finreason.program.reward import result_of
from finreason.program.syntax import parse, steps_of, to_text
from finreason.ranking.data import POOL_SIZE, Candidate, Pool
from finreason.ranking.features import FactIndex, Steps, blind_features, place_features
from finreason.ranking.templates import Templates

NEGATIVES = 20


def gold_candidate(question: Conversation) -> Candidate:
    return Candidate(program=question.gold[0].program, value=question.gold[0].answer)


def unlike(offered: Iterable[Candidate], taken: list[Candidate]) -> Iterator[Candidate]:
    """Those with a value that is not yet in `taken`, to which each is added as it is read."""
    for candidate in offered:
        if not any(same_answer(candidate.value, other.value) for other in taken):
            taken.append(candidate)
            yield candidate


def same_answer(first: float | str, second: float | str) -> bool:
    """A share and its percentage are one answer: FinQA's labels give now one, now the other."""
    if isinstance(first, str) or isinstance(second, str) or first == second:
        return first == second
    smaller, larger = sorted((first, second), key=abs)
    return smaller != 0 and isclose(smaller, larger / 100, abs_tol=1e-5)


def draw_pool(question: Conversation, offered: Iterable[Candidate], draw: Random) -> Pool:
    """Gold and the first of `offered` that differ in value."""
    gold = gold_candidate(question)
    candidates = [gold, *islice(unlike(offered, [gold]), POOL_SIZE - 1)]
    draw.shuffle(candidates)
    return Pool(id=question.id, candidates=candidates, gold=candidates.index(gold))


class Proposals(NamedTuple):
    programs: list[str]
    values: list[Value]
    counts: NDArray[np.int64]  # how often each was proposed
    features: NDArray[np.float32]  # [program, feature]
    gold_features: NDArray[np.float32]  # [1, feature]


def hard_pools(
    train: Sequence[Conversation], others: Sequence[Conversation], settings: HardPools, seed: int
) -> list[Pool]:
    """For `train`, then `others`. Only `train` is learned from."""
    questions = [*train, *others]
    templates = Templates(train)
    proposals = [_propose(question, templates, settings.proposals, seed) for question in tqdm(questions)]
    return _draw_pools(questions, proposals, _odds(questions, proposals, len(train)), settings, seed)


def _propose(question: Conversation, templates: Templates, tries: int, seed: int) -> Proposals:
    report, gold = question.report, question.gold[0]
    facts = facts_of(report)
    page = FactIndex(facts)

    def features(steps: Steps, value: Value) -> list[float]:
        places = list(page.locate(steps).values())
        return blind_features(steps, value) + place_features(places, len(report.table) - 1)

    counts = Counter(templates.propose(report, facts, tries, Random(f"{seed}:proposals:{question.id}")))
    valid = {steps: value for steps in counts if (value := result_of(to_text(steps), report.table)) is not None}
    rows = [features(steps_of(parse(gold.program)), gold.answer), *(features(*item) for item in valid.items())]
    matrix = np.array(rows, dtype=np.float32)
    return Proposals(
        programs=list(map(to_text, valid)),
        values=list(valid.values()),
        counts=np.array([counts[steps] for steps in valid], dtype=np.int64),
        features=matrix[1:],
        gold_features=matrix[:1],
    )


def _odds(questions: list[Conversation], proposals: list[Proposals], train_size: int) -> list[NDArray[np.float64]]:
    """That a proposal is gold. They stay even where the other folds have nothing to learn from."""
    folds = [fold_of(question) for question in questions]
    odds = [np.ones(len(offer.programs)) for offer in proposals]
    usable = [index for index, offer in enumerate(proposals) if offer.programs]
    train = [(questions[index], proposals[index]) for index in usable if index < train_size]
    for fold, model in fit_out_of_fold(train, lambda own: _fit(own) if own else None, with_all=False).items():
        members = [index for index in usable if folds[index] == fold]
        if model is not None and members:
            logits = model.decision_function(np.concatenate([proposals[index].features for index in members]))
            ends = np.cumsum([len(odds[index]) for index in members])
            for index, part in zip(members, np.split(np.exp(logits), ends), strict=False):
                odds[index] = part
    return odds


def _fit(proposals: list[Proposals]) -> HistGradientBoostingClassifier:
    """Each question gives its gold and an equal weight of proposals, so a page's style says nothing."""
    rng = np.random.default_rng(0)
    rows = []
    for offer in proposals:
        drawn = rng.choice(len(offer.programs), NEGATIVES, p=offer.counts / offer.counts.sum())
        rows += [offer.gold_features, offer.features[drawn]]
    is_gold = np.tile([True] + [False] * NEGATIVES, len(proposals))
    model = HistGradientBoostingClassifier(
        max_iter=200, learning_rate=0.06, l2_regularization=5, max_features=0.3, early_stopping=False, random_state=0
    )
    return model.fit(np.concatenate(rows), is_gold, sample_weight=np.where(is_gold, 1, 1 / NEGATIVES))


def _draw_pools(
    questions: list[Conversation],
    proposals: list[Proposals],
    odds: list[NDArray[np.float64]],
    settings: HardPools,
    seed: int,
) -> list[Pool]:
    pools = []
    for question, offer, gold_odds in zip(questions, proposals, odds, strict=True):
        draw = Random(f"{seed}:hard:{question.id}")
        weights = (offer.counts * gold_odds) ** settings.sharpness
        # Sorting by exponential waiting times draws without replacement.
        order = np.argsort([draw.expovariate(weight) for weight in weights], kind="stable")
        drawn = (Candidate(program=offer.programs[index], value=offer.values[index]) for index in order)
        pools.append(draw_pool(question, chain(_opposite(question), drawn, _constants(question, draw)), draw))
    return pools


def _opposite(question: Conversation) -> Iterator[Candidate]:
    """A yes-or-no question gets the comparison reversed, or the kind of question would give gold away."""
    if isinstance(question.gold[0].answer, str):
        *earlier, last = steps_of(parse(question.gold[0].program))
        yield from _if_valid(to_text((*earlier, last._replace(first=last.second, second=last.first))), question)


def _constants(question: Conversation, draw: Random) -> Iterator[Candidate]:
    """For a page with too few numbers to give eight values."""
    operands = [fact.literal for fact in facts_of(question.report)]
    for first in (operands, ["const_10"]):
        programs = [f"{o}({a}, const_{b})" for o, a, b in product(("add", "divide"), first, range(1, 11))]
        for program in draw.sample(programs, len(programs)):
            yield from _if_valid(program, question)


def _if_valid(program: str, question: Conversation) -> Iterator[Candidate]:
    if (value := result_of(program, question.report.table)) is not None:
        yield Candidate(program=program, value=value)
