from functools import partial
from pathlib import Path

from tqdm import tqdm

from finreason.config import Decoding, ModelRef, Precision, Target
from finreason.data.datasets import fixed_subset
from finreason.data.schema import Evidenced
from finreason.files import read_lines, read_text, write_lines
from finreason.generation.predict import converse, on_gold_history, on_own_history
from finreason.generation.prompts import Prompter, Reply
from finreason.models.loading import load_to_decode


def run(
    *,
    split: Path,
    instructions: Path,
    adapter: Path | None = None,
    own_replies: Path | None = None,
    replies: Path,
    model: ModelRef,
    precision: Precision,
    max_evidence_tokens: int,
    target: Target,
    decoding: Decoding,
    turns: int | None,
    checkpoints: Path,
) -> None:
    """On the model's own history; or, given the replies on that, on gold history."""
    conversations = fixed_subset(read_lines(split, Evidenced), turns)
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens, target)
    policy = load_to_decode(model, precision, adapter)
    own = {reply.id: reply for reply in read_lines(own_replies, Reply)} if own_replies else None
    script = on_own_history if own is None else partial(on_gold_history, own=own)
    answers = converse(policy, prompter, conversations, script, decoding, checkpoints)
    progress = tqdm(answers, total=len(conversations), unit="conversation")
    write_lines(replies, (reply for conversation in progress for reply in conversation))
