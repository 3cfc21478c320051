"""A ranker's training step on one shared prefix, against eight separate sequences."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from finreason.config import HardPools, ModelRef
from finreason.models.precision import dtype_of
from finreason.ranking.data import POOL_SIZE, read_pools
from finreason.ranking.inputs import PREFIX, Packed, Packer
from finreason.ranking.model import new_ranker
from finreason.steps import build_pools, select_facts
from tools.benchmarks.results import AUTO, Result, against_stock
from tools.benchmarks.workload import Workload

FITTED_QUESTIONS = 300
TIMED_QUESTIONS = 32
SETTINGS = {"a batch of 8": POOL_SIZE, "batches of 2": 2}


def rank_results(work: Workload, hard: HardPools) -> Iterator[Result]:
    study = work.ranking
    model = next(model for model in study.models.values() if model.role == "strong").narrowed(ModelRef)
    train = work.saved("finqa", work.subset("finqa", "train", FITTED_QUESTIONS))
    questions, pools = work.scratch / "questions.jsonl", work.scratch / "pools.jsonl"
    select_facts.run(split=train, out_of_fold=work.fitted(train)[1], questions=questions, count=study.facts)
    build_pools.run(train=train, held_out=[], pools=[pools], hard=hard, seed=0)
    packer = Packer(model, study.reading)
    packs = [packer.pack(question, pool) for question, pool in read_pools(questions, pools, TIMED_QUESTIONS)]

    ranker = new_ranker(model, AUTO, study.lora, seed=0)
    ours = _questions_a_second(ranker, lambda packed: ranker(packed)[0], packs, study.sft.batch_size, dtype_of(AUTO))

    def stock(dtype: torch.dtype, setting: str) -> float:
        config = LoraConfig(r=study.lora.rank, lora_alpha=study.lora.alpha, target_modules="all-linear")
        encoder: Any = get_peft_model(AutoModel.from_pretrained(model.id, revision=model.revision, dtype=dtype), config)
        head = nn.Linear(encoder.config.hidden_size, 1)

        def states(rows: Sequence[Tensor]) -> Tensor:
            mask = pad_sequence([torch.ones_like(row) for row in rows], batch_first=True)
            output = encoder(input_ids=pad_sequence(list(rows), batch_first=True), attention_mask=mask)
            first: Tensor = output.last_hidden_state[:, 0]
            return first

        def separately(packed: Packed) -> Tensor:
            rows = [packed.ids[(packed.owners == PREFIX) | (packed.owners == slot)] for slot in range(POOL_SIZE)]
            scores: Tensor = head(torch.cat([states(part) for part in batched(rows, SETTINGS[setting], strict=True)]))
            return scores[:, 0]

        both = nn.ModuleList([encoder, head]).eval()
        return _questions_a_second(both, separately, packs, study.sft.batch_size, dtype)

    return against_stock("rank_step", ours, stock, list(SETTINGS), "questions/s")


def _questions_a_second(
    model: nn.Module, score: Callable[[Packed], Tensor], packs: Sequence[Packed], batch: int, dtype: torch.dtype
) -> float:
    optimizer = torch.optim.Adam([weight for weight in model.parameters() if weight.requires_grad], fused=True)
    score = torch.autocast("cpu", enabled=dtype == torch.bfloat16)(score)
    score(packs[0]).sum().backward()
    began = time.perf_counter()
    for count, packed in enumerate(packs, start=1):
        (-score(packed).log_softmax(0)[0]).backward()
        if not count % batch:
            optimizer.step()
            optimizer.zero_grad()
    return len(packs) / (time.perf_counter() - began)
