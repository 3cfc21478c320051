"""An adapter of the dialogue or generative study, with the retriever that it was trained with."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from transformers.utils import logging

from finreason.answering.errors import NotFound
from finreason.answering.proposal import Proposal, proposal_of
from finreason.config import Decoding, FullReport, Precision
from finreason.data.evidence import best_facts, full_report
from finreason.data.facts import Fact, facts_of
from finreason.data.retriever import Retriever, inputs_of
from finreason.data.schema import Conversation, Report
from finreason.generation.adapter import RETRIEVER, read_setup_to_answer
from finreason.generation.prompts import Prompter
from finreason.models.generate import Prompt, Script, decode
from finreason.models.loading import load_to_decode
from finreason.pointer.checkpoint import load_selector
from finreason.pointer.features import fact_features, question_features
from finreason.pointer.normal_form import normal_report, normal_sentence
from finreason.pointer.page import Page
from finreason.pointer.terms import Term, Turn, from_program, number
from finreason.program.parse_reply import read_calculation
from finreason.program.syntax import InvalidProgram, parse, size_of

DECODING = Decoding(max_new_tokens=128, batch_size=1)
PRECISION = Precision(device="cpu", dtype="float32", quantisation="none")


class AdapterSystem:
    def __init__(self, adapter: Path, shipped: Path) -> None:
        self._setup = read_setup_to_answer(adapter)
        self._retriever = Retriever.load(adapter / RETRIEVER) if (adapter / RETRIEVER).exists() else None
        self._selector = None if self._retriever else load_selector(shipped)
        logging.disable_progress_bar()
        self._prompter = Prompter(self._setup.model, self._setup.instructions, self._setup.max_evidence_tokens)
        self._model = load_to_decode(self._setup.model, PRECISION, adapter)

    def start(self, reports: Sequence[Report], history: Sequence[Turn]) -> Callable[[str], Proposal]:
        """It reads only its own earlier replies."""
        page, stated = Page(reports), set[str]()
        reply = self._chat(page, page.facts, list(map(normal_report, reports)))

        def ask(question: str) -> Proposal:
            text, scores = reply(question.lower())
            stated.update(normal_sentence(question).split())
            try:
                term = from_program(parse(read_calculation(text, bare_number=True).text), page.rows)
            except InvalidProgram as error:
                raise NotFound("The model wrote no valid program.") from error
            term = _located(term, page, scores)
            for leaf in term.leaves():
                if leaf.fact is None and not leaf.text.startswith("const_") and leaf.text not in stated:
                    raise NotFound("The model used a number that is not in the report.")
            return proposal_of(term, page, None)

        return ask

    def submit(self, conversations: Sequence[Conversation]) -> Iterator[Iterator[list[str]]]:
        return map(self._programs, conversations)

    def _programs(self, conversation: Conversation) -> Iterator[list[str]]:
        """On the prompts that the pipeline would give."""
        page = Page([conversation.report])
        facts = facts_of(conversation.report) if self._retriever else page.facts
        reply, bare_number = self._chat(page, facts, [conversation.report]), conversation.allows_bare_number
        return (read_calculation(reply(q)[0], bare_number=bare_number).tokens for q in conversation.questions)

    def _chat(self, page: Page, facts: list[Fact], reports: list[Report]) -> Callable[[str], tuple[str, list[float]]]:
        chat, evidence = self._prompter.chat, self._setup.evidence
        turns: list[str] = []
        questions: list[str] = []
        scores: list[list[float]] = []

        def reply(question: str) -> tuple[str, list[float]]:
            questions.append(question)
            if self._retriever:
                scores.append(self._retriever.scores([inputs_of(facts, questions)[-1:]])[0][0].tolist())
            else:
                scores.append(self._by_selector(page, questions, turns[1::2]))
            if isinstance(evidence, FullReport):
                lines = [] if turns else [line for report in reports for line in full_report(report, 1)[0]]
            else:
                lines = best_facts(facts, scores, evidence)[-1]
            turns.append(self._prompter.message(lines, question).text)
            turns.append(chat.decode(next(decode(self._model, [_once(chat.prompt(turns))], chat.end_token, DECODING))))
            return turns[-1], scores[-1]

        return reply

    def _by_selector(self, page: Page, questions: list[str], replies: list[str]) -> list[float]:
        """For an adapter that was stored without a retriever."""
        assert self._selector is not None
        normal, history = list(map(normal_sentence, questions)), []
        for question, text in zip(normal, replies, strict=False):
            try:
                history.append(Turn(question, from_program(parse(text), page.rows)))
            except InvalidProgram:
                history.append(Turn(question, number("const_1")))
        log_odds = self._selector.scores(fact_features(page, question_features(page, normal)[-1], history))
        return list(map(float, (1 + np.tanh(log_odds / 2)) / 2))


def _once(prompt: list[int]) -> Script[list[int]]:
    return (yield Prompt(prompt))


def _located(term: Term, page: Page, scores: list[float]) -> Term:
    """A written number is taken to be the likeliest fact of its size."""
    if term.parts:
        return term._replace(parts=tuple(_located(part, page, scores) for part in term.parts))
    if term.row is not None:
        places = [at for at, fact in enumerate(page.facts) if fact.in_table and page.rows[fact.line][0] == term.row]
    else:
        places = [at for at, size in enumerate(page.sizes) if "_" not in term.text and size == size_of(term.text)]
    return term._replace(fact=max(places, key=scores.__getitem__, default=None))
