"""Answers and submissions from Python. See docs/ask.md."""

from collections.abc import Callable, Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Protocol, TypedDict

from tqdm import tqdm

from finreason.answering.answers import Answer, Source
from finreason.data.readers import read_records
from finreason.data.schema import Conversation, Report
from finreason.documents.amounts import Mark
from finreason.documents.reader import read_report
from finreason.errors import InputError, warn
from finreason.generation.adapter import ADAPTER_CONFIG, read_setup_to_answer
lazy from finreason.answering.adapter import AdapterSystem
lazy from finreason.answering.best import BestSystem
lazy from finreason.pointer.checkpoint import DESIGN, learned_from_generated_data

__all__ = ["Answer", "Dialogue", "InputError", "Model", "Prediction", "Source"]

SHIPPED = Path(__file__).parent / "pointer" / "shipped"
MAX_QUESTION_CHARACTERS = 500


class Prediction(TypedDict):
    id: str
    predicted: list[str]


class _System(Protocol):
    def start(self, reports: Sequence[Report]) -> Callable[[str], Answer]: ...

    def submit(self, conversations: Sequence[Conversation]) -> Iterable[Iterable[list[str]]]: ...


class Dialogue:
    """Questions on one report. Each may build on those before it."""

    def __init__(self, ask: Callable[[str], Answer]) -> None:
        self._ask = ask

    def ask(self, question: str) -> Answer:
        check_question(question)
        return self._ask(question)


class Model:
    """The shipped model, or one that the pipeline trained. It loads on first use, after the input has been checked."""

    def __init__(self, folder: str | PathLike[str] | None = None) -> None:
        self._folder = SHIPPED if folder is None else Path(folder)
        self._loaded: _System | None = None

    def open(self, report: str | PathLike[str], *, decimal: Mark | None = None) -> Dialogue:
        reports = read_report(Path(report), decimal)
        return Dialogue(self._system().start(reports))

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

    def _system(self) -> _System:
        self._loaded = self._loaded or _load(self._folder)
        return self._loaded


def check_question(question: str) -> None:
    if not question.strip():
        raise InputError("a question is empty")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"a question is longer than the limit of {MAX_QUESTION_CHARACTERS} characters")


def _load(folder: Path) -> _System:
    for place in (folder, folder / "model", folder / "weights", folder / "adapter"):
        is_best = (place / DESIGN).is_file()
        if is_best or (place / ADAPTER_CONFIG).is_file():
            if learned_from_generated_data(place) if is_best else read_setup_to_answer(place).generated_data:
                warn(f"{folder}: this model was trained on generated data, and is of no use on real reports")
            return BestSystem(place) if is_best else AdapterSystem(place, SHIPPED)
    raise InputError(f"{folder}: not a model's folder, which holds {DESIGN} or {ADAPTER_CONFIG}")
