"""The arguments of every training step, for a tiny model."""

import torch
from safetensors.torch import load_file

from finreason.config import (
    INSTRUCTIONS,
    EpochConfig,
    FullReport,
    Lora,
    Objective,
    RankerInput,
    Reward,
    TrainConfig,
)
from finreason.data.facts import facts_of
from finreason.files import write_lines
from finreason.generation.prompts import Pair
from finreason.ranking.data import Question
from finreason.ranking.paper_pools import paper_pool

CONFIG = TrainConfig(learning_rate=1e-2, final_rate_share=0.2, warmup_steps=0, steps=2, batch_size=4)
REWARD = Reward(exact=1, numeric=0.9, logic=0.5, format=0.3, tolerance=0.05)


def step_arguments(folder, conversations, model, precision):
    """By step. DPO and GRPO start from `folder/train_sft`."""
    conversations = conversations[:8]
    questions = [Question(**c.model_dump(exclude={"evidence"}), facts=facts_of(c.report)[:6]) for c in conversations]
    write_lines(folder / "train", conversations)
    write_lines(folder / "pairs", [Pair(conversation=c.id, turn=1, rejected="add(1, 2)") for c in conversations])
    write_lines(folder / "questions", questions)
    write_lines(folder / "pools", [paper_pool(question, 0) for question in questions])
    common = {"model": model, "precision": precision, "seed": 0}
    chat = common | {"train": folder / "train", "instructions": INSTRUCTIONS / "brief.txt", "max_evidence_tokens": 40}
    first = chat | {"evidence": FullReport(kind="full_report"), "target": "program", "config": CONFIG}
    later = chat | {"start": folder / "train_sft", "config": CONFIG}
    return {
        "train_sft": first | {"generated_data": False, "lora": Lora(rank=4, alpha=8, dropout=0)},
        "train_dpo": later
        | {"pairs": folder / "pairs", "objective": Objective(name="ldpo", beta=0.1, length_alpha=0.01)},
        "train_grpo": later | {"max_new_tokens": 3, "samples": 2, "kl_weight": 0.1, "reward": REWARD},
        "train_ranker": common
        | {
            "questions": folder / "questions",
            "pools": folder / "pools",
            "reading": RankerInput(evidence="selected", max_evidence_tokens=40),
            "lora": Lora(rank=4, alpha=8),
            "limit": None,
            "objective": Objective(name="ppo", samples=4, passes=2, clip=0.2, critic_learning_rate=1e-2),
            "config": EpochConfig(epochs=2, batch_size=4, learning_rate=1e-2, final_rate_share=1),
            "reward": REWARD,
        },
    }


def outputs(folder, step):
    return {"adapter": folder / step, "training" if step == "train_ranker" else "curve": folder / f"{step}.json"}


def learned(adapter):
    """The half of LoRA that starts at zero."""
    weights = load_file(adapter / "adapter_model.safetensors")
    return torch.cat([weight.flatten() for name, weight in weights.items() if "lora_B" in name])
