"""Our decoding against Transformers' batched `generate` and its continuous batching, and against llama.cpp."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import ContinuousBatchingConfig, GenerationConfig

from finreason.data.schema import Evidenced
from finreason.generation.predict import converse, on_own_history
from finreason.generation.prompts import Prompter
from finreason.models.chat import Chat
from finreason.models.loading import load_to_decode
from finreason.models.precision import dtype_of
from tools.benchmarks.llama_cpp import SERVER, llama_cpp_replies
from tools.benchmarks.results import AUTO, Result, against_stock, rate
from tools.benchmarks.stock import stock_model
from tools.benchmarks.workload import Workload

STOCK_BATCH = 16

type Generate = Callable[[list[list[int]]], list[list[int]]]


def decode_results(work: Workload, adapter: Path) -> Iterator[Result]:
    decoding, conversations, prompter = work.dialogue.decoding, work.evidenced[1], work.prompter
    policy = load_to_decode(work.model, AUTO, adapter)
    began = time.perf_counter()
    answers = converse(policy, prompter, conversations, on_own_history, decoding, work.scratch / "replies")
    ours = [reply.text for replies in answers for reply in replies]
    our_rate, theirs = len(ours) / (time.perf_counter() - began), []

    def merged() -> Any:
        return PeftModel.from_pretrained(stock_model(work.model, torch.float32), adapter).merge_and_unload()

    def agreement(replies: list[str]) -> str:
        return f"{sum(map(str.__eq__, ours, replies, strict=True))} of {len(ours)} replies are the same"

    def stock(dtype: torch.dtype, setting: str) -> float:
        generate = partial(SETTINGS[setting], merged().to(dtype), prompter.chat, decoding.max_new_tokens)
        began = time.perf_counter()
        theirs.append(turn_by_turn(generate, prompter, conversations))
        return len(ours) / (time.perf_counter() - began)

    plain, fastest = against_stock("decode", our_rate, stock, list(SETTINGS), "turns/s")
    yield from (plain._replace(detail=f"{plain.detail}; {agreement(theirs[0])}"), fastest)
    if not shutil.which(SERVER):
        print(f"llama.cpp is not timed, as {SERVER} is not on the PATH")
        return
    for name, weights in (("", "BF16" if dtype_of(AUTO) == torch.bfloat16 else "F32"), ("_int8", "Q8_0")):
        replies, seconds = llama_cpp_replies(merged(), weights, prompter, conversations, decoding, work.scratch)
        detail = f"{weights} weights; {agreement(replies)}"
        yield rate(f"decode_llama_cpp{name}", our_rate, len(ours) / seconds, None, "turns/s", detail)


def turn_by_turn(generate: Generate, prompter: Prompter, conversations: Sequence[Evidenced]) -> list[str]:
    """All first turns, then all second turns, shortest first."""
    chat, messages = prompter.chat, [prompter.messages(conversation) for conversation in conversations]
    histories: list[list[str]] = [[] for _ in conversations]
    for turn in range(max(map(len, messages))):
        prompts = {
            at: chat.prompt([*histories[at], own[turn].text]) for at, own in enumerate(messages) if turn < len(own)
        }
        order = sorted(prompts, key=lambda at: len(prompts[at]))
        for at, ids in zip(order, generate([prompts[at] for at in order]), strict=True):
            histories[at] += [messages[at][turn].text, chat.decode(ids)]
    return [reply for history in histories for reply in history[1::2]]


def in_padded_batches(model: Any, chat: Chat, limit: int, prompts: list[list[int]]) -> list[list[int]]:
    replies = []
    for batch in batched(prompts, STOCK_BATCH, strict=False):
        padded = chat.tokenizer.pad({"input_ids": list(batch)}, padding_side="left", return_tensors="pt")
        output = model.generate(**padded, do_sample=False, max_new_tokens=limit, eos_token_id=chat.end_token)
        replies += output[:, padded["input_ids"].shape[1] :].tolist()
    return replies


def _continuously(model: Any, chat: Chat, limit: int, prompts: list[list[int]]) -> list[list[int]]:
    greedy = GenerationConfig(do_sample=False, max_new_tokens=limit, eos_token_id=chat.end_token)
    # Left to itself, it would size its cache by the machine's whole memory.
    sizes = ContinuousBatchingConfig(page_size=32, num_blocks=1024, max_batch_tokens=256, max_requests_per_batch=8)
    return [output.generated_tokens for output in model.generate_batch(prompts, greedy, sizes).values()]


SETTINGS = {f"batches of {STOCK_BATCH}": in_padded_batches, "continuous batching": _continuously}
