"""Answers and submissions from Python. See docs/ask.md."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypedDict

from tqdm import tqdm

from finreason.answering.answers import Answer, Source
from finreason.answering.dialogue import Dialogue
from finreason.answering.glossary import Glossary
from finreason.answering.proposal import System
from finreason.data.readers import read_records
from finreason.documents.amounts import Mark
from finreason.documents.reader import read_document
from finreason.errors import InputError, list_some, warn
from finreason.generation.adapter import ADAPTER_CONFIG, read_setup_to_answer
lazy from finreason.answering.adapter import AdapterSystem
lazy from finreason.answering.best import BestSystem
lazy from finreason.pointer.checkpoint import DESIGN, learned_from_generated_data

__all__ = ["SHIPPED", "Answer", "Dialogue", "InputError", "Model", "Prediction", "Source"]

SHIPPED = Path(__file__).parent / "pointer" / "shipped"


class Prediction(TypedDict):
    id: str
    predicted: list[str]


class Model:
    """The rules with the shipped model, or a model that the pipeline trained, alone. It loads on first use."""

    def __init__(
        self, folder: str | PathLike[str] | None = None, *, glossaries: Sequence[str | PathLike[str]] = ()
    ) -> None:
        self._folder = None if folder is None else Path(folder)
        self._glossaries = list(map(Path, glossaries))
        self._loaded: System | None = None

    def open(
        self, report: str | PathLike[str], *, decimal: Mark | None = None, progress: bool = False, preload: bool = True
    ) -> Dialogue:
        """Without `preload`, the model loads only if a question needs it, and that answer takes seconds."""
        glossary, path = self._glossary, Path(report)
        document = read_document(path, decimal, progress=progress)
        if document.faults:
            warn(f"{path}: {list_some(document.faults, '; ')}")
        if preload or self._folder:
            self._system()
        return Dialogue(document, path, glossary, self._system, has_rules=self._folder is None)

    def predict(
        self, data: str | PathLike[str], *, split: str | None = None, progress: bool = False
    ) -> list[Prediction]:
        """A submission for a FinQA or ConvFinQA file, labelled or not. No answer is withheld."""
        conversations = read_records(Path(data), use="answering", split=split)
        system, predictions = self._system(), []
        with tqdm(total=sum(len(c.questions) for c in conversations), unit="question", disable=not progress) as bar:
            for conversation, programs in zip(conversations, system.submit(conversations), strict=True):
                for turn, tokens in enumerate(programs):
                    predictions.append(Prediction(id=conversation.turn_id(turn), predicted=tokens))
                    bar.update()
        return predictions

    @cached_property
    def _glossary(self) -> Glossary:
        return Glossary(self._glossaries)

    def _system(self) -> System:
        self._loaded = self._loaded or _load(self._folder or SHIPPED)
        return self._loaded


def _load(folder: Path) -> System:
    for place in (folder, folder / "model", folder / "weights", folder / "adapter"):
        is_best = (place / DESIGN).is_file()
        if is_best or (place / ADAPTER_CONFIG).is_file():
            if learned_from_generated_data(place) if is_best else read_setup_to_answer(place).generated_data:
                warn(f"{folder}: this model was trained on generated data, and is of no use on real reports")
            return BestSystem(place) if is_best else AdapterSystem(place, SHIPPED)
    raise InputError(f"{folder}: not a model's folder, which holds {DESIGN} or {ADAPTER_CONFIG}")
