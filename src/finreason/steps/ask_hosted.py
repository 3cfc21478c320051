from pathlib import Path

from tqdm import tqdm

from finreason.data.evidence.records import Evidenced
from finreason.data.splits import fixed_subset
from finreason.dialogue.hosted.client import Client
from finreason.dialogue.hosted.conversing import converse
from finreason.dialogue.hosted.settings import Calls, Endpoint
from finreason.files import read_lines, read_text, write_lines


def run(
    *, split: Path, instructions: Path, replies: Path, endpoint: Endpoint, turns: int | None, calls: Calls, saved: Path
) -> None:
    conversations = fixed_subset(read_lines(split, Evidenced), turns)
    answers = converse(Client(endpoint, calls, saved), read_text(instructions), conversations, calls.concurrency)
    progress = tqdm(answers, total=len(conversations), unit="conversation")
    write_lines(replies, (reply for conversation in progress for reply in conversation))
