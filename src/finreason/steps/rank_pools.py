from itertools import batched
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
    packed = {pool.id: packer.pack(question, pool) for question, pool in read_pools(questions, pools, limit, skip)}
    passes = batched(tqdm(packed.values(), unit="question"), ranker.questions_a_pass(packed.values()), strict=False)
    with torch.no_grad():
        found = [own for batch in passes for own in ranker.score_batch(batch)[0].tolist()]
    rows = zip(packed, found, strict=True)
    write_lines(scores, (Scores(id=id, scores=own, evidence_lines_cut=packed[id].lines_cut) for id, own in rows))
