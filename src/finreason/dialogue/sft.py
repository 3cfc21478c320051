"""Supervised fine-tuning: one sequence a conversation, with a loss on the replies only."""

from typing import Any

from datasets import Dataset
from peft import PeftModel
from trl import SFTConfig, SFTTrainer

from finreason.data.evidence.records import Evidenced
from finreason.dialogue.prompting import Prompter
from finreason.modeling.labelled_head import NO_LOSS, project_labelled_positions_only
from finreason.modeling.resumable import Resumable
from finreason.modeling.training import WHOLE_SEQUENCES


class ResumableSft(Resumable, SFTTrainer):
    pass


def sequence(prompter: Prompter, conversation: Evidenced) -> dict[str, list[int]]:
    ids: list[int] = []
    labels: list[int] = []
    for prompt, reply in prompter.gold_turns(conversation):
        labels += [NO_LOSS] * (len(prompt) - len(ids)) + reply
        ids = prompt + reply
    return {"input_ids": ids, "labels": labels}


def sft_trainer(
    policy: PeftModel, prompter: Prompter, conversations: list[Evidenced], arguments: dict[str, Any]
) -> ResumableSft:
    trainer = ResumableSft(
        model=policy,
        args=SFTConfig(**arguments, **WHOLE_SEQUENCES),
        train_dataset=Dataset.from_list([sequence(prompter, conversation) for conversation in conversations]),
        processing_class=prompter.chat.tokenizer,
    )
    project_labelled_positions_only(policy.get_base_model())
    return trainer
