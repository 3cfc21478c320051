from pathlib import Path

from tqdm import tqdm

from finreason.data.evidence.records import Evidenced
from finreason.data.splits import fixed_subset
from finreason.dialogue.conversing import converse
from finreason.dialogue.prompting import Prompter
from finreason.dialogue.settings import History, Target
from finreason.files import read_lines, read_text, write_lines
from finreason.modeling.loading import load_to_decode
from finreason.modeling.settings import Decoding, Numerics, Pretrained


def run(
    *,
    split: Path,
    instructions: Path,
    adapter: Path | None = None,
    replies: Path,
    model: Pretrained,
    numerics: Numerics,
    max_evidence_tokens: int,
    target: Target,
    decoding: Decoding,
    history: History,
    turns: int | None,
    checkpoints: Path,
) -> None:
    conversations = fixed_subset(read_lines(split, Evidenced), turns)
    prompter = Prompter(model, read_text(instructions), max_evidence_tokens, target)
    policy = load_to_decode(model, numerics, adapter)
    answers = converse(policy, prompter, conversations, history, decoding, checkpoints)
    progress = tqdm(answers, total=len(conversations), unit="conversation")
    write_lines(replies, (reply for conversation in progress for reply in conversation))
