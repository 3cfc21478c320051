"""The records, evidence and settings that the benchmarks share."""

from functools import cached_property
from pathlib import Path

from finreason.data.evidence.records import Evidenced
from finreason.data.layout import REPORTING_SPLIT
from finreason.data.readers import read_records
from finreason.data.records import Conversation, Dataset
from finreason.data.sample.records import sample_records
from finreason.data.settings import Sample
from finreason.data.splits import fixed_subset
from finreason.files import read_lines, write_json_list, write_lines
from finreason.modeling.settings import Numerics
from finreason.pipeline.params import Profile
from finreason.steps import select_evidence

FLOAT32 = Numerics(device="cpu", dtype="float32", quantisation="none")
SAMPLE = Sample(seed=0, train_pages=1000, reporting_pages=300)
# Enough for the selectors to pick evidence of the usual length.
SELECTOR_TURNS = 1200
DECODED_TURNS = 160


class Workload:
    def __init__(self, profile: Profile, data_dir: Path | None, scratch: Path) -> None:
        self.profile, self.scratch = profile, scratch
        self.data_dir = data_dir or scratch / "sample"
        for dataset, reporting in () if data_dir else REPORTING_SPLIT.items():
            for split in ("train", reporting):
                write_json_list(self.raw(dataset, split), sample_records(dataset, split, SAMPLE))

    def raw(self, dataset: Dataset, split: str) -> Path:
        return self.data_dir / dataset / f"{split}.json"

    def subset(self, dataset: Dataset, split: str, turns: int) -> list[Conversation]:
        return fixed_subset(read_records(self.raw(dataset, split), dataset), turns)

    def saved(self, name: str, rows: list[Conversation]) -> Path:
        write_lines(path := self.scratch / f"{name}.jsonl", rows)
        return path

    @cached_property
    def evidenced(self) -> tuple[list[Evidenced], list[Evidenced]]:
        """Conversations of train and of dev."""
        train = self.saved("train", self.subset("convfinqa", "train", SELECTOR_TURNS))
        dev = self.saved("dev", self.subset("convfinqa", "dev", DECODED_TURNS))
        select_evidence.run(train=train, held_out=[dev], evidenced=[train, dev], settings=self.profile.evidence)
        return read_lines(train, Evidenced), read_lines(dev, Evidenced)
