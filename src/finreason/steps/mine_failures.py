import random
from functools import partial
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from finreason.config import Decoding, ModelRef, Precision
from finreason.data.schema import Evidenced
from finreason.errors import InputError
from finreason.files import read_lines, read_text, write_lines
from finreason.generation.mining import failures
from finreason.generation.predict import converse, on_gold_history
from finreason.generation.prompts import Prompter
from finreason.generation.sampling import sampler
from finreason.models.loading import load_to_decode


def run(
    *,
    train: Path,
    instructions: Path,
    adapter: Path,
    pairs: Path,
    model: ModelRef,
    precision: Precision,
    max_evidence_tokens: int,
    decoding: Decoding,
    wanted: int,
    seed: int,
    after: str,
    sampled: bool = False,
    checkpoints: Path,
) -> None:
    conversations = read_lines(train, Evidenced)
    # Each round walks train in an order of its own, or the second would revisit only the first's turns.
    random.Random(f"{seed}:{after}").shuffle(conversations)
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens)
    policy = load_to_decode(model, precision, adapter)
    script = sampler(policy, seed) if sampled else partial(on_gold_history, mining=True)
    answers = converse(policy, prompter, conversations, script, decoding, checkpoints)
    mined = list(tqdm(islice(failures(conversations, answers), wanted), total=wanted, unit="pair"))
    if not mined:
        raise InputError(f"{train}: the {after} model gets every turn right, so DPO has nothing to learn from")
    print(f"Mined {len(mined)} of the {wanted} pairs wanted")
    write_lines(pairs, mined)
