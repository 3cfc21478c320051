"""A `best` model from its folder, for `ask` and `predict`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch

from finreason.answering.errors import NotFound
from finreason.answering.proposal import Proposal, proposal_of
from finreason.data.schema import Conversation, Report
from finreason.errors import validated
from finreason.files import read_json
from finreason.pointer.checkpoint import load_pointer
from finreason.pointer.confidence import CALIBRATION, Abstention, Calibration
from finreason.pointer.page import Page
from finreason.pointer.predict import Session
from finreason.pointer.terms import Turn, to_program
from finreason.program.syntax import to_tokens

# A third of the work holds Python's lock.
MOST_WORKERS = 3


@contextmanager
def _one_thread() -> Iterator[None]:
    """As in the pipeline. A question is too little work to share, and threads stall on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class BestSystem:
    @_one_thread()
    def __init__(self, folder: Path) -> None:
        self._model = load_pointer(folder)
        file = folder / CALIBRATION
        self._calibration = validated(Calibration, read_json(file), file) if file.exists() else None

    def start(self, reports: Sequence[Report], history: Sequence[Turn]) -> Callable[[str], Proposal]:
        page, calibration = Page(reports), self._calibration
        session = Session(self._model, page, history, for_people=True)
        abstention = Abstention(page, calibration)

        @_one_thread()
        def ask(question: str) -> Proposal:
            term, signals, _ = session.ask(question)
            if abstention.withholds(question, term, signals):
                raise NotFound("")
            return proposal_of(term, page, calibration.confidence(signals) if calibration else None)

        return ask

    def submit(self, conversations: Sequence[Conversation]) -> Iterator[list[list[str]]]:
        """Side by side, each on one thread."""
        workers = min(torch.get_num_threads(), MOST_WORKERS)
        with _one_thread(), ThreadPoolExecutor(workers, initializer=partial(torch.set_num_threads, 1)) as pool:
            yield from pool.map(self._programs, conversations, buffersize=2 * workers)

    def _programs(self, conversation: Conversation) -> list[list[str]]:
        session = Session(self._model, Page([conversation.report]), bare_number=conversation.allows_bare_number)
        return [to_tokens(to_program(session.ask(question).term)) for question in conversation.questions]
