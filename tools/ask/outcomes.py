"""What `ask` makes of questions with known answers."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from tqdm import tqdm

from finreason.answering.confidence import Signals, fitted, signals_of
from finreason.answering.dialogue import Dialogue
from finreason.answering.quantity import Quantity
from finreason.api import Model
from finreason.data.schema import Conversation
from finreason.errors import InputError
from finreason.files import read_json, read_lines, write_json
from finreason.pointer.confidence import CONFIDENT

QUESTIONS = Path(__file__).with_name("questions")
# Labels are computed from rounded figures, and a report may state a ratio to three digits.
TOLERANCE = 0.005


class Labelled(BaseModel):
    file: str
    kind: str
    questions: list[str]  # the last is scored
    expected: float | list[float] | None  # any of several; None where the file lacks the answer
    tolerance: float = TOLERANCE


class Outcome(BaseModel):
    id: str
    kind: str
    is_answerable: bool
    value: float | str | None
    is_right: bool
    answered_by: str | None = None
    signals: Signals | None = None  # None where the answer was withheld

    @property
    def is_confident(self) -> bool:
        return self.signals is not None and fitted().probability(self.signals) >= CONFIDENT


def labelled(name: str) -> list[Labelled]:
    return read_lines(QUESTIONS / f"{name}.jsonl", Labelled)


def finance_bench(reports: Path) -> list[Labelled]:
    """Its answers are rounded, to as few as two digits."""
    found = []
    for row in read_json(reports / "financebench.json"):
        value = float(row["answer"].strip("$%")) / (100 if "%" in row["answer"] else 1)
        found.append(
            Labelled(file=row["file"], kind="financebench", questions=[row["question"]], expected=value, tolerance=0.02)
        )
    return found


def on_reports(questions: Sequence[Labelled], reports: Path, model: Model) -> Iterator[Outcome]:
    numbered = sorted(enumerate(questions, start=1), key=lambda own: own[1].file)
    for file, group in groupby(tqdm(numbered, unit="question", leave=False), key=lambda own: own[1].file):
        dialogue = model.open(reports / file)
        for line, own in group:
            dialogue.start_afresh()
            *_, outcome = (_outcome(dialogue, question, f"{file}:{line}", own.kind) for question in own.questions)
            expected = [own.expected] if isinstance(own.expected, float) else own.expected
            is_right = (
                any(_is_close(outcome.value, value, own.tolerance) for value in expected)
                if expected
                else outcome.value is None
            )
            yield outcome.model_copy(update={"is_answerable": expected is not None, "is_right": is_right})


def on_pages(conversations: Sequence[Conversation], model: Model) -> Iterator[Outcome]:
    """A dataset's answer may lack its sign, or be a hundred times a share."""
    with TemporaryDirectory() as folder:
        for conversation in tqdm(conversations, unit="page", leave=False):
            write_json(page := Path(folder, "page.json"), conversation.report)
            try:
                dialogue = model.open(page)
            except InputError:
                continue
            for turn, (question, gold) in enumerate(zip(conversation.questions, conversation.gold, strict=True)):
                outcome = _outcome(dialogue, question, conversation.turn_id(turn), conversation.dataset)
                forms = (
                    []
                    if isinstance(gold.answer, str)
                    else [gold.answer * own for own in (1, -1, 100, -100, 0.01, -0.01)]
                )
                is_right = outcome.value == gold.answer or any(
                    _is_close(outcome.value, own, TOLERANCE) for own in forms
                )
                yield outcome.model_copy(update={"is_right": is_right})


def _outcome(dialogue: Dialogue, question: str, name: str, kind: str) -> Outcome:
    result, answerer = dialogue.work_out(question)
    outcome = Outcome(id=name, kind=kind, is_answerable=True, value=None, is_right=False)
    if isinstance(result, Quantity):
        outcome.value, outcome.answered_by = result.label or result.term.result, answerer
        outcome.signals = signals_of(result.trace)
    return outcome


def _is_close(value: float | str | None, expected: float, tolerance: float) -> bool:
    return isinstance(value, float) and math.isclose(value, expected, rel_tol=tolerance, abs_tol=1e-5)
