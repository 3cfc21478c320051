from pathlib import Path

from finreason.config import ModelRef, Precision, TrainConfig
from finreason.data.datasets import fixed_subset
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text
from finreason.generation.adapter import RETRIEVER, complete_adapter, read_setup
from finreason.generation.prompts import Prompter
from finreason.generation.sft import sft_trainer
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
    config: TrainConfig,
    seed: int,
    checkpoints: Path,
) -> None:
    """More SFT, on GRPO's questions."""
    config, prompter = tuned(config, values), Prompter(model, read_text(instructions), max_evidence_tokens)
    questions = fixed_subset(read_lines(train, Evidenced), config.steps * config.batch_size)
    policy, arguments = (
        load_to_train_on(model, precision, start),
        trainer_arguments(config, precision, seed, checkpoints),
    )
    if train_and_save(sft_trainer(policy, prompter, questions, arguments), adapter, curve):
        complete_adapter(adapter, read_setup(start), start / RETRIEVER, prompter.chat.tokenizer, "sft", config)
