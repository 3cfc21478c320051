"""Training and decoding at the papers' model size, each in a process of its own for its peak memory."""

import time
from collections.abc import Iterator
from itertools import islice
from typing import Any

from finreason.config import Decoding, ModelRef
from finreason.generation.prompts import Prompter
from finreason.generation.sft import sequences, sft_trainer
from finreason.models.generate import Prompt, Script, decode
from finreason.models.hub import fetch
from finreason.models.loading import load_to_decode, load_with_new_adapter
from finreason.models.precision import dtype_of
from finreason.models.trainer import trainer_arguments
from tools.benchmarks.decoding import in_padded_batches
from tools.benchmarks.processes import in_new_process
from tools.benchmarks.results import AUTO, Result, rate
from tools.benchmarks.sft import stock_rate
from tools.benchmarks.stock import Stopwatch, stock_model
from tools.benchmarks.workload import Workload

CONVERSATIONS = 3
PROMPTS, NEW_TOKENS = 16, 16


def large_results(work: Workload, model: ModelRef) -> Iterator[Result]:
    fetch(model)
    prompter = work.prompter_of(model)
    # Of middling length. The first warms up.
    ordered = sorted(work.evidenced[0], key=lambda conversation: len(str(conversation.evidence)))
    conversations = ordered[len(ordered) // 2 :][: 1 + CONVERSATIONS]
    prompts = [next(prompter.gold_turns(conversation))[0] for conversation in islice(work.evidenced[1], PROMPTS)]
    for name, measure, inputs in (("sft_1.7b", _training, conversations), ("decode_1.7b", _decoding, prompts)):
        (ours, memory), (stock, its_memory) = (
            in_new_process(measure, work, model, inputs, own) for own in (True, False)
        )
        detail = f"stock in the same precision, on the same sequences, needs {its_memory} MB"
        yield rate(name, ours, stock, None, "tokens/s", detail)._replace(peak_memory_mb=memory)


def _training(work: Workload, model: ModelRef, conversations: list[Any], own: bool) -> float:
    prompter = work.prompter_of(model)
    rows = [row for conversation in conversations for row in sequences(prompter, conversation)]
    tokens = sum(len(row["input_ids"]) for row in rows[1:])
    if not own:
        return tokens / len(rows[1:]) * stock_rate(work, model, rows[1:], dtype_of(AUTO), batch_size=1)
    config = work.dialogue.sft.model_copy(update={"steps": len(rows), "batch_size": 1})
    arguments = trainer_arguments(config, AUTO, 0, work.scratch / "large") | {"train_sampling_strategy": "sequential"}
    trainer = sft_trainer(load_with_new_adapter(model, AUTO, work.dialogue.lora, 0), prompter, conversations, arguments)
    trainer.add_callback(watch := Stopwatch())
    trainer.train_or_resume()
    return tokens / sum(watch.steps[1:])


def _decoding(work: Workload, model: ModelRef, prompts: list[list[int]], own: bool) -> float:
    """Tokens of the prompts and of the replies, which all run to their limit."""

    def turn(prompt: list[int]) -> Script[list[int]]:
        return (yield Prompt(prompt))

    prompter: Prompter = work.prompter_of(model)
    prompter.chat.end_token = -1
    policy = load_to_decode(model, AUTO, None) if own else stock_model(model, dtype_of(AUTO))
    for batch, limit in ((prompts[:1], 1), (prompts, NEW_TOKENS)):
        began = time.perf_counter()
        if own:
            list(decode(policy, map(turn, batch), -1, Decoding(max_new_tokens=limit, batch_size=PROMPTS)))
        else:
            in_padded_batches(policy, prompter.chat, limit, batch)
    return sum(len(prompt) + NEW_TOKENS for prompt in prompts) / (time.perf_counter() - began)
