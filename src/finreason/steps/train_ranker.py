from pathlib import Path

from accelerate import PartialState

from finreason.config import EpochConfig, Lora, ModelRef, Objective, Precision, RankerInput, Reward
from finreason.files import read_lines, write_json
from finreason.models.card import describe_training, write_card
from finreason.models.tuning import tuned
from finreason.ranking.data import Scores, read_pools
from finreason.ranking.inputs import Packer
from finreason.ranking.model import HEAD_FILE, load_ranker, new_ranker
from finreason.ranking.train import example, steps_of, train, training_set


def run(
    *,
    questions: Path,
    pools: Path,
    start: Path | None = None,
    reference: Path | None = None,
    values: Path | None = None,
    adapter: Path,
    training: Path,
    model: ModelRef,
    precision: Precision,
    reading: RankerInput,
    lora: Lora,
    limit: int | None,
    skip: int = 0,
    objective: Objective,
    config: EpochConfig,
    reward: Reward,
    seed: int,
    checkpoints: Path,
) -> None:
    objective, config, packer = tuned(objective, values), tuned(config, values), Packer(model, reading)
    at_start = {scores.id: scores for scores in read_lines(reference, Scores)} if reference else {}
    items = read_pools(questions, pools, limit, skip)
    examples = [example(question, pool, packer, reward, at_start.get(question.id)) for question, pool in items]
    print(f"{len(examples)} questions; {sum(item.packed.lines_cut for item in examples)} lines of evidence cut")
    steps = steps_of(config, len(examples), objective.passes)
    examples = training_set(examples, objective)
    print(f"{objective.name} trains on {len(examples)} of them")
    ranker = load_ranker(model, precision, start, trainable=True) if start else new_ranker(model, precision, lora, seed)
    log = train(ranker, examples, steps, objective, config, precision, seed, checkpoints)
    if PartialState().is_main_process:
        ranker.save(adapter)
        facts = {
            "Task": "It scores candidate programs for a numerical question about a financial report.",
            "Training": f"{describe_training(objective.name, steps, config)} It learned from FinQA-style pools.",
            "Use": f"`peft.PeftModel` loads it onto the base's `AutoModel`. `{HEAD_FILE}` turns a state into a score.",
        }
        write_card(adapter, model, packer.tokenizer, facts)
        write_json(training, log)
