"""A `best` model from its folder, for `ask` and `predict`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch
from pydantic import ValidationError

from finreason.answering.answers import Answer, answer_of, withheld
from finreason.answering.confidence import CALIBRATION, Calibration
from finreason.answering.model.manifest import read_design
from finreason.answering.model.stored import load_answerer
from finreason.answering.programs.terms import to_program
from finreason.answering.reading.page import Page
from finreason.answering.thread import Thread
from finreason.answering.withholding import Doubter
from finreason.data.records import Conversation, Report
from finreason.errors import InputError, describe
from finreason.files import read_json
from finreason.modeling.cached import offline_if_cached
from finreason.program.syntax import to_tokens


@contextmanager
def _one_thread() -> Iterator[None]:
    """As in the pipeline. A question is too little work to share, and threads stall on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Pointer:
    @_one_thread()
    def __init__(self, folder: Path) -> None:
        with offline_if_cached(read_design(folder).encoder):
            self.answerer = load_answerer(folder)
        self._calibration = None
        if (folder / CALIBRATION).exists():
            try:
                self._calibration = Calibration.model_validate(read_json(folder / CALIBRATION))
            except ValidationError as error:
                raise InputError(f"{folder / CALIBRATION}: {'; '.join(describe(error))}") from error

    def start(self, reports: Sequence[Report]) -> Callable[[str], Answer]:
        page, calibration = Page(reports), self._calibration
        thread = Thread(self.answerer, page, for_people=True)
        doubter = Doubter(page, calibration)

        @_one_thread()
        def ask(question: str) -> Answer:
            term, signals, _ = thread.ask(question)
            if doubter.withholds(question, term, signals):
                return withheld(question)
            return answer_of(question, term, page, calibration.confidence(signals) if calibration else None)

        return ask

    @_one_thread()
    def submit(self, conversation: Conversation) -> list[list[str]]:
        thread = Thread(self.answerer, Page([conversation.report]), bare_number=conversation.dataset == "convfinqa")
        return [to_tokens(to_program(thread.ask(question).term)) for question in conversation.questions]
