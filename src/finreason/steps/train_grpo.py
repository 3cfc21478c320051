from pathlib import Path

from finreason.config import ModelRef, Precision, Reward, TrainConfig
from finreason.data.datasets import fixed_subset
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text
from finreason.generation.adapter import RETRIEVER, complete_adapter, read_setup
from finreason.generation.grpo import Task, grpo_trainer
from finreason.generation.prompts import Prompter
from finreason.models.loading import load_to_train_on
from finreason.models.trainer import train_and_save, trainer_arguments
from finreason.models.tuning import tuned


def run(
    *,
    train: Path,
    instructions: Path,
    start: Path,
    values: Path | None = None,
    adapter: Path,
    curve: Path,
    model: ModelRef,
    precision: Precision,
    max_evidence_tokens: int,
    max_new_tokens: int,
    samples: int,
    kl_weight: float,
    reward: Reward,
    config: TrainConfig,
    seed: int,
    checkpoints: Path,
) -> None:
    config = tuned(config, values)
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens)
    tasks = {
        question.id: Task(prompter.chat.prompt([prompter.messages(question)[0].text]), question.triples()[0])
        for question in fixed_subset(read_lines(train, Evidenced), config.steps * config.batch_size)
    }
    trainer = grpo_trainer(
        load_to_train_on(model, precision, start),
        prompter.chat,
        tasks,
        reward,
        samples=samples,
        kl_weight=kl_weight,
        max_new_tokens=max_new_tokens,
        arguments=trainer_arguments(config, precision, seed, checkpoints),
    )
    if train_and_save(trainer, adapter, curve):
        complete_adapter(adapter, read_setup(start), start / RETRIEVER, prompter.chat.tokenizer, "grpo", config)
