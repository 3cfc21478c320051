"""The calculation that a question or a definition describes, as a tree."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from finreason.documents.amounts import SCALE_WORD, scale_named
from finreason.documents.fiscal import Period

Across = Literal["change", "growth", "cagr", "average", "sum", "highest", "lowest", "when highest", "when lowest", "rose", "fell"]

MOST_READINGS = 8
DEEPEST = 12


class Item(NamedTuple):
    """A line item or a measure. With no words, it is what the question before was about."""

    text: str
    period: Period | None = None
    is_literal: bool = False  # only a row of just this name will do
    is_optional: bool = False  # it counts as nothing where the statements lack it


class Constant(NamedTuple):
    text: str
    scale: int | None = None


class Operation(NamedTuple):
    name: str  # one of the programs' own, or `share`
    first: Node
    second: Node


class Span(NamedTuple):
    """Of one thing, across periods."""

    kind: Across
    node: Node
    periods: tuple[Period, ...] = ()
    is_range: bool = False


class Either(NamedTuple):
    """Readings, of which the first that the file allows holds."""

    readings: tuple[Node, ...]


type Node = Item | Constant | Operation | Span | Either

_P = r"§\d+"
_PERCENT = r"(?:percent(?:age)?|%|share|proportion|portion|fraction|part|slice|multiple)"
_CHANGES = r"(?:chang(?:e[sd]?|ing)|(?:in|de)creas(?:e[sd]?|ing)|declined?|difference|differ|delta|varia(?:nce|tion)|mov(?:ed?|ement)|ris(?:e|en)|rose|f[ae]ll(?! due)|drop(?:ped)?|swing|swung|jump(?:ed)?|climb(?:ed)?|shr[iau]nk|improved?|improvement|expand(?:ed)?|expansion|widen(?:ed)?|narrow(?:ed)?|gr[eo]w|(?:go|went|gone) (?:up|down)|up or down|fluctuation|reduction|buil[dt][ -]?up|(?:trend|shift|slip|slid|dip|surge|tick)(?:p?e?d)?(?: up| down)?)"
_CUES: dict[Across, str] = {
    "when highest": r"\b(?:which|what) (?:of .*)?(?=.*\b(?:highest|most|largest|biggest|greatest|best|strongest|peak\w*|max\w*)\b)|^when (?=.*\b(?:highest|peak\w*|largest))",
    "when lowest": r"\b(?:which|what) (?:of .*)?(?=.*\b(?:lowest|least|smallest|worst|weakest|fewest|min\w*|bottom\w*)\b)|^when (?=.*\b(?:lowest|smallest))",
    "cagr": r"\bcagr\b|\b(?:compound(?:ed)?|annuali[sz]ed)(?: (?:annual|average|yearly))*(?: growth)?(?: rate)?\b",
    "highest": r"\b(?:highest|largest|biggest|maximum|greatest|peak)\b",
    "lowest": r"\b(?:lowest|smallest|minimum)\b",
    "average": r"(?<!weighted )(?<!weighted-)\b(?:(?:simple|arithmetic) )?(?:average[sd]?|avg|mean)\b",
    "growth": rf"(?:(?:\bpercent(?:age|ual)?|%|\brelative|\brate of) {_CHANGES}|\bgrowth(?: rate| percent(?:age)?| %)?|\b(?:by )?what (?:percent(?:age)?|%|rate) (?=did|has|have|was|were)(?=.*\b{_CHANGES}\b)|\bhow (?:fast|quickly)|\bby what (?:percent(?:age)?|%))(?!\w)",
    "change": rf"\b{_CHANGES}\b|\b(?:higher|lower|more|less|larger|smaller|bigger|greater)\b(?=.*{_P}.*than)|\b(?:up|down)\b(?=.*{_P}~)",
    "sum": r"\b(?:cumulative(?:ly)?|combined|altogether|together|in (?:total|aggregate|all)|sum(?:med)?(?: up)?|add(?:ed)? up|aggregate)\b",
}
_EXTREMES = r"\b(?:highest|most|largest|biggest|greatest|best|strongest|peak\w*|max\w*|lowest|least|smallest|worst|weakest|fewest|min\w*|bottom(?:ed)? out)\b"
_SYMBOLS = [
    {r"\+": "add", r" [-\u2212\u2013] ": "subtract"},
    {r"\*|\u00d7| x ": "multiply", r"(?<!\b[a-z])/|/(?![a-z]\b)|\u00f7": "divide"},
]
# In words, a division takes all that stands on either side of it.
_WORDS = [
    {r", (?:and )?(?:then |all )?(?:divided?(?: that| it| the result)? by|over) ": "divide", r", (?:and )?(?:then )?(?:times|multipl(?:y|ied)(?: that| it)? by) ": "multiply"},
    {r" (?:and (?:then )?)?divided?(?: that| it)? by ": "divide", rf"(?<!many) times (?!interest)| (?:and )?multipl(?:y|ied)(?: that| it)? by ": "multiply", rf" over (?!the (?!average|total|sum)|(?:the )?(?:{_P}|period|time|last|past|those|these|from|that|$))": "divide"},
    {r" plus | and add(?: back)? ": "add", r" minus | less (?!than)| and (?:then )?(?:subtract|deduct|take away) | after (?:subtracting|deducting) ": "subtract"},
]
# Each gives the first operand as `a`, and the second as `b`.
_PHRASES = [
    ("share", rf"(?P<a>.*?) (?:expressed |measured )?(?:as|in) (?:an? |what )?{_PERCENT} of (?P<b>.+)"),
    ("share", rf"(?P<a>.+?) (?:\w+ ){{1,2}}(?:what|how much|how (?:big|large) a) (?:{_PERCENT} )?of (?P<b>.+)"),
    ("share", rf"(?P<a>.+?)(?:'s?)? (?:share|percent(?:age)?|%|proportion|contribution|weight) (?:of|in|to) (?P<b>.+)"),
    ("divide", r".*?\bratio (?:of|between) (?P<a>.+?) (?:to|and|over) (?!§)(?P<b>.+)"),
    ("divide", r".*?\bdivide (?P<a>.+?) by (?P<b>.+)"),
    ("multiply", r".*?\bmultiply (?P<a>.+?) by (?P<b>.+)"),
    ("subtract", r".*?\b(?:subtract|deduct|take) (?P<b>.+?) (?:from|out of) (?!§)(?P<a>.+)"),
    ("subtract", r".*?\bhow much (?:did|does|do) (?P<a>.+?) (?:exceed|outstrip|surpass) (?P<b>.+)"),
    ("subtract", r".*?\bhow much (?:more|higher|larger|bigger|greater) (?P<a>.+?) than (?P<b>.+)"),
    ("subtract", r".*?\bhow much (?:less|lower|smaller) (?P<b>.+?) than (?P<a>.+)"),
    ("divide", r".*?\bhow many times (?:over )?(?P<a>.+?) (?:covers?|than) (?P<b>.+)"),
    ("greater", r"(?:was|were|is|are|did|does) (?P<a>.+?) (?:(?:greater|higher|larger|bigger|more) than|exceed|above) (?P<b>.+)"),
    ("greater", r"(?:was|were|is|are|did|does) (?P<b>.+?) (?:(?:less|lower|smaller) than|below) (?!a |one |\d+ (?:year|month))(?P<a>.+)"),
    ("divide", r"(?P<a>.+?) relative to (?!§)(?P<b>.+)"),
    ("divide", r"(?P<a>.+?)[ -]to[ -](?!§)(?P<b>.+?) (?:ratio|multiple)(?P<rest>.*)"),
]
_WHAT_SHARE = re.compile(
    rf"(?P<before>.*?)\b(?:(?:what|how (?:big|large) a|the) (?:is the |was the )?{_PERCENT}|(?P<much>how much)) of (?P<b>.+?) "
    r"(?P<a>(?:was|were|is|are|did|does|do|came|comes?|went|goes|that|represented|consisted|attributable|accounted|made|generated|sat|sits|got|paid|belong\w*|relat\w+|stem\w*|consist\w*|derived|took|fell)\b.+)"
)
_LEADS = re.compile(r"^(?:(?:what|what's|whats|how|much|is|was|were|are|the|and|so|now|then|please|calculate|compute|take|of|by)\b ?|, )+")
_NUMBER = re.compile(rf"\$?(?P<digits>-?\d[\d,]{{0,20}}(?:\.\d+)?%?)(?: (?P<scale>{SCALE_WORD}))?(?: days)?")


def has_operator(text: str) -> bool:
    return any(_splits(_grouped(text), level) for level in (*_SYMBOLS, *_WORDS)) or bool(re.search(rf"\b(?:divid(?:ed?|ing)|subtract\w*|sum of|ratio of)\b|as an? {_PERCENT} of", text))


def without_cues(text: str) -> str:
    """Without the words that say how to calculate."""
    arithmetic = rf"\b(?:{_PERCENT}|ratio|rate|plus|minus|less|divid(?:ed?|ing)|multipl\w+|subtract\w*|exceed\w*|greater|higher|lower|range|\d[\d,.]*)\b|%"
    return re.sub("|".join([*(pattern for kind, pattern in _CUES.items() if not kind.startswith("when")), arithmetic]), " ", text)


class Parser:
    def __init__(self, periods: Sequence[Period] = (), *, wants_percent: bool = False, are_names_whole: bool = False) -> None:
        self._periods, self._wants_percent, self._are_names_whole = periods, wants_percent, are_names_whole

    def parse(self, text: str) -> Node:
        text = re.sub(r"\b(divid|subtract|multiply)ing\b", lambda match: match[1].replace("divid", "divide"), text) if not re.search(r"after (?:subtract|deduct)", text) else text
        text = re.sub(r"\b(?:of )?(?:the )?(?:opening|beginning|starting)(?:[ -]of[ -]\w+)? and (?:the )?(?:closing|ending|end[ -]of[ -]\w+|‡)(?: balances? of)?", " ", text)
        return self._node(_grouped(" ".join(re.sub(r"\[from [^][]*\]|\((?:[\w&]+ )?(?:from|in|on|per|ignor\w+) [^()§]*¶[^()]*\)|\(ignor[^()]*\)|(?<=¶) \([\w& ]+\)", " ", text).split())), 0)

    def _node(self, text: str, depth: int) -> Node:
        text = _unbracketed(text.strip(" ,?"))
        if number := _NUMBER.fullmatch(_LEADS.sub("", text)):
            return Constant(number["digits"].replace(",", ""), scale_named(number["scale"]) if number["scale"] else None)
        if match := re.fullmatch(r"\[([^][]*)\]", text):
            return Item(match[1], is_optional=True)
        if self._are_names_whole and not any(_splits(text, level) for level in _SYMBOLS):
            span = re.match(r"(?:(average)|change in) ", text)
            return Span("average" if span[1] else "change", self._node(text[span.end() :], depth)) if span else Item(text)
        readings = list(self._readings(text, depth + 1)) if depth < DEEPEST else [self._item(text)]
        return readings[0] if len(readings) == 1 else Either(tuple(readings[:MOST_READINGS]))

    def _readings(self, text: str, depth: int) -> Iterator[Node]:
        cue = None if self._are_names_whole else next(((kind, match) for kind, pattern in _CUES.items() if (match := re.search(pattern, _masked(text))) and _is_cue(kind, text)), None)
        groups = re.findall(rf"{_P}(?:[~&]{_P})+", _masked(text))
        operations = list(self._operations(text, depth))
        # A cue holds for the whole calculation where its periods stand apart from it, or where that is a share.
        is_outer = cue and (not operations or cue[0].startswith("when") or self._is_outer(cue[0], cue[1], text, groups, operations[0]))
        if cue and is_outer:
            if not groups and not operations and cue[0] in ("change", "growth", "average", "highest", "lowest"):
                yield self._item(text)._replace(is_literal=True)
            yield from self._spans(*cue, text, depth)
        yield from operations
        if operations or cue:
            if not groups and len(re.findall(_P, text)) < 2 and not is_outer:
                yield self._item(text)._replace(is_literal=not re.search(r" (?:over|less|share|percent|%|portion|contribution)", text))
        elif len(self._named(text)[0]) > 1:
            kind: Across | None = "change" if re.search(r"\b(?:vs|versus|compared?|against)\b", text) else "sum" if re.search(r"\b(?:total|over|across|during)\b", text) else None
            yield Span(kind, self._item(re.sub(_P, " ", text)), *self._named(text)) if kind else Either(())
        else:
            yield self._item(text)
            if match := re.fullmatch(r"(.+) per (.+)", text):
                yield Operation("divide", self._node(match[1], depth), self._node(match[2], depth))

    def _is_outer(self, kind: Across, cue: re.Match[str], text: str, groups: list[str], operation: Node) -> bool:
        if not isinstance(operation, Operation):
            return False
        cues = len(re.findall(_CUES[kind], _masked(text)))
        if operation.name == "share" or re.search(r"\bratio\b", text):
            return cues == 1 and not _holds_a_span(operation.second) or (cues == 1 and bool(groups) and not _names_its_span(operation.second, kind))
        if operation.name in ("add", "subtract", "greater") and re.search(r"than|exceed|differ|gap|spread|sum|combin|togeth|add", text):
            return bool(groups) or (len(re.findall(_P, text)) == 2 and not any(_words(own) for own in re.split(r"than|exceed", text)[1:]))
        return cues == 1 and len(groups) == 1 and (not _holds_a_span(operation.first) or not _holds_a_span(operation.second)) and _is_torn(operation)

    def _spans(self, kind: Across, cue: re.Match[str], text: str, depth: int) -> Iterator[Node]:
        rest = f"{text[: cue.start()]} {text[cue.end() :]}"
        if kind.startswith("when"):
            rest = re.sub(rf"{_EXTREMES}|\bquarter\b", " ", text)
        elif kind in ("cagr", "growth", "change"):
            rest = re.sub(rf"\b(?:{_CHANGES}|growth|compound(?:ed)?|rate(?= (?:did|of|was))|higher|lower|more|less|larger|smaller|bigger|greater|than|since|net(?= +in\b))\b", " ", rest)
            rest = re.sub(r"\bnet\s*$", " ", text[: cue.start()]) + " " + rest[cue.start() :] if re.search(r"\bnet $", text[: cue.start()]) else rest
        periods, is_range = self._named(text)
        if kind == "change" and self._wants_percent:
            kind = "growth"
        if kind in ("change", "growth") and re.match(r"(?:did|has|have|was|were) ", text) and not re.search(r"\bby\b|\bhow\b|\bor\b", text):
            kind = "fell" if re.search(r"decreas|declin|fall|fell|drop|down|shr[iau]nk|lower|less", text) else "rose"
        if "since" in text.split() and len(periods) == 1:
            is_range = True
        yield Span(kind, self._node(" ".join(re.sub(rf"{_P}|[~&](?=§)", " ", rest).split()), depth), periods, is_range)

    def _operations(self, text: str, depth: int) -> Iterator[Node]:
        def operation(name: str, first: str, second: str) -> Operation:
            # "Revenue in 2024 minus 2023" names its item once.
            if "§" in second and not _words(second) and not re.search(r"\d", re.sub(_P, "", second)):
                second = f"{re.sub(_P, ' ', first)} {second}"
            return Operation(name, self._node(first, depth), self._node(second, depth))

        has_symbols = any(_splits(text, level) for level in _SYMBOLS)
        levels = [_WORDS[0], *([_SYMBOLS[0] | _WORDS[2], _SYMBOLS[1] | _WORDS[1]] if has_symbols else _WORDS[1:])]
        phrases = [(name, match) for name, pattern in _PHRASES if (match := re.fullmatch(pattern, _masked(text)))]
        what_share = _WHAT_SHARE.fullmatch(_masked(text))
        if what_share and not _words(what_share["before"]) and (self._wants_percent or not what_share["much"]):
            yield operation("share", text[slice(*what_share.span("a"))], what_share["before"] + text[slice(*what_share.span("b"))])
        for name, match in phrases:
            first, second = (text[slice(*match.span(group))] for group in "ab")
            if (_words(first) or "§" in first or re.search(r"\b(?:that|this|it)\b", first)) and not (name == "share" and re.search(r"(?:\bper|current|\bearnings)$", first)) and not has_symbols:
                outside = " ".join(re.findall(_P, text[: min(match.start("a"), match.start("b"))] + (match.groupdict().get("rest") or "")))
                yield operation(name, f"{first} {outside}", second)
                break
        for level in levels:
            if splits := _splits(text, level):
                start, end, name = splits[-1]
                yield operation(name, text[:start], text[end:])
                return
        joins = [match for match in re.finditer(r",? and |, | with ", _masked(text)) if _words(text[: match.start()], cues=True) and _words(text[match.end() :], cues=True)]
        is_sum = re.search(_CUES["sum"] + r"|\btotal of\b|^add\b", text)
        is_difference = re.search(r"\b(?:difference|gap|spread) (?:\S+ ){0,2}between\b", text)
        if cue := is_difference or is_sum:
            for join in joins[::-1][:4]:
                first, second = text[: join.start()], text[join.end() :]
                first, second = (re.sub(rf"{re.escape(cue[0])}", " " + " ".join(re.findall(_P, cue[0])), own) for own in (first, second))
                more = " sum " if is_sum and ", " in first else ""
                yield operation("subtract" if is_difference else "add", more + first, second)

    def _item(self, text: str) -> Item:
        periods, _ = self._named(text)
        return Item(" ".join(re.sub(_P, " ", text).split()), periods[0] if periods else None)

    def _named(self, text: str) -> tuple[tuple[Period, ...], bool]:
        periods = (self._periods[int(at)] for at in re.findall(r"§(\d+)", text))
        return tuple({period[:2]: period for period in periods}.values()), "~" in text


def items_in(node: Node) -> Iterator[Item]:
    """Of the last reading, where there are several that differ."""
    match node:
        case Item():
            yield node
        case Operation(_, first, second):
            yield from (*items_in(first), *items_in(second))
        case Span(_, inner):
            yield from items_in(inner)
        case Either(readings):
            yield from (item for reading in readings for item in items_in(reading))


def _is_cue(kind: Across, text: str) -> bool:
    if kind.startswith("when"):
        return bool(re.search(r"\b(?:which|what) (?:of\b|one\b|(?:fiscal )?(?:year|quarter|month|period)|§|was (?:the )?(?:best|worst)|had\b|saw\b|did\b)|^when ", text)) and not re.search(r"\bwhat (?:did|had)", text)
    if kind in ("highest", "lowest"):
        return len(re.findall(_P, text)) != 1 or not re.search(r"minimum|maximum|largest \w*customer", text)
    return kind != "sum" or len(re.findall(_P, text)) > 1 or not re.search(r" and |, ", text)


def _holds_a_span(node: Node) -> bool:
    return isinstance(node, Span) or (isinstance(node, Either) and (not node.readings or any(map(_holds_a_span, node.readings))))


def _names_its_span(node: Node, kind: Across) -> bool:
    readings = node.readings if isinstance(node, Either) else (node,)
    return any(isinstance(own, Span) and own.kind == kind and bool(own.periods) for own in readings)


def _is_torn(operation: Operation) -> bool:
    """One operand has the cue without periods, and the other the periods without a cue."""
    return not any(isinstance(own, Span) and own.periods and own.kind != "sum" for side in operation[1:] for own in (side.readings if isinstance(side, Either) else (side,)))


def _words(text: str, *, cues: bool = False) -> bool:
    """Whether it may name something."""
    text = re.sub(_CUES["sum"], " ", text) if cues else text
    return bool(re.search(r"[a-z]", re.sub(r"\b(?:what|whats|s|is|was|were|are|the|in|for|of|at|on|it|that|and|so|did|how|much|by|a|an|me|give|tell|calculate|compute|please|difference|between)\b", "", text)))


def _grouped(text: str) -> str:
    """Joins the periods of a range by `~`, and those of a list by `&`."""
    gap = r"(?: (?:the|in|for|of|at|on|that))*"
    text = re.sub(rf"\bbetween{gap} ({_P}) and{gap} (?={_P})", r"\1~", text)
    text = re.sub(rf"({_P}) (?:to|through|thru|until|[-\u2013\u2014]){gap} (?={_P})", r"\1~", text)
    text = re.sub(rf"({_P}) ?(?:, and|, or|,|and|or|&){gap} (?={_P})", r"\1&", text)
    return re.sub(rf"({_P}) (vs\.?|versus|over|against|compared (?:to|with)){gap} ({_P})", r"vs \1&\3", text)


def _masked(text: str) -> str:
    """With what stands in brackets blanked out."""
    depth, kept = 0, []
    for character in text:
        depth += character == "("
        kept.append("_" if depth else character)
        depth -= depth > 0 and character == ")"
    return "".join(kept)


def _unbracketed(text: str) -> str:
    inner = _LEADS.sub("", text)
    while inner[:1] == "(" and inner[-1] == ")" and not _masked(inner).strip("_") and ")" not in _masked(inner[1:-1]):
        text = inner = inner[1:-1].strip()
    return text


def _splits(text: str, level: dict[str, str]) -> list[tuple[int, int, str]]:
    masked = _masked(text)
    found = sorted((*match.span(), name) for pattern, name in level.items() for match in re.finditer(pattern, masked))
    return [(start, end, name) for start, end, name in found if masked[:start].strip() and re.search(r"\w", masked[end:])]
