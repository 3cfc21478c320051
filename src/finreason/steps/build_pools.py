from itertools import islice
from pathlib import Path

from finreason.config import HardPools
from finreason.data.schema import Conversation
from finreason.files import read_lines, write_lines
from finreason.ranking.paper_pools import paper_pool
from finreason.ranking.pools import hard_pools


def run(*, train: Path, held_out: list[Path], pools: list[Path], hard: HardPools | None, seed: int) -> None:
    splits = [read_lines(path, Conversation) for path in [train, *held_out]]
    others = [question for split in splits[1:] for question in split]
    if hard:
        built = iter(hard_pools(splits[0], others, hard, seed))
    else:
        built = (paper_pool(question, seed) for question in splits[0] + others)
    for path, split in zip(pools, splits, strict=True):
        write_lines(path, islice(built, len(split)))
