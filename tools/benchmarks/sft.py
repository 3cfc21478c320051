"""Our SFT against stock `SFTTrainer`, and against what the processor can do."""

import timeit
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import SFTConfig, SFTTrainer

from finreason.config import INSTRUCTIONS, ModelRef
from finreason.data.evidence import full_report
from finreason.data.schema import Evidenced
from finreason.files import read_text
from finreason.generation.prompts import Prompter
from finreason.generation.sft import sequences, sft_trainer
from finreason.models.loading import load_with_new_adapter
from finreason.models.logprobs import NO_LOSS
from finreason.models.onednn import multiply
from finreason.models.precision import dtype_of
from finreason.models.trainer import train_and_save, trainer_arguments
from tools.benchmarks.results import AUTO, Result, against_stock, rate
from tools.benchmarks.stock import Stopwatch, stock_arguments, stock_model
from tools.benchmarks.workload import Workload

CONVERSATIONS = 64
SAME_INPUT_TURNS, PAPER_TURNS, WHOLE_CONVERSATIONS = 32, 5, 16
SETTINGS: dict[str, dict[str, Any]] = {
    "batches of 4": {"batch_size": 4},
    "batches of 1": {"batch_size": 1},
    "packing": {"batch_size": 1, "packing": True, "max_length": 1024},
}
MATRIX_SIZE = 2048

Example = dict[str, list[int]]


def sft_results(work: Workload, adapter: Path) -> Iterator[Result]:
    """Leaves the adapter that it trains, which has learned to write short programs."""
    study, model, prompter = work.dialogue, work.model, work.prompter
    conversations = work.evidenced[0][:CONVERSATIONS]
    steps = len(conversations) // study.sft.batch_size
    config = study.sft.model_copy(update={"steps": steps, "warmup_steps": 2, "learning_rate": 1e-3})
    policy = load_with_new_adapter(model, AUTO, study.lora, seed=0)
    trainer = sft_trainer(policy, prompter, conversations, trainer_arguments(config, AUTO, 0, work.scratch / "ours"))
    trainer.add_callback(watch := Stopwatch())
    peak = _matrix_rate()
    train_and_save(trainer, adapter, work.scratch / "curve.jsonl")
    peak = max(peak, _matrix_rate())
    seconds, turns = sum(watch.steps), sum(len(conversation.questions) for conversation in conversations)
    rows = [row for conversation in conversations for row in sequences(prompter, conversation)]
    useful = sum(_operations(policy, row) for row in rows) / seconds
    del policy, trainer

    def on(examples: list[Example], dtype: torch.dtype, setting: str) -> float:
        return stock_rate(work, model, examples, dtype, **SETTINGS[setting])

    same = _evenly(_turn_examples(prompter, conversations), SAME_INPUT_TURNS)
    yield from against_stock("sft_same_input", turns / seconds, partial(on, same), list(SETTINGS), "turns/s")
    whole = [c.model_copy(update={"evidence": full_report(c.report, len(c.questions))}) for c in conversations]
    papers = Prompter(model, read_text(INSTRUCTIONS / "calculation_only.txt"), max_evidence_tokens=6000)
    # Each of these is longer than a pack.
    long = _evenly(_turn_examples(papers, whole), PAPER_TURNS)
    yield from against_stock("sft_paper_recipe", turns / seconds, partial(on, long), ["batches of 1"], "turns/s")
    stock = on(_evenly(rows, WHOLE_CONVERSATIONS), dtype_of(AUTO), "batches of 1")
    yield rate("sft_same_sequences", len(rows) / seconds, stock, None, "conversations/s", "in the same precision")
    yield rate("matmul_share", useful / 1e9, peak / 1e9, 0.6, "GFLOP/s", "in the same precision")


def _turn_examples(prompter: Prompter, conversations: Sequence[Evidenced]) -> list[Example]:
    return [
        {"input_ids": prompt + reply, "labels": [NO_LOSS] * len(prompt) + reply}
        for conversation in conversations
        for prompt, reply in prompter.gold_turns(conversation)
    ]


def _evenly(examples: list[Example], count: int) -> list[Example]:
    """Spread over the lengths, so that a few cost what the average does, and sorted, which saves padding."""
    ordered = sorted(examples, key=lambda example: len(example["input_ids"]))
    return [ordered[(2 * at + 1) * len(ordered) // (2 * count)] for at in range(count)]


def stock_rate(
    work: Workload, model: ModelRef, examples: list[Example], dtype: torch.dtype, batch_size: int, **options: Any
) -> float:
    """Examples a second. A first batch warms up, where it can be told from the rest."""
    lora, warming = work.dialogue.lora, 0 if options.get("packing") else 1
    trainer = SFTTrainer(
        model=stock_model(model, dtype),
        args=SFTConfig(**stock_arguments(dtype, batch_size, work.scratch) | options),
        train_dataset=Dataset.from_list(examples[: warming * batch_size] + examples),
        peft_config=LoraConfig(task_type="CAUSAL_LM", r=lora.rank, lora_alpha=lora.alpha, target_modules="all-linear"),
        processing_class=work.prompter_of(model).chat.tokenizer,
        callbacks=[watch := Stopwatch()],
    )
    trainer.train()
    return len(examples) / sum(watch.steps[warming:])


def _operations(policy: Any, example: Example) -> float:
    """What training cannot do without: 4 a frozen weight and token, 6 a trained one, and causal attention."""
    tokens, labels = len(example["input_ids"]), sum(label != NO_LOSS for label in example["labels"])
    base = policy.get_base_model()
    layers = sum((6 if w.requires_grad else 4) * w.numel() for w in base.model.layers.parameters() if w.ndim == 2)
    attention = 6 * base.config.num_hidden_layers * base.config.hidden_size * tokens
    return float(tokens * (layers + attention) + 4 * labels * base.get_output_embeddings().weight.numel())


def _matrix_rate() -> float:
    """The best of several large products, by PyTorch or oneDNN, in operations a second."""
    left, right = torch.randn(2, MATRIX_SIZE, MATRIX_SIZE, dtype=dtype_of(AUTO))
    products = (partial(product, left, right) for product in (torch.nn.functional.linear, multiply))
    return 2 * MATRIX_SIZE**3 / min(min(timeit.repeat(product, number=1, repeat=5)) for product in products)
