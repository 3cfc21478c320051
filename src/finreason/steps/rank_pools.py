from pathlib import Path

import torch
from tqdm import tqdm

from finreason.config import Lora, ModelRef, Precision, RankerInput
from finreason.files import write_lines
from finreason.ranking.data import Scores, read_pools
from finreason.ranking.inputs import Packer
from finreason.ranking.model import load_ranker, new_ranker


def run(
    *,
    questions: Path,
    pools: Path,
    adapter: Path | None = None,
    scores: Path,
    model: ModelRef,
    precision: Precision,
    reading: RankerInput,
    lora: Lora,
    limit: int | None,
    skip: int = 0,
    seed: int,
) -> None:
    packer = Packer(model, reading)
    if adapter:
        ranker = load_ranker(model, precision, adapter, trainable=False)
    else:
        ranker = new_ranker(model, precision, lora, seed)
    rows = []
    with torch.no_grad():
        for question, pool in tqdm(read_pools(questions, pools, limit, skip), unit="question"):
            packed = packer.pack(question, pool)
            rows.append(Scores(id=pool.id, scores=ranker(packed)[0].tolist(), evidence_lines_cut=packed.lines_cut))
    write_lines(scores, rows)
