"""A line item as the search sees it: its words, the concept that it stands for, and the sign of its numbers."""

import re
from collections import Counter
from dataclasses import dataclass

from finreason.answering.glossary import Concept, Glossary, Meaning
from finreason.answering.words import Words, stemmed, tokens_of
from finreason.documents.facts import Fact, LineItem
from finreason.documents.statements import Statement, named_statement
from finreason.program.syntax import read_number

# Shorter names have nothing to leave out.
SHORTEST_WORDY = 12

_KEPT_IN_BRACKETS = r"basic|diluted|%|adjusted|budget|gaap|after.tax|pre.?tax|exclud|restated|reported"
_BRACKETS = re.compile(rf"(?i)\((?![^()]*(?:{_KEPT_IN_BRACKETS}))[^()]*\)|/\s?\([^()]*\)")
_TAIL = re.compile(
    r"(?i)(?:[,\u2014\u2013-] ?| )(?:net of|after (?=valuation|allowance|accumulated)|less(?! than)|exclusive of"
    r"|including(?!.* (?:non-?contr|minor))|par value"
    r"|excluding (?:current|portion|dep|amort)|at (?:fair|carrying) value$|\$[\d.]+ par).*|, and other$"
)
_OWNERS = re.compile(
    r"(?i)attributable to (?!non|minor|redeem|.*participat)(?P<common>.*?common)?"
    r"(?:.*?(?=\W+(?:basic|diluted|per)\b)|.*)"
)
_SHARE_COUNT = re.compile(r"(?i)\bshares\b.*(?:used|comput).*?(?=\W*(?:basic|diluted)\W*$|$)")
_OUTFLOW = re.compile(
    r"(?i)\b(?:expenses?|costs?|charges?|purchases?|(?:re)?payments?|paid|expenditures?|repurchased?s?|claims|write-?offs?)\b"
)
_NO_COST = re.compile(
    r"(?i)income|profit|loss|gain|\bnet\b|change|margin|result|other|adjust|elimin|share of|exchange|growth|inter-?seg"
)
_A_LOSS = re.compile(r"(?i)^(?!.*(?:income|profit|carry|\bby\b)).*\b(?:net|operating|pre-?tax) loss\b")
_EITHER_WAY = re.compile(r"(?i)\b(?:income(?! tax)|gain|proceeds|benefit|changes?|accrued|prepaid|deferred|payable)\b")
_OWED = re.compile(r"(?i)liabilit|payable|(?<!net )debt|allowance|accumulated (?:amort|deprec)")
_EITHER_SIDE = re.compile(r"(?i)\b(?:net|assets?|changes?|gain|loss)\b")
_NON_CASH = re.compile(r"(?i)\b(?:in accounts|accrued|under|non-?cash|included|not yet|unpaid|financed)\b")
_TERM = stemmed("current noncurrent")
# What the rows above each total of a balance sheet are.
_ABOVE = {
    "current assets": stemmed("current assets"),
    "total assets": stemmed("noncurrent assets"),
    "current liabilities": stemmed("current liabilities"),
} | dict.fromkeys(("total liabilities", "shareholders' equity", "total equity"), stemmed("noncurrent liabilities"))
_GRAND_TOTALS = ("total assets", "total liabilities and equity")


@dataclass(eq=False, slots=True)
class Entry:
    item: LineItem
    parts: list[Words]  # of its name, and of each qualifier
    near: Words  # of its headings, and of what its name has in brackets
    far: Words = frozenset()  # of its table's titles
    tail: Words = frozenset()  # of what its name says that it is net of
    statement: Statement | None = None
    meaning: Meaning | None = None
    named_by: tuple[int, ...] = ()  # the parts that name its concept
    whole: Concept | None = None  # that of the total which it is a part of
    aliases: Words = frozenset()  # of a ticker or a code that stands for its name
    sign: int = 1  # -1 where it shows a cost as negative, or a loss as positive

    @property
    def concept(self) -> Concept | None:
        return self.meaning.concept if self.meaning else None

    @property
    def is_total(self) -> bool:
        return self.item.name[:5].lower() == "total"

    def value(self, fact: Fact) -> float:
        return self.sign * read_number(fact.number)


def entry_of(item: LineItem, glossary: Glossary, company: Words) -> Entry:
    words, head = glossary.words, _TAIL.sub("", item.name) if len(item.name) >= SHORTEST_WORDY else item.name
    names = [_plain(name) for name in (item.name, *item.qualifiers)]
    # A question may have in lower case what a name joins by capitals.
    near = frozenset().union(*map(words, (*item.headings, head, head.lower(), *item.qualifiers)))
    statement = next(filter(None, map(named_statement, item.headings)), item.origin.statement)
    entry = Entry(
        item, list(map(words, names)), near, words(item.origin.caption), words(item.name) - words(head), statement
    )
    entry.aliases = frozenset().union(*map(words, item.aliases))
    if item.tag:
        entry.meaning, entry.named_by = glossary.tagged(item.tag), (0,)
        return entry
    # A name may be an XBRL concept or a vendor's code.
    for at, name in enumerate((item.name, *item.qualifiers)):
        if " " not in name and not glossary.meanings(entry.parts[at]) and (meaning := glossary.tagged(name)):
            entry.meaning, entry.named_by = meaning, (at,)
            return entry
    # "Diluted" means nothing without its heading, and "Term debt" is another thing under "Current liabilities".
    heading = _plain(item.headings[0]) if item.headings else ""
    bound = tuple(at for at, name in enumerate(names) if at and name == heading)
    term = (
        words(heading) & _TERM
        if statement != "cash flow" and (not entry.is_total or not entry.parts[0])
        else frozenset()
    )
    with_heading = [(entry.parts[0] | own, (0, *bound)) for own in (term, words(heading)) if own]
    alone = [(part, (at,)) for at, part in enumerate(entry.parts)]
    for own, named_by in [*with_heading, *alone] if term else [alone[0], *with_heading, *alone[1:]]:
        names_company = own & company and not _meaning(own, item, glossary)
        if meaning := _meaning(own - company if names_company else own, item, glossary):
            entry.meaning = meaning
            entry.named_by = (*named_by, *(at for at in bound if term or entry.parts[at] <= own))
            break
    return entry


def settle_table(entries: list[Entry], glossary: Glossary) -> None:
    """What a row means may follow from the others."""
    _settle_cash_flows(entries, glossary)
    balances = [entry for entry in entries if entry.statement == "balance"]
    _name_grand_totals(balances, glossary)
    _mark_terms(balances)
    # In an income statement, "Deposits" is the interest on them.
    if entries[0].item.origin.is_primary and "total assets" not in _concept_names(entries):
        for entry in entries:
            if entry.statement == "income" and entry.concept and entry.concept.is_balance and entry.concept.is_money:
                entry.meaning, entry.named_by = None, ()
    # "Total income" is before all costs: the revenue, or that with other income.
    for entry in (own for own in entries if own.item.name.lower() == "total income"):
        is_revenue = "revenue" not in _concept_names(entries)
        entry.meaning = Meaning(glossary.concepts["revenue"], 0) if is_revenue else None
        entry.parts[0] = glossary.words("revenue" if is_revenue else "revenue and other")
    # Beside "Property and equipment, net", the same without "net" is at cost.
    for net in {entry.concept for entry in entries if entry.concept and "net" in entry.parts[0]}:
        if net.name.startswith("net ") and (gross := glossary.concepts.get(f"gross {net.name[4:]}")):
            for entry in entries:
                if entry.concept is net and not ("net" in entry.parts[0] or entry.tail or entry.item.tag):
                    entry.meaning = Meaning(gross, 1)
    # Movements stand between two balances that name what moved.
    if len(entries) < 100 and not entries[0].concept and (subject := entries[0].parts[0] & entries[-1].parts[0]):
        for entry in entries:
            entry.far |= subject


def unnamed_costs(table: list[Entry]) -> list[Entry]:
    """Where an income statement has its costs negative, so are the rows between its revenue and its profit."""
    names = [entry.concept and entry.concept.name for entry in table[:200]]
    profits = [at for at, name in enumerate(names) if name in ("operating income", "EBIT", "EBITDA", "net income")]
    if "revenue" not in names or not profits or table[0].statement == "cash flow":
        return []
    rows = table[names.index("revenue") : profits[0]]
    negative = [own for own in rows if all(read_number(fact.number) <= 0 for fact in own.item.facts[:20])]
    if any(own.concept and own.concept.kind == "cost" and own not in negative for own in rows):
        return []
    return [own for own in negative if not (own.concept or own.item.qualifiers or _NO_COST.search(own.item.name))]


def sign_of(entry: Entry, table: list[Entry]) -> int:
    concept, name = entry.concept, entry.item.name
    is_cost = any(own and own.kind == "cost" for own in (concept, entry.whole))
    is_loss = (
        concept
        and re.search(r"(?i)\b(?:loss|deficit)\b", name)
        and not re.search(r"(?i)income|profit|earning|gain|equity", name)
    )
    is_owed = (
        entry.statement != "cash flow"
        and _OWED.search(concept.name if concept else entry.item.label())
        and not _EITHER_SIDE.search(name)
    )
    if not (is_cost or is_loss or is_owed or (not concept and _OUTFLOW.search(name) and not _EITHER_WAY.search(name))):
        return 1
    signs = Counter(fact.number[0] == "-" for fact in entry.item.facts if fact.number.strip("0%"))
    if is_loss and not is_cost and not is_owed:
        return 1 if signs[True] or entry.item.tag else -1
    if concept and concept.name == "income tax" and (sign := _sign_of_tax(entry, table)):
        return sign
    is_negative = signs[True] > signs[False] if is_cost else not signs[False]
    return -1 if is_negative and not re.search(r"(?i)income\W*$", name) else 1


def sign_in_prose(item: LineItem) -> int:
    return -1 if _A_LOSS.search(item.name) and item.facts[0].number[0] != "-" else 1


def _plain(name: str) -> str:
    """Without what a filing adds to a name for the record."""
    if len(name) < SHORTEST_WORDY:
        return name
    name = _SHARE_COUNT.sub("shares", _TAIL.sub("", _BRACKETS.sub(" ", name)) or name)
    name = re.sub(r"(?i)including .*(?:non-?controlling|minority).*", "including noncontrolling interests", name)
    return _OWNERS.sub(lambda match: f"attributable to {'common' * bool(match['common'])} shareholders", name)


def _meaning(words: Words, item: LineItem, glossary: Glossary) -> Meaning | None:
    for left_out in ((), ("net", "percent"), ("end",), ("cost",), ("net", "cost")):
        for meaning in glossary.meanings(words.difference(left_out), item.name):
            if ("cost" not in left_out or meaning.concept.kind == "cost") and _fits(meaning.concept, item):
                return meaning
    return None


def _fits(concept: Concept, item: LineItem) -> bool:
    """A row called "Gross margin" may hold an amount, and one called "Revenue" shares of it."""
    numbers = [fact.number for fact in item.facts[:20]]
    if any(number.endswith("%") for number in numbers):
        return concept.is_measure
    are_fractions = sorted(abs(float(number)) for number in numbers)[len(numbers) // 2] < 1.5
    if concept.kind == "percent":
        return are_fractions
    return not concept.is_money or not (item.is_unitless or (are_fractions and "margin" in item.name.lower()))


def _concept_names(entries: list[Entry]) -> set[str]:
    return {entry.concept.name for entry in entries if entry.concept}


def _settle_cash_flows(entries: list[Entry], glossary: Glossary) -> None:
    names = _concept_names(entries)
    is_cash_flow = "operating cash flow" in names and not names & {"total assets", "revenue", "current assets"}
    for entry in entries:
        entry.statement = entry.statement or ("cash flow" if is_cash_flow and entry.item.origin.table else None)
        entry.near |= {"cash"} if entry.statement == "cash flow" else set()
        # There, "Inventories" is their change.
        if entry.statement == "cash flow" and entry.concept and entry.concept.is_balance:
            entry.meaning, entry.named_by = None, ()
            entry.parts[0] |= (
                frozenset() if {"end", "beginning"} & set(tokens_of(entry.item.name)) else stemmed("change")
            )
    # Its names run on: "Depreciation and amortization of property, content and other".
    unnamed = (own for own in entries[:200] if own.statement == "cash flow" and not own.meaning)
    starts = [(own, glossary.stems(own.item.name)) for own in unnamed if not _NON_CASH.search(own.item.name)]
    for concept in glossary.concepts.values() if starts else ():
        if concept.statement == "cash flow" and concept.name not in names:
            long = [own for own in concept.synonyms if len(own) > (1 if "depreci" in own else 2)]
            found = [entry for entry, stems in starts if any(own == stems[: len(own)] for own in long)]
            if len(found) == 1 and not found[0].meaning:
                found[0].meaning, found[0].named_by = Meaning(concept, len(concept.synonyms)), (0,)


def _name_grand_totals(entries: list[Entry], glossary: Glossary) -> None:
    """Of a balance sheet whose totals have no names, the two largest."""
    largest = max((abs(read_number(entry.item.facts[0].number)) for entry in entries), default=0)
    unnamed = [own for own in entries if own.item.name in ("", "total")]
    for entry in unnamed:
        if entry.concept and entry.concept.name in _GRAND_TOTALS:
            entry.meaning, entry.named_by = None, ()
    grand = (own for own in unnamed if abs(read_number(own.item.facts[0].number)) == largest)
    for entry, name in zip(grand, _GRAND_TOTALS, strict=False):
        entry.meaning, entry.named_by = Meaning(glossary.concepts[name], 0), tuple(range(len(entry.parts)))


def _mark_terms(entries: list[Entry]) -> None:
    """A balance sheet's totals say which rows above them are current, where no heading does."""
    start = 0
    for at, total in enumerate(entries if "current assets" in _concept_names(entries) else ()):
        if total.concept and (words := _ABOVE.get(total.concept.name)):
            others = _TERM | stemmed("equity assets liabilities") - words
            for entry in entries[start:at] if start or total.concept.name == "current assets" else ():
                entry.near |= frozenset() if entry.near & others else words
            start = at + 1


def _sign_of_tax(tax: Entry, table: list[Entry]) -> int | None:
    """A negative may be an expense or a benefit. The profit before and after it tells."""
    first, values = tax.item.facts[0], dict[str, float]()
    for entry in table[:500]:
        if (
            entry.concept
            and entry.item.qualifiers == tax.item.qualifiers
            and "attributable to non" not in entry.concept.name
        ):
            numbers = (read_number(fact.number) for fact in entry.item.facts if fact.period == first.period)
            values.setdefault(entry.concept.name[:10], next(numbers, 0))
    before, after, own = values.get("income bef"), values.get("net income"), read_number(first.number)
    return None if not (before and after and own) else 1 if (before - after) * own > 0 else -1
