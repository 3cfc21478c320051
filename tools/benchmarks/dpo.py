"""Our DPO against stock `DPOTrainer`, on pairs that a briefly trained model has got wrong."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from trl import DPOConfig, DPOTrainer

from finreason.config import Objective
from finreason.files import read_lines
from finreason.generation.dpo import Preference, dpo_trainer, preference
from finreason.generation.prompts import Pair
from finreason.models.loading import load_to_train_on
from finreason.models.trainer import trainer_arguments
from finreason.steps import mine_failures
from tools.benchmarks.results import AUTO, Result, against_stock, rate
from tools.benchmarks.stock import Stopwatch, stock_arguments, stock_model
from tools.benchmarks.workload import BRIEF, Workload

PAIRS, BATCH = 20, 4
SETTINGS = {f"batches of {BATCH}": BATCH, "batches of 1": 1}


class _OnIds(DPOTrainer):
    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        return dataset


def dpo_results(work: Workload, adapter: Path) -> Iterator[Result]:
    pairs = _mined(work, adapter)
    ours = {size: _our_rate(work, adapter, pairs, size) for size in SETTINGS.values()}

    def stock(dtype: torch.dtype, setting: str) -> float:
        return _stock_rate(work, adapter, pairs, dtype, SETTINGS[setting])

    plain, fastest = against_stock("dpo_step", ours[BATCH], stock, list(SETTINGS), "pairs/s")
    yield from (plain, fastest)
    detail = f"ours in batches of 1; {PAIRS} pairs of {len({pair['conversation'] for pair in pairs})} conversations"
    yield rate("dpo_one_pair_fastest", ours[1], fastest.baseline, fastest.target, "pairs/s", detail)


def _mined(work: Workload, adapter: Path) -> list[Preference]:
    study, file = work.dialogue, work.scratch / "pairs.jsonl"
    conversations = {conversation.id: conversation for conversation in work.evidenced[0]}
    mine_failures.run(
        train=work.saved("to-mine", list(conversations.values())),
        instructions=BRIEF,
        adapter=adapter,
        pairs=file,
        model=work.model,
        precision=AUTO,
        max_evidence_tokens=study.max_evidence_tokens,
        decoding=study.decoding,
        wanted=PAIRS,
        seed=0,
        after="sft",
        checkpoints=work.scratch / "mining",
    )
    return [preference(work.prompter, conversations[pair.conversation], pair) for pair in read_lines(file, Pair)]


def _our_rate(work: Workload, adapter: Path, pairs: list[Preference], batch_size: int) -> float:
    """With the reference's pass, which is timed again after the one that warms up."""
    config = work.dialogue.dpo.model_copy(update={"steps": len(pairs) // batch_size, "batch_size": batch_size})
    policy, objective = load_to_train_on(work.model, AUTO, adapter), Objective(name="dpo", beta=0.1, length_alpha=0)
    arguments = trainer_arguments(config, AUTO, 0, work.scratch / f"dpo-{batch_size}")
    trainer = dpo_trainer(policy, work.prompter, pairs, objective, arguments)
    began = time.perf_counter()
    trainer.with_references(pairs)
    reference = time.perf_counter() - began
    trainer.add_callback(watch := Stopwatch())
    trainer.train_or_resume()
    return len(pairs) / (reference + sum(watch.steps))


def _stock_rate(work: Workload, adapter: Path, pairs: list[Preference], dtype: torch.dtype, batch_size: int) -> float:
    """In batches of like length. A first batch warms up."""
    ordered = sorted(pairs, key=lambda pair: len(pair["prompt_ids"]))
    trainer = _OnIds(
        model=PeftModel.from_pretrained(stock_model(work.model, dtype), adapter, is_trainable=True),
        args=DPOConfig(**stock_arguments(dtype, batch_size, work.scratch)),
        train_dataset=Dataset.from_list(ordered[:batch_size] + ordered),
        processing_class=work.prompter.chat.tokenizer,
        callbacks=[watch := Stopwatch()],
    )
    trainer.train()
    return len(pairs) / sum(watch.steps[1:])
