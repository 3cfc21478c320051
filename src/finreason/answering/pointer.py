"""A `best` model from its folder, for `ask` and `predict`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import torch

from finreason.answering.answers import Answer, answer_of, withheld
from finreason.answering.confidence import CALIBRATION, Calibration
from finreason.answering.model.stored import load_answerer
from finreason.answering.programs.terms import to_program
from finreason.answering.reading.page import Page
from finreason.answering.thread import Thread
from finreason.answering.withholding import Doubter
from finreason.data.records import Conversation, Report
from finreason.errors import validated
from finreason.files import read_json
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
        self._answerer = load_answerer(folder)
        file = folder / CALIBRATION
        self._calibration = validated(Calibration, read_json(file), file) if file.exists() else None

    def start(self, reports: Sequence[Report]) -> Callable[[str], Answer]:
        page, calibration = Page(reports), self._calibration
        thread = Thread(self._answerer, page, for_people=True)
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
        thread = Thread(self._answerer, Page([conversation.report]), bare_number=conversation.dataset == "convfinqa")
        return [to_tokens(to_program(thread.ask(question).term)) for question in conversation.questions]
