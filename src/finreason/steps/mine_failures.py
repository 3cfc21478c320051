import random
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from finreason.data.evidence.records import Evidenced
from finreason.dialogue.conversing import converse
from finreason.dialogue.mining import failures
from finreason.dialogue.prompting import Prompter
from finreason.errors import InputError
from finreason.files import read_lines, read_text, write_lines
from finreason.modeling.loading import load_to_decode
from finreason.modeling.settings import Decoding, Numerics, Pretrained


def run(
    *,
    train: Path,
    instructions: Path,
    adapter: Path,
    pairs: Path,
    model: Pretrained,
    numerics: Numerics,
    max_evidence_tokens: int,
    decoding: Decoding,
    wanted: int,
    seed: int,
    after: str,
    checkpoints: Path,
) -> None:
    conversations = read_lines(train, Evidenced)
    # Each round walks train in an order of its own, or the second would revisit only the first's turns.
    random.Random(f"{seed}:{after}").shuffle(conversations)
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens)
    policy = load_to_decode(model, numerics, adapter)
    answers = converse(policy, prompter, conversations, "gold", decoding, checkpoints)
    mined = list(tqdm(islice(failures(conversations, answers), wanted), total=wanted, unit="pair"))
    if not mined:
        raise InputError(f"{train}: the {after} model gets every turn right, so DPO has nothing to learn from")
    print(f"Mined {len(mined)} of the {wanted} pairs wanted")
    write_lines(pairs, mined)
