from itertools import islice
from pathlib import Path

import torch

from finreason.config import ModelRef, Objective, Precision, TrainConfig
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text, write_json
from finreason.generation.dose import Example, change, evenly_spaced, likelihoods
from finreason.generation.dpo import in_training_order, losses_of, preference
from finreason.generation.objectives import Pairs
from finreason.generation.prompts import Pair, Prompter
from finreason.models.loading import load_to_decode
from finreason.models.tuning import tuned


def run(
    *,
    train: Path,
    instructions: Path,
    start: Path,
    pairs: Path,
    values: Path | None = None,
    adapter: Path,
    dose: Path,
    model: ModelRef,
    precision: Precision,
    max_evidence_tokens: int,
    objective: Objective,
    config: TrainConfig,
    seed: int,
) -> None:
    """The objective's gain is the fall of its own loss."""
    objective, prompter = tuned(objective, values), Prompter(model, read_text(instructions), max_evidence_tokens)
    by_id = {conversation.id: conversation for conversation in read_lines(train, Evidenced)}
    mined = [preference(prompter, by_id[pair.conversation], pair) for pair in read_lines(pairs, Pair)]
    taken = islice(in_training_order(mined, config.batch_size, seed), min(len(mined), config.steps * config.batch_size))
    examples = evenly_spaced([Example(own["prompt_ids"], [own["chosen_ids"], own["rejected_ids"]]) for own in taken])
    before, after = (likelihoods(load_to_decode(model, precision, own), examples) for own in (start, adapter))
    lengths = torch.tensor([list(map(len, example.replies)) for example in examples])
    first, last = (losses_of(Pairs(*own.sums.T, *before.sums.T, *lengths.T), objective) for own in (before, after))
    write_json(dose, {"steps": config.steps, "objective_gain": (first - last).mean().item()} | change(before, after))
