from pathlib import Path

from accelerate import PartialState

from finreason.errors import InputError
from finreason.files import read_lines, write_json
from finreason.modeling.settings import Numerics, Pretrained
from finreason.program.reward import Reward
from finreason.ranking.examples import example, mistakes
from finreason.ranking.packing import Packer
from finreason.ranking.ranker import load_ranker, new_ranker
from finreason.ranking.records import Scores, read_pools
from finreason.ranking.settings import Adapter, Course, Objective, Reading
from finreason.ranking.training import steps_of, train


def run(
    *,
    questions: Path,
    pools: Path,
    start: Path | None = None,
    reference: Path | None = None,
    adapter: Path,
    training: Path,
    model: Pretrained,
    numerics: Numerics,
    reading: Reading,
    lora: Adapter,
    limit: int | None,
    objective: Objective,
    course: Course,
    reward: Reward,
    seed: int,
    checkpoints: Path,
) -> None:
    packer = Packer(model, reading)
    by_sft = {scores.id: scores for scores in read_lines(reference, Scores)} if reference else {}
    examples = [example(q, pool, packer, reward, by_sft.get(q.id)) for q, pool in read_pools(questions, pools, limit)]
    print(f"{len(examples)} questions; {sum(item.packed.lines_cut for item in examples)} lines of evidence cut")
    steps = steps_of(course, len(examples))
    if objective.name == "dpo":
        examples = mistakes(examples)
        if not examples:
            raise InputError(f"{reference}: SFT gets every question right, so DPO has nothing to learn from")
        print(f"SFT gets {len(examples)} of them wrong")
    ranker = load_ranker(model, numerics, start, trainable=True) if start else new_ranker(model, numerics, lora, seed)
    log = train(ranker, examples, steps, objective, course, numerics, seed, checkpoints)
    if PartialState().is_main_process:
        ranker.save(adapter)
        write_json(training, log)
