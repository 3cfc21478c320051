from pathlib import Path

from finreason.data.datasets import hold_out
from finreason.data.schema import Evidenced
from finreason.errors import InputError
from finreason.files import read_lines, write_lines


def run(*, train: Path, for_sft: Path, for_mining: Path, share: float) -> None:
    seen, unseen = hold_out(read_lines(train, Evidenced), "mining", share)
    if not (seen and unseen):
        raise InputError(f"{train}: too few pages for a dialogue.mining_share of {share}; with 0, SFT's are mined")
    write_lines(for_sft, seen)
    write_lines(for_mining, unseen)
