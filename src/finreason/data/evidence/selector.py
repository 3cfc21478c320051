"""A gradient-boosted estimate of whether a turn needs a fact, labelled by the gold operands."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from tqdm import tqdm

from finreason.data.evidence.facts import Fact, facts_of
from finreason.data.evidence.features import features
from finreason.data.records import Conversation
from finreason.data.splits import draw
from finreason.errors import InputError
from finreason.program.syntax import literals, parse, read_number

FOLDS = 4

# Turn by fact.
Scores = NDArray[np.float64]


def score_facts(train: Sequence[Conversation], others: Sequence[Conversation]) -> tuple[list[Scores], list[Scores]]:
    """Scores for `train`, each from a selector that never saw its page, and for `others`.

    Without the folds, training prompts would hold cleaner evidence than test prompts do.
    """
    inputs = [_inputs(conversation) for conversation in train]
    labels = [np.array(list(_labels(conversation)), dtype=bool) for conversation in train]
    folds = [fold_of(conversation) for conversation in train]

    def fit(without: int | None) -> HistGradientBoostingClassifier:
        chosen = [i for i, fold in enumerate(folds) if fold != without and labels[i].size]
        return _fit([inputs[i] for i in chosen], [labels[i] for i in chosen])

    train_scores: dict[int, Scores] = {}
    for fold in tqdm(sorted(set(folds)), desc="selector folds"):
        members = [i for i in range(len(train)) if folds[i] == fold]
        train_scores.update(zip(members, _predict(fit(fold), [inputs[i] for i in members]), strict=True))
    other_scores = _predict(fit(None), [_inputs(conversation) for conversation in others])
    return [train_scores[i] for i in range(len(train))], other_scores


def fold_of(conversation: Conversation) -> int:
    return int(FOLDS * draw("fold", conversation.report.page))


def operand_sizes(program: str) -> set[float]:
    """Without signs: gold programs often use the size of a negative cell."""
    return {abs(read_number(literal)) for literal in literals(parse(program))}


def _labels(conversation: Conversation) -> Iterator[list[bool]]:
    """A turn needs the number that it looks up, or the operands that no earlier turn used."""
    facts = facts_of(conversation.report)
    used: set[float] = set()
    for gold in conversation.gold:
        operands = operand_sizes(gold.program)
        needed = operands if isinstance(parse(gold.program), str) else operands - used
        yield [is_among(fact, needed) for fact in facts]
        used |= operands


def is_among(fact: Fact, sizes: set[float]) -> bool:
    return abs(fact.value) in sizes or abs(float(fact.literal.rstrip("%"))) in sizes


def _inputs(conversation: Conversation) -> NDArray[np.float32]:
    """Turn by fact by feature."""
    facts = facts_of(conversation.report)
    if not facts:
        return np.zeros((len(conversation.questions), 0, 0), dtype=np.float32)
    return np.stack(list(features(facts, conversation.questions)))


def _fit(inputs: list[NDArray[np.float32]], labels: list[NDArray[np.bool_]]) -> HistGradientBoostingClassifier:
    if not any(needed.any() for needed in labels):
        raise InputError(
            "too few train pages hold a gold operand to fit the evidence selector out of fold; "
            "add data, or set the profile's evidence.kind to full_report"
        )
    selector = HistGradientBoostingClassifier(
        max_iter=200, learning_rate=0.07, l2_regularization=5, max_features=0.3, early_stopping=False, random_state=0
    )
    return selector.fit(_rows(inputs), np.concatenate([needed.ravel() for needed in labels]))


def _predict(selector: HistGradientBoostingClassifier, inputs: list[NDArray[np.float32]]) -> list[Scores]:
    sizes = [block.shape[0] * block.shape[1] for block in inputs]
    flat = selector.predict_proba(_rows(inputs))[:, 1] if any(sizes) else np.zeros(0)
    parts = np.split(flat, np.cumsum(sizes))
    return [part.reshape(block.shape[:2]) for part, block in zip(parts, inputs, strict=False)]


def _rows(inputs: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    rows = np.concatenate([block.reshape(-1, block.shape[2]) for block in inputs if block.size])
    # A feature that is missing in every row cannot be binned, so missing is a value of its own.
    return np.nan_to_num(rows, nan=-1000)
