from pathlib import Path

from finreason.config import ModelRef, Objective, Precision, TrainConfig
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text
from finreason.generation.adapter import RETRIEVER, complete_adapter, read_setup
from finreason.generation.dpo import dpo_trainer, preference
from finreason.generation.prompts import Pair, Prompter
from finreason.models.loading import load_to_train_on
from finreason.models.trainer import train_and_save, trainer_arguments
from finreason.models.tuning import tuned


def run(
    *,
    train: Path,
    instructions: Path,
    start: Path,
    pairs: Path,
    values: Path | None = None,
    adapter: Path,
    curve: Path,
    model: ModelRef,
    precision: Precision,
    max_evidence_tokens: int,
    objective: Objective,
    config: TrainConfig,
    seed: int,
    checkpoints: Path,
) -> None:
    objective, config = tuned(objective, values), tuned(config, values)
    conversations = {conversation.id: conversation for conversation in read_lines(train, Evidenced)}
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens)
    preferences = [preference(prompter, conversations[pair.conversation], pair) for pair in read_lines(pairs, Pair)]
    policy = load_to_train_on(model, precision, start)
    arguments = trainer_arguments(config, precision, seed, checkpoints)
    if train_and_save(dpo_trainer(policy, prompter, preferences, objective, arguments), adapter, curve):
        complete_adapter(adapter, read_setup(start), start / RETRIEVER, prompter.chat.tokenizer, objective.name, config)
