from pathlib import Path

import torch
from tqdm import tqdm

from finreason.files import write_lines
from finreason.modeling.settings import Numerics, Pretrained
from finreason.ranking.packing import Packer
from finreason.ranking.ranker import load_ranker, new_ranker
from finreason.ranking.records import Scores, read_pools
from finreason.ranking.settings import Adapter, Reading


def run(
    *,
    questions: Path,
    pools: Path,
    adapter: Path | None = None,
    scores: Path,
    model: Pretrained,
    numerics: Numerics,
    reading: Reading,
    lora: Adapter,
    limit: int | None,
    seed: int,
) -> None:
    packer = Packer(model, reading)
    if adapter:
        ranker = load_ranker(model, numerics, adapter, trainable=False)
    else:
        ranker = new_ranker(model, numerics, lora, seed)
    rows = []
    with torch.no_grad():
        for question, pool in tqdm(read_pools(questions, pools, limit), unit="question"):
            packed = packer.pack(question, pool)
            rows.append(Scores(id=pool.id, scores=ranker(packed)[0].tolist(), evidence_lines_cut=packed.lines_cut))
    write_lines(scores, rows)
