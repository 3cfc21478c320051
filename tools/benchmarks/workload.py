"""The records, evidence and settings that the benchmarks share."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from finreason.config import INSTRUCTIONS, ModelRef, Profile, Sample
from finreason.data.datasets import fixed_subset
from finreason.data.readers import read_records
from finreason.data.schema import REPORTING_SPLIT, Conversation, Dataset, Evidenced
from finreason.data.synthetic import sample_records
from finreason.errors import InputError
from finreason.files import read_lines, read_text, write_json_list, write_lines
from finreason.generation.prompts import Prompter
from finreason.steps import fit_retriever, select_evidence

BRIEF = INSTRUCTIONS / "brief.txt"
SAMPLE = Sample(seed=0, train_pages=1000, reporting_pages=300)
# Enough for the retriever to pick evidence of the usual length.
RETRIEVER_TURNS = 1200
DECODED_TURNS = 160


class Workload:
    def __init__(self, profile: Profile, data_dir: Path | None, scratch: Path) -> None:
        if not (profile.dialogue and profile.ranking):
            raise InputError("params.yaml: the benchmarks need the cpu profile's dialogue and ranking studies")
        self.dialogue, self.ranking, self.evidence = profile.dialogue, profile.ranking, profile.evidence
        self.model = next(iter(self.dialogue.models.values())).narrowed(ModelRef)
        self.scratch = scratch
        self.data_dir = data_dir or scratch / "sample"
        for dataset, reporting in () if data_dir else REPORTING_SPLIT.items():
            for split in ("train", reporting):
                write_json_list(self.raw(dataset, split), sample_records(dataset, split, SAMPLE))

    def prompter_of(self, model: ModelRef) -> Prompter:
        return Prompter(model, read_text(BRIEF), self.dialogue.max_evidence_tokens)

    @cached_property
    def prompter(self) -> Prompter:
        return self.prompter_of(self.model)

    def raw(self, dataset: Dataset, split: str) -> Path:
        return self.data_dir / dataset / f"{split}.json"

    def subset(self, dataset: Dataset, split: str, turns: int) -> list[Conversation]:
        return fixed_subset(read_records(self.raw(dataset, split), dataset), turns)

    def saved(self, name: str, rows: Sequence[Conversation]) -> Path:
        write_lines(path := self.scratch / f"{name}.jsonl", rows)
        return path

    def fitted(self, train: Path) -> tuple[Path, Path]:
        """A retriever, and its scores out of fold."""
        retriever, scores = train.with_suffix(".retriever"), train.with_suffix(".scores")
        fit_retriever.run(train=train, retriever=retriever, out_of_fold=scores)
        return retriever, scores

    @cached_property
    def evidenced(self) -> tuple[list[Evidenced], list[Evidenced]]:
        """Conversations of train and of dev."""
        train = self.saved("train", self.subset("convfinqa", "train", RETRIEVER_TURNS))
        dev = self.saved("dev", self.subset("convfinqa", "dev", DECODED_TURNS))
        retriever, scores = self.fitted(train)
        select_evidence.run(split=train, out_of_fold=scores, evidenced=train, settings=self.evidence)
        select_evidence.run(split=dev, retriever=retriever, evidenced=dev, settings=self.evidence)
        return read_lines(train, Evidenced), read_lines(dev, Evidenced)
