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
from finreason.answering.expression import Item
from finreason.answering.follow_up import Turn
from finreason.answering.glossary import Glossary
from finreason.answering.grammar import without_cues
from finreason.answering.index import Index
from finreason.answering.proposal import Proposal, System
from finreason.answering.quantity import Quantity
from finreason.answering.rules import Rules
from finreason.documents.facts import Document
from finreason.errors import InputError
from finreason.pointer import terms
from finreason.pointer.normal_form import normal_sentence

MAX_QUESTION_CHARACTERS = 1000
NOT_HELD = "The report does not seem to hold the answer."
# The model reads no more of a dialogue, and no longer a program.
EARLIER_TURNS, MOST_OPERANDS = 8, 12
# Of the model's own, in a file unlike those that it learned from.
LEAST_CONFIDENCE = 0.5
# The rules are unsure of a name whose match costs more than this, or has one of these doubts.
LOOSE, UNSURE = 0.35, {"prose", "rival", "near_rival", "qualified"}


class Dialogue:
    """Each question may build on those before it. Without `has_rules`, the model answers them all."""

    def __init__(
        self, document: Document, file: Path, glossary: Glossary, system: Callable[[], System], *, has_rules: bool
    ) -> None:
        self._company = Company(document.names, file, glossary)
        self._index, self._system, self._has_rules = Index(document, glossary, self._company.words), system, has_rules
        self.start_afresh()

    def start_afresh(self) -> None:
        """Forgets the questions so far, and keeps what it has read."""
        self._rules = Rules(self._index, self._company)
        self._history: list[terms.Turn] = []
        self._session: tuple[Excerpt, Callable[[str], Proposal]] | None = None

    def ask(self, question: str) -> Answer:
        check_question(question)
        result, answerer = self.work_out(question)
        if isinstance(result, NotFound):
            is_held = result.cause in (Cause.AMBIGUOUS, Cause.IMPOSSIBLE)
            return withheld(question, str(result) if is_held else f"{NOT_HELD} {result}".strip())
        tables = (item.origin.table for item, _ in result.trace.sources)
        if fault := next((fault for table in tables if table for fault in table.faults), None):
            result = result.noted(f"In the same table, {fault}.")
        confidence = confidence_of(result.trace) if self._has_rules else result.trace.model_confidence
        return answer_of(question, result, answerer, confidence)

    def work_out(self, question: str) -> tuple[Quantity | NotFound, Answerer]:
        turn, result = self._by_rules(question)
        answerer: Answerer = "rules"
        if turn.reading and self._needs_the_model(turn, result):
            try:
                proposed = self._by_model(question, turn.reading)
            except NotFound as error:
                # The rules say best what is missing.
                result = error if isinstance(result, NotFound) and not str(result) else result
            else:
                result, answerer = (proposed, "model") if isinstance(result, NotFound) else _better(result, proposed)
        if answerer == "model" and isinstance(result, Quantity):
            periods = [fact.period for _, fact in result.trace.sources if fact.period]
            turn = Turn(turn.reading, None, turn.period or max(periods, key=lambda own: own[:2], default=None))
        else:
            self._session = None if self._has_rules else self._session
        self._rules.turns.append(turn._replace(answer=None if isinstance(result, NotFound) else result))
        if isinstance(result, Quantity) and len(result.trace.sources) <= MOST_OPERANDS:
            self._history.append(terms.Turn(normal_sentence(question), _unplaced(result.term)))
        return result, answerer

    def _by_rules(self, question: str) -> tuple[Turn, Quantity | NotFound]:
        turn = Turn()
        try:
            turn = Turn(reading := self._rules.read(question))
            if not self._has_rules:
                return turn, NotFound("")
            result = self._rules.answer(turn := self._rules.plan(reading))
        except NotFound as error:
            return turn, error
        return turn, result

    def _needs_the_model(self, turn: Turn, result: Quantity | NotFound) -> bool:
        """On a page like those that it learned from, it also gives a second opinion on a loose match."""
        if isinstance(result, NotFound):
            is_stranger = turn.reading and not all(map(self._index.mentions, turn.reading.names))
            is_plain = isinstance(turn.node, Item) and result.cause is Cause.NO_PERIOD
            # A dataset's record has lost the layout that tells its rows apart, and so the rules settle less.
            is_final = result.cause is Cause.IMPOSSIBLE or (result.is_final and is_plain)
            is_settled = is_final if self._index.document.record else result.is_final
            return not self._has_rules or not (is_stranger or is_settled)
        trace = result.trace
        is_loose = trace.cost > LOOSE or bool(trace.doubts & UNSURE)
        return is_loose and not trace.definitions and not result.label and is_short(self._index)

    def _by_model(self, question: str, reading: Reading) -> Quantity:
        subject = self._index.glossary.wording(without_cues(reading.question.ask), reading.optional).required
        earlier = [turn.answer for turn in self._rules.turns[-EARLIER_TURNS:]]
        if self._has_rules and earlier and not earlier[-1] and not subject:
            raise NotFound("It builds on a question that has no answer.")
        if not self._session or (subject and not is_short(self._index)):
            last = (item.name for answer in earlier[-1:] if answer for item, _ in answer.trace.sources)
            excerpt = excerpt_of(
                self._index, subject or self._index.glossary.words(" ".join(last)), reading.timing.periods
            )
            self._session = excerpt, self._system().start(excerpt.reports, self._history[-EARLIER_TURNS:])
        excerpt, ask = self._session
        proposal = ask(question)
        if self._has_rules and not self._index.document.record and (proposal.confidence or 0) < LEAST_CONFIDENCE:
            raise NotFound("")
        result = checked(proposal, excerpt, reading, self._index, [answer for answer in earlier if answer])
        return self._rules.in_units(result, reading.question)


def check_question(question: str) -> None:
    if not question.strip():
        raise InputError("a question is empty")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"a question is longer than the limit of {MAX_QUESTION_CHARACTERS:,} characters")


def _better(ruled: Quantity, proposed: Quantity) -> tuple[Quantity, Answerer]:
    """The same numbers may give a change or its rate, so the rules keep the say on what to do with them."""
    if {fact for _, fact in ruled.trace.sources} == {fact for _, fact in proposed.trace.sources}:
        trace = ruled.trace._replace(doubts=ruled.trace.doubts - UNSURE, cost=min(ruled.trace.cost, LOOSE))
        return ruled._replace(trace=trace), "rules"
    ruled, proposed = ruled.doubted("disputed"), proposed.doubted("overrules")
    return (proposed, "model") if confidence_of(proposed.trace) > confidence_of(ruled.trace) else (ruled, "rules")


def _unplaced(term: terms.Term) -> terms.Term:
    """A fact's number holds only within one excerpt."""
    return term._replace(fact=None, parts=tuple(map(_unplaced, term.parts)))
