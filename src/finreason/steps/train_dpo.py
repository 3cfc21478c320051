import random
from pathlib import Path

from finreason.data.evidence.records import Evidenced
from finreason.dialogue.dpo import dpo_trainer, preference
from finreason.dialogue.prompting import Prompter
from finreason.dialogue.replies import Pair
from finreason.dialogue.settings import Dpo
from finreason.dialogue.setup import SETUP
from finreason.files import read_json, read_lines, read_text, write_json
from finreason.modeling.loading import load_to_train_on
from finreason.modeling.settings import Numerics, Pretrained, Schedule
from finreason.modeling.training import train_and_save, trainer_arguments


def run(
    *,
    train: Path,
    instructions: Path,
    start: Path,
    pairs: Path,
    adapter: Path,
    curve: Path,
    model: Pretrained,
    numerics: Numerics,
    max_evidence_tokens: int,
    loss: Dpo,
    schedule: Schedule,
    seed: int,
    checkpoints: Path,
) -> None:
    conversations = {conversation.id: conversation for conversation in read_lines(train, Evidenced)}
    mined = read_lines(pairs, Pair)
    random.Random(seed).shuffle(mined)
    # A pair that no step will reach needs no reference pass.
    reached = mined[: schedule.steps * schedule.batch_size]
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens)
    preferences = [preference(prompter, conversations[pair.conversation], pair) for pair in reached]
    policy = load_to_train_on(model, numerics, start)
    arguments = trainer_arguments(schedule, numerics, seed, checkpoints)
    train_and_save(dpo_trainer(policy, prompter, preferences, loss, arguments), adapter, curve)
    write_json(adapter / SETUP, read_json(start / SETUP))
