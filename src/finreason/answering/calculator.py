"""Works a question's tree out on a document's facts."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from finreason.answering.expression import Constant, Either, Item, Node, Operation, Parser, Span
from finreason.answering.glossary import Concept, Wording
from finreason.answering.index import Index
from finreason.answering.quantity import Quantity, Trace, calculate, constant, total
from finreason.answering.question import Question
from finreason.answering.search import IN_NOTES, IN_PROSE, TIE, Found, NotFound, Search
from finreason.answering.timing import Timing
from finreason.answering.words import SOFT, Words
from finreason.documents.fiscal import UNDATED, Period
from finreason.pointer.terms import number

MOST_PERIODS = 1000

_CLOSING = re.compile(r"\b(?:closing|ending|spot|point-in-time)\b|\b(?:us(?:e|ing)|on|with)\b(?: the)? ‡|not (?:the )?average")
_MARGIN = frozenset({"margin", "percent"})
_WHOLE = re.compile(r"\b(?:total|consolidated|overall|company|group|all|whole|entire)\b")


class Scope(NamedTuple):
    period: Period | None
    qualifiers: Words = frozenset()  # those of a measure, which hold for its parts
    within: tuple[object, ...] = ()  # the definitions being worked out
    in_statements: bool = False  # nothing else will do
    is_glossary: bool = False


class Calculator:
    def __init__(self, index: Index, question: Question, timing: Timing, optional: Words, earlier: Sequence[Quantity | None]) -> None:
        self._index, self._question, self._timing, self._earlier = index, question, timing, earlier[-1] if earlier else None
        self._follows = bool(earlier)
        self._glossary, self._calendar, self._optional = index.glossary, index.document.calendar, optional
        self._search = Search(index, question.statements)
        asides = " , ".join(question.asides)
        self._takes_closing = bool(_CLOSING.search(asides)) and not re.search(r"(?<!not )(?<!not the )average", asides)
        self._days = 360 if re.search(r"\b360\b", asides) else 365
        wordings = map(self._glossary.wording, re.split(r",| and (?!non)", asides))
        self.preferred = [wording.concept for wording in wordings if wording.concept and not re.search(r"\b(?:not|ignor\w+|analyst)\b", wording.text)]
        if re.search(r"includ\w+ (?:the )?(?:non-?controlling|minority)", asides):
            self.preferred += [self._glossary.concepts["net income including noncontrolling interests"]] * bool(re.search("income|profit", asides))
        self.is_bound = False

    def wording(self, text: str) -> Wording:
        return self._glossary.wording(text, self._optional)

    def value(self, node: Node, scope: Scope) -> Quantity:
        match node:
            case Constant(text, scale):
                return constant(text)._replace(is_amount=scale is not None, scale=scale or 0, is_share=text.endswith("%"))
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
                return self.value(reading, scope)
            except NotFound as error:
                errors += [] if isinstance(reading, Item) and reading.is_literal and len(readings) > 1 else [error]
        raise errors[0] if errors else NotFound("The question names several periods. Ask for one, or for their change, sum or average.")

    def _operation(self, node: Operation, scope: Scope) -> Quantity:
        name, first, second = node
        if name == "share":
            return self._share(first, second, scope)
        if name == "multiply" and Constant("100") in (first, second):
            ratio = self.value(first if second == Constant("100") else second, scope)
            if ratio.term.text == "divide" and not ratio.is_amount and scope.within:
                return ratio._replace(is_share=True)
        one, other = self.value(first, scope), self.value(second, scope)
        if name in ("add", "subtract"):
            # A row that two names find counts once.
            is_repeated = bool(other.trace.sources) and set(other.trace.sources) <= set(one.trace.sources)
            if other.term.text == "const_0" or (is_repeated and isinstance(second, Item) and second.is_optional):
                return one
            if one.term.text == "const_0" and name == "add":
                return other
            if one.is_amount != other.is_amount and one.trace.sources and other.trace.sources and (one.term.parts or other.term.parts):
                raise NotFound("The calculation adds a ratio to an amount. Put brackets around its parts.", is_final=True)
        return calculate(name, one, other, self._index.usual_scale)

    def _share(self, part: Node, whole: Node, scope: Scope) -> Quantity:
        """A part may leave out the item, and a segment's whole the segment."""
        doubts = frozenset[str]()
        own, its = (self.wording(side.text) if isinstance(side, Item) else None for side in (part, whole))
        if isinstance(part, Item) and isinstance(whole, Item) and own and its:
            plain = its.concept.name if its.concept and its.rest - SOFT else whole.text
            if not own.required and not own.concept and part.period:
                part = part._replace(text=whole.text)
            elif own.required and not own.concept:
                part = Either((part._replace(text=f"{part.text} {whole.text}"), part._replace(text=f"{part.text} {plain}"), part))
            elif own.concept and its.concept and own.concept is not its.concept and own.rest - SOFT and not its.rest - SOFT and not _WHOLE.search(whole.text):
                with suppress(NotFound):
                    below = self.value(whole, scope._replace(qualifiers=own.rest))
                    return calculate("divide", self.value(part, scope), below)._replace(is_share=True).traced(Trace(doubts=frozenset({"assumed"})))
            if isinstance(whole, Item) and whole.period:
                scope = scope._replace(period=whole.period)
        result = calculate("divide", self.value(part, scope), self.value(whole, scope), self._index.usual_scale)
        return result._replace(is_share=True).traced(Trace(doubts=doubts))

    def _item(self, item: Item, scope: Scope) -> Quantity:
        if item.text == "days" and scope.is_glossary:
            months = scope.period.months if scope.period and scope.period.months > 0 else 12
            return constant(self._days if months == 12 else round(self._days * months / 12, 2))
        wording = self.wording(item.text)
        if scope.is_glossary and (concept := self._glossary.concepts.get(item.text.lower())):
            concept = next((own for own in self.preferred if self._are_akin(own, concept) and own not in scope.within), concept)
            wording = Wording(concept.name, frozenset(concept.synonyms[0]), frozenset(), concept)
        if not item.is_literal and (stated := self._as_stated(wording, scope)):
            return stated
        if not wording.required and not wording.concept:
            if not self._earlier:
                raise NotFound("The question builds on an earlier one that has no answer." if self._follows else "The question names no line item.", is_final=self._follows)
            return self._earlier
        wording = wording._replace(required=wording.required | scope.qualifiers, rest=wording.rest | scope.qualifiers)
        if item.is_literal:
            return self._literal(wording, scope)
        # Any amount has a margin: its share of revenue.
        if wording.concept and "margin" in wording.rest and not wording.concept.is_measure:
            part = self._named(wording._replace(required=wording.required - _MARGIN, rest=wording.rest - _MARGIN), scope)
            whole = self.value(Item("revenue"), scope._replace(qualifiers=wording.rest - _MARGIN))
            return calculate("divide", part, whole)._replace(is_share=True).traced(Trace(definitions=(f"{wording.concept.name} margin = {wording.concept.name} / revenue",)))
        try:
            return self._named(self._as_amount(wording), scope._replace(in_statements=scope.in_statements or item.is_optional, within=(*scope.within, *[wording.concept] * item.is_optional)))
        except NotFound as error:
            if not item.is_optional or "no figure" in str(error) and wording.concept and not self._index.whole_company(wording.concept):
                raise
            return constant(0)

    def _are_akin(self, first: Concept, second: Concept) -> bool:
        """One stands in for the other where a file lacks it."""
        return first.name in second.definitions or second.name in first.definitions

    def _as_amount(self, wording: Wording) -> Wording:
        """ "Gross margin, in millions" is the gross profit."""
        if wording.concept and wording.concept.is_measure and self._question.wants_amount:
            meanings = self._glossary.meanings(wording.required - wording.rest)
            return wording._replace(concept=next((own.concept for own in meanings if not own.concept.is_measure), wording.concept))
        return wording

    def _as_stated(self, wording: Wording, scope: Scope) -> Quantity | None:
        """By a definition in the question."""
        for name, formula in (own for own in self._question.definitions if own not in scope.within):
            defined = self.wording(" ".join(name.split()[-9:]) if name != self._question.ask else name)
            is_same = wording.concept is defined.concept if wording.concept and defined.concept else bool(wording.required & defined.required - SOFT)
            is_part = bool(scope.within) and (not wording.required >= defined.required if not defined.concept else name == self._question.ask or not wording.concept)
            is_unnamed = not scope.within and (not wording.required or not defined.required)
            if (is_same and not is_part) or is_unnamed:
                names = self.names & wording.rest if name == self._question.ask or not defined.concept or defined.rest else wording.rest - defined.required
                node = Parser(self._timing.periods).parse(formula)
                self.is_bound = True
                result = self.value(node, scope._replace(qualifiers=scope.qualifiers | names - SOFT, within=(*scope.within, (name, formula)), is_glossary=False))
                written = re.sub(r"§(\d+)", lambda match: self._calendar.name(self._timing.periods[int(match[1])]), formula)
                is_share = result.is_share or bool(wording.concept and wording.concept.kind == "percent")
                return result._replace(is_share=is_share).traced(Trace(definitions=(f"as the question states: {' '.join(written.replace('¶', 'statement').replace('‡', 'closing').split())}",)))
        return None

    names: Words = frozenset()

    def _literal(self, wording: Wording, scope: Scope) -> Quantity:
        """A row that has the question's own "change" or "average" in its name."""
        concept = wording.concept
        if concept and not wording.rest - SOFT and not re.search(r"[-+*/]|minus|plus|divided|times", wording.text):
            return self._named(wording, scope)
        found = self._search.find(wording._replace(concept=None, rest=wording.required), scope.period, in_prose=False)
        entry = found.match.entry
        is_derivable = concept and len(wording.rest - SOFT) < 2 and self._index.whole_company(concept)
        if not wording.required - SOFT <= frozenset().union(*entry.parts) or is_derivable and not concept.is_measure or found.match.unasked or (entry.concept and not entry.concept.is_measure) or len(wording.required) < 2:  # type: ignore[union-attr]
            raise NotFound(f'No row is called "{wording.text}".')
        return self._quantity(found, wording)

    def _named(self, wording: Wording, scope: Scope) -> Quantity:
        """The statements' own line comes first, then a definition on their lines, and then the notes and the text."""
        concept, stated, error = wording.concept, None, None
        definitions = concept.definitions if concept and concept not in scope.within else []
        is_instructed = self._takes_closing or self.preferred or self._question.definitions
        prescribes = bool(concept and definitions and (concept.is_users or (concept.is_measure and not scope.within and is_instructed)))
        try:
            period = Period(UNDATED, 12) if self._timing.is_trailing and self._index.has_undated_trailing else scope.period
            found = self._search.find(wording, period, in_prose=not scope.in_statements)
            stated = self._quantity(found, wording)
            is_main = found.match.cost - found.match.wording_cost < IN_NOTES - 0.15 and (found.match.entry.meaning or wording.rest)
            if (is_main or (wording.rest and found.match.cost < IN_PROSE)) and not prescribes and not (definitions and found.doubts & {"assumed"} and concept and concept.is_measure):
                return stated
            if scope.in_statements and not is_main:
                stated, error = None, NotFound(f'The statements have no row for "{wording.text}".', is_final=True)
        except NotFound as own:
            if "could be" in str(own) and not (concept and concept.is_measure) and not definitions:
                raise
            error = own
        errors = []
        for in_statements in (True, False) if not (stated or scope.in_statements) else (not wording.rest or scope.in_statements,):
            for definition in definitions:
                assert concept is not None
                try:
                    return self._by_definition(concept, definition, wording, scope._replace(in_statements=in_statements), stated)
                except NotFound as own:
                    errors.append(own)
        if stated:
            return stated
        assert error is not None
        if concept and errors and "No row" in str(error) and (concept.is_measure or "no figure" in str(errors[-1])):
            raise NotFound(f"{concept.name[0].upper()}{concept.name[1:]} is {definitions[-1]}. {errors[-1]}", is_final=True)
        raise error

    def _by_definition(self, concept: Concept, definition: str, wording: Wording, scope: Scope, stated: Quantity | None) -> Quantity:
        if self._takes_closing:
            definition = definition.replace("average ", "")
        if definition.lower() in (own.name.lower() for own in scope.within if isinstance(own, Concept)):
            raise NotFound(f'No row matches "{concept.name}".')
        scope = scope._replace(qualifiers=wording.rest - SOFT | scope.qualifiers, within=(*scope.within, concept), is_glossary=True)
        result = self.value(self._glossary.formula(definition), scope)
        if result.term.text == "const_0":
            raise NotFound(f'No row matches "{concept.name}".', is_final=True)
        result = result._replace(is_share=concept.kind == "percent", trace=Trace(definitions=(f"{concept.name} = {definition}",), concepts=frozenset({concept})).then(result.trace))
        if stated and abs(stated.in_scale(result.scale or 0).value - result.value) > 0.02 * abs(result.value) and not stated.trace.doubts & {"prose", "qualified"}:
            item, fact = stated.trace.sources[0]
            page = f" on page {item.place.page}" if item.place.page else ""
            return result.noted(f'The row "{fact.row}"{page} has {fact.number}.', "rival" if not concept.is_measure else None)
        return result

    def _quantity(self, found: Found, wording: Wording) -> Quantity:
        parts = []
        for sign, entry, fact in found.facts:
            is_turned = self._index.value(entry, fact) * float(fact.number.rstrip("%")) < 0
            text = (fact.number[1:] if fact.number[0] == "-" else f"-{fact.number}") if is_turned else fact.number
            is_share = text.endswith("%") or bool(entry.concept and entry.concept.kind == "percent")
            is_amount = not (is_share or entry.item.is_unitless or (entry.concept and entry.concept.kind in ("per share", "ratio")))
            parts.append((sign, Quantity(number(text), is_amount, fact.scale if is_amount else 0, fact.currency, is_share, Trace(((entry.item, fact),)))))
        result = total([own for sign, own in parts if sign > 0], self._index.usual_scale)
        for _, own in (part for part in parts if part[0] < 0):
            result = calculate("subtract", result, own, self._index.usual_scale)
        match = found.match
        place = "prose" if match.entry.item.origin.sentence else "notes" if match.cost - match.wording_cost > IN_NOTES - TIE - 0.1 else None
        concepts = frozenset(filter(None, [wording.concept]))
        return result.traced(Trace((), (), tuple(filter(None, [found.note])), found.doubts | frozenset(filter(None, [place])), concepts, match.wording_cost))

    def _span(self, span: Span, scope: Scope) -> Quantity:
        kind, usual = span.kind, self._index.usual_scale
        if kind in ("change", "growth", "cagr", "rose", "fell"):
            return self._change(span, scope)
        periods = self._periods(span, scope)
        values = [self.value(span.node, scope._replace(period=period)) for period in periods]
        if kind in ("sum", "average"):
            result = total(values, usual)
            return calculate("divide", result, constant(len(values))) if kind == "average" else result
        sizes = [own.in_scale(0).value for own in values]
        at = sizes.index(max(sizes) if kind.endswith("highest") else min(sizes))
        result = values[at]._replace(trace=total(values, usual).trace)
        names = [self._calendar.name(period) for period, size in zip(periods, sizes, strict=True) if size == sizes[at]]
        if not kind.startswith("when"):
            return result.noted(f"That was in {' and '.join(names)}.")
        if names[1:]:
            raise NotFound(f"It is the same in {' and '.join(names)}.", is_final=True)
        if self._calendar.part_of(periods[at].end) == 12 and periods[at].months in (0, 12) and all(own.end % 12 == periods[at].end % 12 for own in periods):
            return Quantity(number(str(self._calendar.year_of(periods[at].end))), trace=result.trace)
        return result._replace(label=names[0])

    def _change(self, span: Span, scope: Scope) -> Quantity:
        periods, timing = sorted(span.periods, key=lambda own: own[:2]), self._timing
        if len(periods) > 2 or (len(periods) == 2 and periods[0].end == periods[1].end):
            raise NotFound("A change is between two periods that end at different times.", is_final=True)
        if len(periods) < 2:
            given = periods[0] if periods else scope.period
            new = self._latest(span.node, scope) if span.is_range or not given else given
            months = timing.count or (new.months or 3 if timing.is_sequential else 12)
            if span.kind == "cagr" and not (span.is_range or timing.count):
                raise NotFound("A compound growth rate needs a first and a last period.", is_final=True)
            periods = [given if span.is_range and given else new.earlier(months), new]
        old, new_value = (self.value(span.node, scope._replace(period=period)) for period in periods)
        if span.kind in ("rose", "fell"):
            return calculate("greater", *((new_value, old) if span.kind == "rose" else (old, new_value)))
        if span.kind == "cagr":
            if old.value <= 0 or new_value.value <= 0:
                raise NotFound("A compound growth rate needs two positive numbers.", is_final=True)
            months = periods[1].end - periods[0].end
            exponent = calculate("divide", *map(constant, (1, months // 12) if months % 12 == 0 else (12, months)))
            factor = calculate("exp", calculate("divide", new_value, old), exponent)
            return calculate("subtract", factor, constant(1))._replace(is_share=True).traced(Trace(definitions=("CAGR = (last / first) ^ (1 / years) - 1",)))
        change = calculate("subtract", new_value, old, self._index.usual_scale)
        is_points = old.is_share and not re.search(r"relative|percent(?:age)? (?:change|increase|decrease)|growth|what percent", self._question.ask)
        if span.kind == "change" or self._question.wants_amount or self._question.wants_basis_points or is_points:
            return change
        if old.value >= 0:
            return calculate("divide", change, old)._replace(is_share=True)
        size = old._replace(term=number(old.term.text[1:])) if old.term.is_number else calculate("multiply", old, Quantity(number("const_m1")))
        return calculate("divide", change, size)._replace(is_share=True).noted("The base is negative, as a loss is, so the change is taken over its size.")

    def _latest(self, node: Node, scope: Scope) -> Period:
        sources = self.value(node, scope._replace(period=None)).trace.sources
        if not (periods := [fact.period for _, fact in sources if fact.period]):
            raise NotFound("The file does not date these numbers.")
        return max(periods, key=lambda own: own[:2])

    def _periods(self, span: Span, scope: Scope) -> list[Period]:
        periods, timing = sorted(span.periods, key=lambda own: own[:2]), self._timing
        if len(periods) > 1 and not span.is_range:
            return periods
        given = periods[-1] if periods else scope.period
        if len(periods) < 2 and span.kind == "average" and (scope.within or not (timing.count or timing.grain)) and (given or scope.within) and self._is_balance(span.node, scope._replace(period=given)):
            last = given or self._latest(span.node, scope)
            return [last.earlier(last.months or 12), last]
        last = given if given and not (span.is_range and len(periods) == 1) else self._latest(span.node, scope)
        step = timing.grain if timing.grain and timing.grain < (last.months or 12) else last.months if last.months > 0 else timing.grain or 12
        if span.kind.startswith("when") and not timing.grain and not given and self._calendar.part_of(last.end) != 12:
            last, step = Period(last.end - self._calendar.part_of(last.end), 12), 12
        if span.is_range:
            start = periods[0].start if periods[0].months > step else periods[0].end - step
        elif timing.count or (given and step < last.months):
            start = last.end - (timing.count or last.months)
        elif given and span.kind == "sum":
            return [given]
        elif given and not self._timing.periods[1:] and span.kind == "average":
            raise NotFound("An average needs several periods.")
        else:
            return self._all_periods(span.node, scope, Period(last.end, step))
        if (last.end - start) // step > MOST_PERIODS:
            raise NotFound(f"The question spans more than {MOST_PERIODS:,} periods.", is_final=True)
        return [Period(end, step if last.months > 0 else 0) for end in range(last.end, start, -step)][::-1]

    def _all_periods(self, node: Node, scope: Scope, last: Period) -> list[Period]:
        """Back to the first that the same rows have."""
        rows, periods = {item for item, _ in self.value(node, scope._replace(period=last)).trace.sources}, [last]
        with suppress(NotFound):
            while len(periods) < MOST_PERIODS and {item for item, _ in self.value(node, scope._replace(period=periods[0].earlier(last.months))).trace.sources} <= rows:
                periods.insert(0, periods[0].earlier(last.months))
        if len(periods) < 2:
            raise NotFound("The file has this for one period only.")
        return periods

    def _is_balance(self, node: Node, scope: Scope) -> bool:
        trace = self.value(node, scope).trace
        return all(concept.is_balance for concept in trace.concepts) if trace.concepts else all(item.is_balance or item.origin.statement == "balance" or not (fact.period and fact.period.months) for item, fact in trace.sources)
