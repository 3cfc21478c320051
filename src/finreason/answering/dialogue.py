"""Questions on one document. The rules answer those that they cover, and the model is asked the rest."""

from collections.abc import Callable
from pathlib import Path

from finreason.answering.answers import Answer, Answerer, answer_of, withheld
from finreason.answering.calculator import Reading
from finreason.answering.check import checked
from finreason.answering.company import Company
from finreason.answering.confidence import confidence_of
from finreason.answering.errors import Cause, NotFound
from finreason.answering.excerpt import Excerpt, excerpt_of, is_short
from finreason.answering.follow_up import Turn
from finreason.answering.glossary import Glossary
from finreason.answering.index import Index
from finreason.answering.proposal import Proposal, System
from finreason.answering.quantity import Quantity, Trace
from finreason.answering.rules import Rules
from finreason.documents.facts import Document
from finreason.errors import InputError
from finreason.pointer import terms
from finreason.pointer.normal_form import normal_sentence

MAX_QUESTION_CHARACTERS = 1000
NOT_HELD = "The report does not seem to hold the answer."
# The model reads no more of a dialogue, and no longer a program.
EARLIER_TURNS, MOST_LEAVES = 8, 12


class Dialogue:
    """Each question may build on those before it. Without `has_rules`, the model answers them all."""

    def __init__(
        self, document: Document, file: Path, glossary: Glossary, system: Callable[[], System], *, has_rules: bool
    ) -> None:
        company = Company(document.names, file, glossary)
        self._index = Index(document, glossary, company.words)
        self._rules, self._system, self._has_rules = Rules(self._index, company), system, has_rules
        self._history: list[terms.Turn] = []
        self._session: tuple[Excerpt, Callable[[str], Proposal]] | None = None

    def ask(self, question: str) -> Answer:
        check_question(question)
        turn, result, answerer = self.work_out(question)
        if isinstance(result, NotFound):
            return withheld(question, str(result) if result.cause in (Cause.AMBIGUOUS, Cause.IMPOSSIBLE) else f"{NOT_HELD} {result}".strip())
        faults = (fault for item, _ in result.trace.sources if item.origin.table for fault in item.origin.table.faults)
        if fault := next(faults, None):
            result = result.noted(f"In the same table, {fault}.")
        confidence = confidence_of(result.trace) if self._has_rules else result.trace.model_confidence
        return answer_of(question, result, answerer, confidence)

    def work_out(self, question: str) -> tuple[Turn, Quantity | NotFound, Answerer]:
        turn, reading = Turn(), None
        result: Quantity | NotFound = NotFound("")
        answerer: Answerer = "rules"
        try:
            reading = self._rules.read(question)
            if self._has_rules:
                turn = self._rules.plan(reading)
                result = self._rules.answer(turn)
                self._session = None
        except NotFound as error:
            result = error
        if reading and isinstance(result, NotFound) and not result.is_final:
            try:
                result, answerer = self._by_model(question, reading), "model"
                periods = [fact.period for _, fact in result.trace.sources if fact.period]
                turn = Turn(reading, None, turn.period or max(periods, key=lambda own: own[:2], default=None))
            except NotFound as error:
                result = result if str(result) else error
        self._rules.turns.append(turn._replace(answer=None if isinstance(result, NotFound) else result))
        if isinstance(result, Quantity) and len(result.trace.sources) <= MOST_LEAVES:
            self._history.append(terms.Turn(normal_sentence(question), _unplaced(result.term)))
        return turn, result, answerer

    def _by_model(self, question: str, reading: Reading) -> Quantity:
        wording = self._index.glossary.wording(reading.question.ask, reading.optional)
        turns = self._rules.turns
        if self._has_rules and turns and not turns[-1].answer and not wording.required:
            raise NotFound("The question builds on an earlier one that has no answer.")
        if not self._session or (wording.required and not is_short(self._index)):
            earlier = (
                word
                for turn in turns[-1:]
                if turn.answer
                for item, _ in turn.answer.trace.sources
                for word in self._index.glossary.words(item.name)
            )
            excerpt = excerpt_of(self._index, wording.required or frozenset(earlier), reading.timing.periods)
            self._session = excerpt, self._system().start(excerpt.reports, self._history[-EARLIER_TURNS:])
        excerpt, ask = self._session
        proposal = ask(question)
        result = checked(proposal, excerpt, reading, self._index).traced(Trace(model_confidence=proposal.confidence))
        # Numbers that it takes from earlier answers keep their sources and doubts.
        used = {leaf.text for leaf in proposal.term.leaves() if leaf.fact is None and "_" not in leaf.text}
        for earlier_answer in (turn.answer for turn in turns[-EARLIER_TURNS:] if turn.answer):
            if (own := {leaf.text for leaf in earlier_answer.term.leaves()}) & used and own - used <= {
                text for text in own if "_" in text
            }:
                result = result.traced(earlier_answer.trace._replace(definitions=(), notes=()))
        return self._rules.in_units(result, reading.question) if result.scale is not None or self._has_rules else result


def check_question(question: str) -> None:
    if not question.strip():
        raise InputError("a question is empty")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"a question is longer than the limit of {MAX_QUESTION_CHARACTERS:,} characters")


def _unplaced(term: terms.Term) -> terms.Term:
    """A fact's number holds only within one excerpt."""
    return term._replace(fact=None, parts=tuple(map(_unplaced, term.parts)))
