"""Works a question's tree out on a document's facts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from finreason.answering.errors import Cause, NotFound
from finreason.answering.expression import Constant, Either, Item, Node, Operation, Span
from finreason.answering.glossary import Concept, Wording
from finreason.answering.grammar import Parser, has_operator, parse_formula
from finreason.answering.index import Index
from finreason.answering.matching import IN_PROSE
from finreason.answering.quantity import Quantity, Trace, calculate, constant, quantity_of
from finreason.answering.question import Definition, Question
from finreason.answering.search import Search
from finreason.answering.spans import Spans
from finreason.answering.timing import Timing
from finreason.answering.words import SOFT, Words, stemmed, tokens_of
from finreason.documents.fiscal import UNDATED, Period

# Lookups for one question, which bounds its time.
MOST_STEPS = 20_000
# A computed figure that is further than this share from the report's own is in doubt.
AGREES = 0.02

_CLOSING = re.compile(
    r"\b(?:closing|ending|spot|point-in-time)\b|\b(?:us(?:e|ing)|on|with|from|at)(?: the)? ‡|not (?:the )?average"
)
_WHOLE = re.compile(r"\b(?:total|consolidated|overall|company|group|all|whole|entire)\b")
_RELATIVE = re.compile(r"relative|percent(?:age)? (?:change|increase|decrease)|growth|what percent(?!age point)")
_REFERS_BACK = re.compile(r"\b(?:that|this|it|the (?:result|answer))\b|^\W*(?:(?:and|now|then|what|is)\W*)*$")
_MARGIN = stemmed("margin percent")
_CUES = stemmed("change increase decrease growth average")


class Reading(NamedTuple):
    """A question as the rules understood it."""

    question: Question
    timing: Timing
    optional: Words  # the words that may be the company's name
    names: Words  # those that it had in capitals


class Scope(NamedTuple):
    period: Period | None
    qualifiers: Words = frozenset()  # those of a measure, which hold for its parts
    within: tuple[Concept | Definition, ...] = ()  # what is being worked out
    in_statements: bool = False  # nothing else will do

    @property
    def is_in_glossary(self) -> bool:
        return bool(self.within) and isinstance(self.within[-1], Concept)


class Calculator:
    def __init__(self, index: Index, reading: Reading, earlier: Sequence[Quantity | None]) -> None:
        """`earlier` are the answers so far, with None for one that was withheld."""
        self._index, self._glossary, self._reading, self._earlier = index, index.glossary, reading, earlier
        self._question, self._search = reading.question, Search(index, reading.question.wishes)
        asides = " , ".join(reading.question.asides)
        self._takes_closing = bool(_CLOSING.search(asides)) and not re.search(r"(?<!not )(?<!not the )average", asides)
        self._days = 360 if re.search(r"\b360\b", asides) else 365
        parts = (
            own for own in re.split(r",| and (?!non)", asides) if not re.search(r"\b(?:not?|ignor\w+|leav\w+)\b", own)
        )
        # "Using net income attributable to shareholders."
        self._preferred = [own.concept for own in map(self._glossary.wording, parts) if own.concept]
        if re.search(r"(?:income|profit).*includ\w+ (?:the )?(?:non-?controlling|minority)", asides):
            self._preferred.insert(0, self._glossary.concepts["net income including noncontrolling interests"])
        self._used: set[Definition] = set()
        self._steps = 0

    def answer(self, node: Node, period: Period | None) -> Quantity:
        result = self._value(node, Scope(period))
        if self._question.definitions and not self._used:
            raise NotFound("The rules cannot tell what the definition in the question defines.", is_final=True)
        is_unheeded = set(self._preferred) - result.trace.concepts or set(self._question.definitions) - self._used
        if unread := [
            own for own in self._question.asides if has_operator(own) and self._glossary.wording(own).concept
        ]:
            raise NotFound(f'The rules cannot tell what to make of "{unread[0]}".', is_final=True)
        is_unread = any(own.startswith("including") for own in self._question.asides)
        return result.doubted("unheeded") if is_unheeded or is_unread else result

    def _wording(self, text: str) -> Wording:
        return self._glossary.wording(text, self._reading.optional, self._reading.names)

    def _value(self, node: Node, scope: Scope) -> Quantity:
        self._steps += 1
        if self._steps > MOST_STEPS:
            raise NotFound("The question takes too many steps; ask it in parts.", is_final=True)
        match node:
            case Constant(text, scale):
                return constant(text)._replace(is_amount=bool(scale), scale=scale or 0, is_share=text.endswith("%"))
            case Item():
                return self._item(node, scope._replace(period=node.period or scope.period))
            case Operation():
                return self._operation(node, scope)
            case Span():
                return self._span(node, scope)
            case Either(readings):
                return self._first(readings, scope)

    def _first(self, readings: Sequence[Node], scope: Scope) -> Quantity:
        errors = []
        for reading in readings:
            try:
                return self._value(reading, scope)
            except NotFound as error:
                errors += [] if isinstance(reading, Item) and reading.is_literal else [error]
                # Another reading must not stand in for a row that exists.
                if (
                    error.cause in (Cause.AMBIGUOUS, Cause.NO_PERIOD)
                    and error.is_final
                    and isinstance(reading, Item)
                    and errors
                ):
                    break
        raise (
            errors[0]
            if errors
            else NotFound("It names several periods; ask for one, or for their change, sum or average.")
        )

    def _span(self, span: Span, scope: Scope) -> Quantity:
        wishes = self._question.wishes
        value = cache(lambda period: self._value(span.node, scope._replace(period=period)))
        spans = Spans(value, self._reading.timing, self._index.document.calendar, self._index.usual_scale)
        if span.kind == "growth" and (wishes.is_amount or wishes.is_basis_points):
            span = span._replace(kind="change")
        takes_points = not _RELATIVE.search(self._question.ask)
        return spans.across(span, scope.period, is_in_formula=bool(scope.within), takes_points=takes_points)

    def _operation(self, node: Operation, scope: Scope) -> Quantity:
        name, first, second = node
        if name == "share":
            return self._share(first, second, scope)
        if name == "exclude":
            return self._excluding(first, second, scope)
        if name == "multiply" and scope.within and Constant("100") in (first, second):
            # A share is a fraction, however its definition puts it.
            ratio = self._value(first if second == Constant("100") else second, scope)
            if ratio.term.text == "divide" and not ratio.is_amount:
                return ratio._replace(is_share=True)
        first, second = self._with_item_of(second, first), self._with_item_of(first, second)
        one, other = self._value(first, scope), self._value(second, scope)
        is_optional = any(isinstance(own, Item) and own.is_optional for own in (first, second))
        if (
            one.trace.sources
            and one.term == other.term
            and one.trace.sources == other.trace.sources
            and not is_optional
        ):
            raise NotFound("The rules find the same number for both of its parts.")
        if name in ("add", "subtract"):
            # A row that two optional names find counts once.
            if isinstance(second, Item) and second.is_optional and set(other.trace.sources) <= set(one.trace.sources):
                return one
            if isinstance(first, Item) and first.is_optional and not one.trace.sources and name == "add":
                return other
            if one.is_amount != other.is_amount and all(own.trace.sources for own in (one, other)):
                raise NotFound("It adds a ratio to an amount; put brackets around its parts.", is_final=True)
        return calculate(name, one, other, self._index.usual_scale)

    def _excluding(self, whole: Node, part: Node, scope: Scope) -> Quantity:
        """Only what is surely within the whole can be taken out: one of its segments, or a line of its total."""
        if isinstance(whole, Item) and isinstance(part, Item):
            concept = self._wording(whole.text).concept
            if not self._wording(part.text).concept:
                return self._value(Operation("subtract", whole, part._replace(text=f"{part.text} {whole.text}")), scope)
            if concept and concept.name.startswith(("total", "current", "operating expenses")):
                return self._value(Operation("subtract", whole, part), scope).doubted("assumed")
        raise NotFound("The rules cannot tell whether the one includes the other.")

    def _with_item_of(self, other: Node, node: Node) -> Node:
        """In "Marine plus Rail sales", one part leaves out the item."""
        if not (isinstance(node, Item) and isinstance(other, Item)) or node.is_optional or other.is_optional:
            return node
        own, its = self._wording(node.text), self._wording(other.text)
        if own.concept or not (own.required and its.concept and its.rest - SOFT):
            return node
        return Either((node._replace(text=f"{node.text} {its.concept.name}"), node))

    def _as_part_of(self, whole: Node, part: Node) -> Node:
        """In "the share of revenue from Europe", the part leaves out the item."""
        if not (isinstance(part, Item) and isinstance(whole, Item)):
            return part
        own, its = self._wording(part.text), self._wording(whole.text)
        if own.concept or not (own.required or part.period):
            return part
        texts = [
            f"{part.text} {whole.text}",
            *([f"{part.text} {its.concept.name}"] if its.concept and its.rest else []),
        ]
        return Either(tuple(part._replace(text=text) for text in (*texts, *[part.text] * bool(own.required))))

    def _share(self, part: Node, whole: Node, scope: Scope) -> Quantity:
        below = None
        if isinstance(part, Item) and isinstance(whole, Item):
            own, its = self._wording(part.text), self._wording(whole.text)
            scope = scope._replace(period=whole.period or scope.period)
            if own.concept and own.concept.kind == "percent" and its.concept and its.concept.name == "revenue":
                return self._value(part, scope)
            # A segment's profit as a share of sales is one of its own sales.
            is_of_segment = (
                own.concept and its.concept not in (None, own.concept) and own.rest - SOFT and not its.rest - SOFT
            )
            if is_of_segment and not _WHOLE.search(whole.text):
                with suppress(NotFound):
                    below = self._value(whole, scope._replace(qualifiers=own.rest)).doubted("assumed")
        above = self._value(self._as_part_of(whole, part), scope)
        below = below or self._value(whole, scope)
        if above.is_amount != below.is_amount or (
            "prose" in above.trace.doubts and bool(above.currency) != bool(below.currency)
        ):
            raise NotFound("The part and the whole are not of one kind.")
        if set(above.trace.sources) == set(below.trace.sources) and above.value == below.value:
            raise NotFound("The rules find the same number for the part and the whole.")
        return calculate("divide", above, below, self._index.usual_scale)._replace(is_share=True)

    def _item(self, item: Item, scope: Scope) -> Quantity:
        if scope.is_in_glossary and item.text.lower() == "days":
            months = scope.period.months if scope.period and scope.period.months > 0 else 12
            return constant(self._days if months == 12 else round(self._days * months / 12, 2))
        wording = self._glossary_wording(item.text, scope) if scope.is_in_glossary else self._wording(item.text)
        if not item.is_literal and (stated := self._as_stated(wording, scope)):
            return stated
        if not wording.required and not wording.concept:
            if self._earlier and self._earlier[-1]:
                if not _REFERS_BACK.search(item.text) or item.period:
                    raise NotFound("The rules cannot tell what it refers to.")
                return self._earlier[-1]
            cause = "It builds on a question that has no answer." if self._earlier else "It names no line item."
            raise NotFound(cause, is_final=bool(self._earlier))
        wording = wording.qualified(scope.qualifiers)
        if item.is_literal:
            return self._literal(wording, scope)
        if item.is_optional:
            return self._optional(wording, scope)
        if wording.concept and not wording.concept.is_measure and "margin" in wording.rest:
            # Any amount has a margin.
            inner = scope._replace(qualifiers=wording.rest - _MARGIN)
            name = wording.concept.name
            margin = calculate("divide", self._value(Item(name), inner), self._value(Item("revenue"), inner))
            return margin._replace(is_share=True).defined(f"{name} margin = {name} / revenue")
        if wording.concept and wording.concept.is_measure and self._question.wishes.is_amount and not scope.within:
            # "Gross margin, in millions" is the gross profit.
            amounts = (own.concept for own in self._glossary.meanings(wording.spellings[0]) if own.concept.is_money)
            wording = wording._replace(concept=next(amounts, wording.concept))
        return self._named(wording, scope)

    def _glossary_wording(self, name: str, scope: Scope) -> Wording:
        if not (concept := self._glossary.concepts.get(name.lower())):
            return self._wording(name)
        akin = (own for own in self._preferred if own.name in concept.definitions or concept.name in own.definitions)
        concept = next((own for own in akin if own not in scope.within), concept)
        return Wording(concept.name, frozenset(concept.synonyms[0]), frozenset(), concept)

    def _optional(self, wording: Wording, scope: Scope) -> Quantity:
        within = (*scope.within, *filter(None, [wording.concept]))
        try:
            return self._named(wording, scope._replace(in_statements=True, within=within))
        except NotFound:
            return constant(0)

    def _as_stated(self, wording: Wording, scope: Scope) -> Quantity | None:
        """By a definition in the question: that with the longest name which the wording has."""
        bound = [
            (own, rest)
            for own in self._question.definitions
            if (rest := self._besides(wording, own, scope)) is not None
        ]
        if not bound:
            return None
        definition, qualifiers = min(reversed(bound), key=lambda own: len(own[1]))
        self._used.add(definition)
        periods, calendar = self._reading.timing.periods, self._index.document.calendar
        inner = scope._replace(qualifiers=scope.qualifiers | qualifiers, within=(*scope.within, definition))
        result = self._value(Parser(periods).parse(definition.formula), inner)
        if scope.within and wording.concept and wording.concept.is_money and not result.is_amount:
            raise NotFound(
                f"The question defines {wording.concept.name} as a ratio, and uses it as an amount.", is_final=True
            )
        if wording.concept and wording.concept.is_measure and result.is_amount:
            # It only says what to count in the glossary's definition.
            return self._named(wording, scope).doubted("unheeded")
        written = re.sub(r"§(\d+)", lambda match: calendar.name(periods[int(match[1])]), definition.formula)
        written = " ".join(written.replace("¶", "statement").replace("‡", "closing").split())
        is_percent = "margin" in wording.required or bool(wording.concept and wording.concept.kind == "percent")
        result = result._replace(is_share=result.is_share or (is_percent and not result.is_amount))
        return result.defined(f"as the question states: {written}", *filter(None, [wording.concept]))

    def _besides(self, wording: Wording, definition: Definition, scope: Scope) -> Words | None:
        """The qualifiers that the wording has besides the defined name. None where it is another thing."""
        if definition in scope.within:
            return None
        if not wording.required:
            return None if scope.within else frozenset()
        if definition.is_inline:
            last = [own for token in tokens_of(definition.name) if (own := self._wording(token).required)][-1:]
            is_meant = not scope.within and all(own & wording.required for own in last)
            is_segment = wording.concept and wording.concept.definitions
            rows = {word for word in wording.rest if is_segment and self._index.names_a_row(word)}
            return (self._reading.names | rows) & wording.rest - SOFT if is_meant else None
        for name in map(self._wording, filter(None, re.split("[()]", definition.name.rpartition(", ")[2]))):
            is_same = wording.concept is name.concept and name.rest <= wording.rest
            if name.required and (
                is_same or (name.required <= wording.required and wording.spellings[0] <= name.required)
            ):
                rest = wording.rest - name.required - SOFT
                return None if rest and (scope.within or rest & _MARGIN) else rest
        return None

    def _literal(self, wording: Wording, scope: Scope) -> Quantity:
        """A row that has the question's own "change" or "average" in its name."""
        concept = wording.concept
        if concept and not wording.rest - SOFT and (wording.spellings[0] & _CUES or " to " in concept.name):
            return self._named(wording, scope)
        # The change of a line of the statements is worked out, as a row of that name may be a segment's.
        is_derivable = (
            concept and concept.is_money and len(wording.rest - SOFT) < 2 and self._index.whole_company(concept)
        )
        if not is_derivable and len(wording.required) > 1:
            found = self._search.find(
                wording._replace(concept=None, rest=wording.required), scope.period, in_prose=False
            )
            entry = found.match.entry
            is_another = found.match.unasked or (entry.concept and not entry.concept.is_measure)
            if wording.required - SOFT <= frozenset().union(*entry.parts) and not is_another:
                return quantity_of(found, wording.concept, self._index.usual_scale)
        raise NotFound(f'No row is called "{wording.text}".', Cause.NO_ROW)

    def _named(self, wording: Wording, scope: Scope) -> Quantity:
        """The statements' own line comes first, then a definition on their lines, and then the notes and the text."""
        concept, stated, errors = wording.concept, None, list[NotFound]()
        definitions = concept.definitions if concept and concept not in scope.within else []
        if "average" in wording.text.split() and not self._takes_closing:
            definitions = [own for own in definitions if "average" in own] or definitions
        try:
            stated, is_settled = self._looked_up(wording, scope, has_definitions=bool(definitions))
            if is_settled:
                return stated
        except NotFound as error:
            errors.append(error)
        # A segment's lines stand in the notes.
        passes = [True] if scope.in_statements else [not wording.rest] if stated else [True, False]
        for in_statements, definition in ((own, definition) for own in passes for definition in definitions):
            assert concept is not None
            try:
                return _compared(
                    self._defined(concept, definition, wording, scope._replace(in_statements=in_statements)), stated
                )
            except NotFound as error:
                errors.append(error)
        if stated:
            return stated
        if (
            concept
            and errors[1:]
            and errors[0].cause is Cause.NO_ROW
            and (concept.is_measure or errors[-1].cause is Cause.NO_PERIOD)
        ):
            raise NotFound(f"For {concept.name} = {definitions[-1]}: {errors[-1]}", errors[-1].cause, is_final=True)
        raise errors[0]

    def _looked_up(self, wording: Wording, scope: Scope, *, has_definitions: bool) -> tuple[Quantity, bool]:
        """And whether no definition need be tried."""
        is_undated = self._reading.timing.is_trailing and self._index.has_undated_trailing
        found = self._search.find(
            wording,
            Period(UNDATED, 12) if is_undated else scope.period,
            in_prose=not (scope.in_statements or scope.is_in_glossary),
        )
        concept, match = wording.concept, found.match
        is_main = match.is_in_statements and bool(match.entry.meaning or wording.rest or not has_definitions)
        if scope.in_statements and not is_main:
            raise NotFound(f'The statements have no row for "{wording.text}".', Cause.NO_ROW, is_final=True)
        is_instructed = bool(self._takes_closing or self._preferred or self._question.definitions) and not scope.within
        is_prescribed = has_definitions and concept and (concept.is_users or (concept.is_measure and is_instructed))
        is_settled = (is_main or (bool(wording.rest) and match.cost < IN_PROSE)) and not is_prescribed
        return quantity_of(found, concept, self._index.usual_scale), is_settled

    def _defined(self, concept: Concept, definition: str, wording: Wording, scope: Scope) -> Quantity:
        definition = definition.replace("average ", "") if self._takes_closing else definition
        is_circular = any(isinstance(own, Concept) and own.name.lower() == definition.lower() for own in scope.within)
        inner = scope._replace(qualifiers=wording.rest - SOFT | scope.qualifiers, within=(*scope.within, concept))
        if is_circular or not (result := self._value(parse_formula(definition), inner)).trace.sources:
            raise NotFound(f'No row matches "{concept.name}".', Cause.NO_ROW, is_final=True)
        return result._replace(is_share=concept.kind == "percent").defined(f"{concept.name} = {definition}", concept)


def _compared(computed: Quantity, stated: Quantity | None) -> Quantity:
    """With a note of the report's own figure, where that differs."""
    if not stated or stated.trace.doubts & {"prose", "qualified"}:
        return computed
    if abs(stated.in_scale(computed.scale or 0).value - computed.value) <= AGREES * abs(computed.value):
        return computed
    item, fact = stated.trace.sources[0]
    page = f" on page {item.place.page}" if item.place.page else ""
    noted = computed.noted(f'The row "{fact.row}"{page} has {fact.number}.')
    return noted.traced(Trace(doubts=frozenset({"rival"}))) if computed.is_amount else noted
