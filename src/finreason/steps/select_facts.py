from pathlib import Path

from finreason.data.evidence.facts import facts_of
from finreason.data.evidence.selector import score_facts
from finreason.data.records import Conversation
from finreason.files import read_lines, write_lines
from finreason.ranking.records import Question


def run(*, train: Path, held_out: list[Path], evidenced: list[Path], count: int) -> None:
    splits = [read_lines(path, Conversation) for path in [train, *held_out]]
    train_scores, other_scores = score_facts(splits[0], [question for split in splits[1:] for question in split])
    best = ((-scores[0]).argsort(kind="stable")[:count] for scores in train_scores + other_scores)
    for path, split in zip(evidenced, splits, strict=True):
        pages = ((question, facts_of(question.report)) for question in split)
        write_lines(path, [Question(**dict(q), facts=[facts[index] for index in next(best)]) for q, facts in pages])
