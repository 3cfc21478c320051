"""Preference training of the dialogue study. One pass reads a conversation once, for all its pairs in a batch."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from importlib import import_module
from itertools import batched, count, groupby, islice
from operator import itemgetter
from random import Random
from statistics import fmean
from typing import Any, TypedDict

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, send_to_device
from datasets import Dataset
from peft import PeftModel
from torch import Tensor
from tqdm import tqdm
from trl import DPOConfig, DPOTrainer
from trl.trainer.dpo_trainer import DataCollatorForPreference

from finreason.config import Objective
from finreason.data.schema import Evidenced
from finreason.generation.objectives import Pairs
from finreason.generation.prompts import Pair, Prompter
from finreason.models.logprobs import NO_LOSS, project_labelled_positions_only
from finreason.models.trainer import WHOLE_SEQUENCES, Resumable

_CONVERSATION = itemgetter("conversation")


class Preference(TypedDict):
    conversation: str
    prompt_ids: list[int]
    chosen_ids: list[int]
    rejected_ids: list[int]


class PreferenceTrainer(Resumable, DPOTrainer):
    """TRL's trainer, with a loss from `objectives.py`. A batch is a list of TRL's, one for each conversation."""

    def __init__(self, *, objective: Objective, pairs: list[Preference], **arguments: Any) -> None:
        self._objective = objective
        self._collate = DataCollatorForPreference(pad_token_id=0)
        self._measured: dict[str, list[float]] = {}
        super().__init__(**arguments, train_dataset=Dataset.from_list(pairs), data_collator=self._by_conversation)
        policy: Any = self.model
        # The reference is read before the first step, so TRL's frozen copy of the adapter is not needed.
        if "ref" in policy.peft_config:
            policy.delete_adapter("ref")
        project_labelled_positions_only(policy.get_base_model())
        self.train_dataset = Dataset.from_list(self.with_references(pairs))

    def training_step(self, model: Any, batch: Any, *_: Any) -> Tensor:
        self._pairs = sum(len(inputs["input_ids"]) // 2 for inputs in batch)
        self._measured.clear()
        losses = []
        for inputs in batch:
            # Processes may differ in their number of passes, so they meet in the last alone.
            with nullcontext() if inputs is batch[-1] else self.accelerator.no_sync(model):
                losses.append(super().training_step(model, inputs))
        for name, values in self._measured.items():
            self._metrics["train"][name].append(fmean(gather_object(values)))
        return torch.stack(losses).sum()

    def _compute_loss(self, model: Any, inputs: dict[str, Tensor], return_outputs: bool) -> Tensor:
        chosen, rejected = _logprobs(model, inputs)
        lengths = inputs["completion_mask"].sum(1).chunk(2)
        pairs = Pairs(chosen, rejected, inputs["ref_chosen_logps"], inputs["ref_rejected_logps"], *lengths)
        for name, values in (("margin", pairs.margins), ("chosen_gain", chosen - pairs.ref_chosen_logprobs)):
            self._measured.setdefault(name, []).extend(values.tolist())
        return losses_of(pairs, self._objective).sum() / self._pairs

    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        """Already token ids, which TRL's own templating would not reproduce."""
        return dataset

    def _by_conversation(self, rows: list[Any]) -> Any:
        return [self._collate(own) for own in _conversations(rows)]

    @torch.no_grad()
    def with_references(self, pairs: list[Preference]) -> list[dict[str, Any]]:
        """A pair that several steps take is read once."""
        distinct, references = {repr(pair): pair for pair in pairs}, []
        with self.accelerator.split_between_processes(_conversations(distinct.values())) as share:
            for rows in tqdm(share, desc="reference", unit="conversation"):
                with self.accelerator.autocast():
                    both = _logprobs(self.model, send_to_device(self._collate(rows), self.accelerator.device))
                references += [
                    (repr(row), {"ref_chosen_logps": chosen.item(), "ref_rejected_logps": rejected.item()})
                    for row, chosen, rejected in zip(rows, *both, strict=True)
                ]
        found = dict(gather_object(references))
        return [pair | found[repr(pair)] for pair in pairs]


def losses_of(pairs: Pairs, objective: Objective) -> Tensor:
    loss = getattr(import_module("finreason.generation.objectives"), objective.name)
    losses: Tensor = loss(pairs, objective, **objective.options)
    return losses


def _logprobs(model: Any, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """A batch holds its chosen replies, then its rejected ones."""
    ids = inputs["input_ids"]
    labels = ids.where(inputs["completion_mask"].bool(), NO_LOSS)
    output = model(
        input_ids=ids, attention_mask=inputs["attention_mask"], labels=labels, use_cache=False, fused_lm_head=True
    )
    chosen, rejected = output.log_probs.sum(1).chunk(2)
    return chosen, rejected


def _conversations(pairs: Iterable[Preference]) -> list[list[Any]]:
    return [list(own) for _, own in groupby(sorted(pairs, key=_CONVERSATION), _CONVERSATION)]


def in_training_order(pairs: list[Preference], batch_size: int, seed: int) -> Iterator[Preference]:
    """Without end. Each round takes every pair once, and a batch takes those of a conversation together."""
    for epoch in count():
        draw, conversations = Random(f"{seed}:{epoch}"), _conversations(pairs)
        draw.shuffle(conversations)
        # What the last round left of a batch is filled first.
        spare = -epoch * len(pairs) % batch_size
        stream = (pair for own in conversations for pair in own)
        yield from islice(stream, spare)
        batches = list(batched(stream, batch_size, strict=False))
        draw.shuffle(batches)
        for batch in sorted(batches, key=len, reverse=True):
            yield from batch


def preference(prompter: Prompter, conversation: Evidenced, pair: Pair) -> Preference:
    chat, (turns, gold) = prompter.chat, list(prompter.gold_chats(conversation))[pair.turn]
    chosen, rejected = (chat.reply(turns, text) for text in (gold, pair.rejected))
    return Preference(
        conversation=conversation.id, prompt_ids=chat.prompt(turns), chosen_ids=chosen, rejected_ids=rejected
    )


def dpo_trainer(
    policy: PeftModel,
    prompter: Prompter,
    preferences: list[Preference],
    objective: Objective,
    arguments: dict[str, Any],
) -> PreferenceTrainer:
    """The reference is `policy` as it stands now. A pair that no step reaches gets no reference pass."""
    own = arguments["gradient_accumulation_steps"]
    batch_size = own * PartialState().num_processes
    order = in_training_order(preferences, batch_size, arguments["seed"])
    whole_batches = {"per_device_train_batch_size": own, "gradient_accumulation_steps": 1}
    as_given: dict[str, Any] = {"train_sampling_strategy": "sequential", "remove_unused_columns": False}
    return PreferenceTrainer(
        objective=objective,
        pairs=list(islice(order, arguments["max_steps"] * batch_size)),
        model=policy,
        args=DPOConfig(**arguments | whole_batches, **as_given, **WHOLE_SEQUENCES),
        processing_class=prompter.chat.tokenizer,
    )
