"""Parses arithmetic in words or signs. In its text, `§0`, `§1` and so on stand for periods."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from finreason.answering.expression import (
    CHANGES,
    Across,
    Constant,
    Either,
    Item,
    Node,
    Operation,
    Span,
    readings_of,
    span_of,
)
from finreason.answering.words import SHARE, one_of
from finreason.documents.amounts import SCALE_WORD, scale_named
from finreason.documents.fiscal import Period

MOST_READINGS = 6
DEEPEST = 30

_P = r"§\d+"
_GROUP = rf"{_P}(?:[~&]{_P})+"
_SHARE = one_of(f"{SHARE}|%|share|part|slice|multiple")
_MOVES = one_of(r"""chang(?:e[sd]?|ing)|(?:in|de)creas(?:e[sd]?|ing)|declined?|difference|differ|delta|varia(?:nce|tion)
    |mov(?:ed?|ement)|ris(?:e|en)|rose|f[ae]ll(?! due)|drop(?:ped)?|sw[iu]ng|jump(?:ed)?|climb(?:ed)?|shr[iau]nk
    |improve(?:d|ment)?|expan(?:d|ded|sion)|widen(?:ed)?|narrow(?:ed)?|gr[eo]wn?|(?:go|went|gone) (?:up|down)
    |up or down|fluctuation|reduction|buil[dt][ -]?up
    |(?:trend|shift|slip|slid|dip|surge|tick)(?:p?e?d)?(?: up| down)?""")
_MORE = one_of("higher|lower|more|less|larger|smaller|bigger|greater")
_HIGHEST = one_of(r"highest|most(?! recent)|largest|biggest|greatest|best|strongest|peak\w*|max\w*")
_LOWEST = one_of(r"lowest|least|smallest|worst|weakest|fewest|minimum|bottom(?:ed)? out")
_WHEN = one_of(r"""\bwhen\b|\b(?:which|what) (?:fiscal )?(?:year|quarter|month|period)|\bwhich (?:of|one|§|had|saw)
    |\bwhat was (?:the )?(?:best|worst) (?:year|quarter)""")
# In order of precedence.
_CUES: dict[Across, str] = {
    "when highest": rf"{_WHEN}(?=.*\b{_HIGHEST}\b)",
    "when lowest": rf"{_WHEN}(?=.*\b{_LOWEST}\b)",
    "cagr": r"\bcagr\b|\b(?:compound(?:ed|ing)?|annuali[sz]ed)(?: (?:annual|average|yearly))*(?: growth)?(?: rate)?\b",
    "highest": r"\b(?:highest|largest(?! \w*customer)|biggest|maximum(?=.*§.*§)|greatest|peak)\b",
    "lowest": r"\b(?:lowest|smallest|minimum(?=.*§.*§))\b",
    "average": r"(?<!weighted[ -])(?<!not )\b(?:(?:simple|arithmetic|two-point) )?(?:average[sd]?|avg|mean)\b",
    "growth": one_of(rf"""(?:\bpercent(?:age|ual)?|%|\brelative|\brate of) {_MOVES}|\bgrowth(?: rate| percent\w*| %)?
        |\bwhat (?:percent\w*|%|rate)(?= (?:did|has|have|was|were) .*\b{_MOVES}\b)|\bhow (?:fast|quickly)
        |\bby what (?:percent\w*|%)""")
    + r"(?!\w)",
    "change": rf"\b{_MOVES}\b|\b{_MORE}\b(?=.*{_P}.*than| (?:is|was) (?:that|it|this) than)|(?<!add |sum )\b"
    rf"(?:up|down)\b(?=.*{_GROUP})",
    "sum": r"\b(?:cumulative(?:ly)?|combined(?! ratio)|(?:al)?together|in (?:total|all)"
    r"|sum(?:med)?|add(?:ed)? up|aggregate)\b",
}
_REST_OF_A_CHANGE = rf"\b(?:{_MOVES}|{_MORE}|growth|compound\w*|rate(?= (?:did|of|was))|than|since)\b"
# Each level binds more tightly than the one before.
_SIGNS = [
    {r"\+": "add", r" [-\u2212\u2013] ": "subtract"},
    {r"\*|\u00d7| x ": "multiply", r"(?<!\b[a-z])/|/(?![a-z]\b)|\u00f7": "divide"},
]
_AFTER_A_COMMA = {
    r", (?:and )?(?:then |all )?(?:divided?(?: that| it| the result)? by|over) ": "divide",
    r", (?:and )?(?:then )?(?:times|multipl(?:y|ied)(?: that| it)? by) ": "multiply",
}
_A_TIME = one_of(rf"""{_P}|$|the(?! \w)|the (?=in\b)|in |(?:\w+ )?(?:period|time|year|quarter|month|span|course)
    |(?:last|past|those|these|from|all|combined|together|budget)\b""")
_PRODUCTS = {
    r" (?:and (?:then )?)?divided?(?: that| it)? by ": "divide",
    r"(?<!many) times (?!interest)| (?:and )?multipl(?:y|ied)(?: that| it)? by ": "multiply",
    rf" over (?!(?:the |th[ai][ts] )?{_A_TIME})": "divide",
}
_SUMS = {
    r" plus |(?:,| and)(?: and)?(?: then)? add(?: back)? ": "add",
    r" minus | less (?!than)|(?:,| and)(?: and)?(?: then)? (?:subtract|deduct|take away) | after "
    r"(?:subtract|deduct)(?:ing)? ": "subtract",
}
_A, _B = "(?P<a>.+?)", "(?P<b>.+)"
_SCENARIO = r"\b(?:budget|forecast|plan|estimate)(?:ed|ned|d)?\b"
_AGAINST_A_PLAN = re.compile(
    r"\b(?:(?P<under>under|below|behind)|over|above|ahead of|variance (?:to|against|vs\.?|versus|from)) "
    rf"(?:the |its )?(?P<plan>{_SCENARIO})(?! (?:assets|[a-z]+ (?:assets|obligation)))"
)
_IS = one_of("was|were|is|are|did|does")
_PHRASES = [
    ("share", rf"(?P<a>.*?) (?:expressed |measured )?(?:as|in) (?:an? |what )?{_SHARE} of {_B}"),
    ("share", rf"{_A} (?:\w+ ){{1,2}}(?:what|how much|how (?:big|large) a) (?:{_SHARE} )?of {_B}"),
    ("share", rf"{_A}(?<!per)(?:'s?)? (?:share|percent(?:age)?|%|proportion|contribution|weight) (?:of|in|to) {_B}"),
    ("divide", rf".*?\bratio (?:of|between) {_A} (?:to|and|over) (?!§){_B}"),
    ("divide", rf".*?\bdivide (?!by){_A} by {_B}"),
    ("add", rf"add {_A} to (?!§){_B}"),
    ("multiply", rf".*?\bmultiply (?!by){_A} by {_B}"),
    ("subtract", r".*?\b(?:subtract|deduct) (?P<b>.+?) (?:from|out of) (?!§\d+~|the +$)(?P<a>.+)"),
    ("subtract", rf".*?\bhow much (?:did|does|do) {_A} (?:exceed|outstrip|surpass) {_B}"),
    ("subtract", rf".*?\bhow much (?:more|higher|larger|bigger|greater) {_A} than {_B}"),
    ("subtract", r".*?\bhow much (?:less|lower|smaller) (?P<b>.+?) than (?P<a>.+)"),
    ("divide", rf".*?\bhow many times (?:over )?{_A} (?:covers?|than) {_B}"),
    ("greater", rf"{_IS} {_A} (?:(?:greater|higher|larger|bigger|more) than|exceed|above) {_B}"),
    ("greater", rf"{_IS} (?P<b>.+?) (?:(?:less|lower|smaller) than|below) (?!a |one |\d+ (?:year|month))(?P<a>.+)"),
    ("divide", rf"{_A} (?:relative|in relation) to (?!§){_B}"),
    ("divide", rf"{_A}[ -]to[ -](?!§)(?P<b>.+? (?:ratio|multiple)\b.*)"),
]
_CAME_FROM = one_of(r"""was|were|is|are|did|does|do|came|comes?|went|goes|that|represented|attributable|accounted|made
    |generated|sat|sits|got|paid|belong\w*|relat\w+|stem\w*|consist\w*|derived|took|fell""")
_WHAT_SHARE = re.compile(
    rf"(?P<before>.*?)\b(?:(?:what|how (?:big|large) a|the) (?:is the |was the )?{_SHARE}|(?P<much>how much)) of "
    rf"(?P<b>.+?) (?P<a>{_CAME_FROM}\b.+)"
)
_IDLE = one_of(r"""what|whats|s|is|was|were|are|the|in|for|of|at|on|it|that|and|so|now|then|did|how|much|by|a|an|me|give
    |tell|calculate|compute|take|please|difference|between""")
_NUMBER = re.compile(
    rf"(?:\b{_IDLE}\b[ ,']*)*\$?(?P<digits>-?\d[\d,]{{0,20}}(?:\.\d{{1,12}})?%?)(?: (?P<scale>{SCALE_WORD}))?(?: days)?"
)
_BOTH_TERMS = re.compile(
    r"\b(?:current|short-?(?:term)?) (?:and|plus) (?:non-?current|long[ -]term) "
    rf"((?:(?!(?:{_IDLE}|less|minus|plus|over|divided|to|as)\b)[a-z-]+ ?){{1,3}})"
)
_SAID_IN_PASSING = re.compile(
    one_of(r"""\b(?:of )?(?:the )?(?:opening|beginning|starting)(?:[ -]of[ -]\w+)? and (?:the )?(?:closing|ending|‡)
    |\[from [^][]*\]|\((?:[\w&]+ )?(?:from|in|on|per) [^()§]*¶[^()]*\)|(?<=¶) \([\w& ]+\)""")
)


class Cue(NamedTuple):
    kind: Across
    start: int
    end: int


def cue_in(text: str) -> Cue | None:
    """The words that ask for something across periods."""
    found = ((kind, match) for kind, pattern in _CUES.items() if (match := re.search(pattern, _masked(text))))
    # "The sum of A and B" is within one period.
    is_list = len(re.findall(_P, text)) < 2 and re.search(" and |, ", text)
    return next((Cue(kind, *match.span()) for kind, match in found if not (kind == "sum" and is_list)), None)


def has_operator(text: str) -> bool:
    verbs = rf"\b(?:divid(?:ed?|ing)|subtract\w*|sum of|ratio of)\b|as an? {_SHARE} of"
    levels = (*_SIGNS, _AFTER_A_COMMA, _PRODUCTS, _SUMS)
    return any(_splits(_grouped(_unbracketed(text.strip())), level) for level in levels) or bool(re.search(verbs, text))


def without_cues(text: str) -> str:
    """Without the words that say how to calculate."""
    arithmetic = rf"\b(?:{_SHARE}|{_MORE}|ratio|rate|plus|minus|divided?|multipl\w+|subtract\w*|exceed\w*|range)\b|%"
    cues = [pattern for kind, pattern in _CUES.items() if not kind.startswith("when")]
    return re.sub("|".join([*cues, arithmetic, r"(?<![§\w])\d[\d,.]*\b"]), " ", text)


@cache
def parse_formula(text: str) -> Node:
    """Of the glossary. Names are set apart by signs alone, so that one may hold a word such as "less"."""
    text = _unbracketed(text.strip())
    for level in _SIGNS:
        if splits := _splits(text, level):
            start, end, name = splits[-1]
            return Operation(name, parse_formula(text[:start]), parse_formula(text[end:]))
    if span := re.match(r"(average|change in) ", text):
        return Span("average" if span[1] == "average" else "change", parse_formula(text[span.end() :]))
    return _constant(text) or Item(text.strip("[] "), is_optional=text.startswith("["))


class Parser:
    def __init__(self, periods: Sequence[Period], *, wants_percent: bool = False) -> None:
        self._periods, self._wants_percent = periods, wants_percent
        self._parsed: dict[tuple[str, bool], Node] = {}

    def parse(self, text: str, last_step: str = "") -> Node:
        """`last_step` may combine its results for several periods."""
        text = re.sub(r"\b(divid|subtract|multiply)ing\b", lambda own: own[1].replace("divid", "divide"), text)
        text = _BOTH_TERMS.sub(r"(current \1 plus non-current \1) ", _SAID_IN_PASSING.sub(" ", text))
        text = _grouped(" ".join(text.split()))
        if cue := cue_in(last_step):
            dated = text if len(re.findall(_P, text)) > 1 else _grouped(last_step)
            kind = "growth" if cue.kind == "change" and self._wants_percent else cue.kind
            return Span(kind, self._node(_without_periods(text), 0), *self._named(dated))
        return self._node(text, 0)

    def _node(self, text: str, depth: int) -> Node:
        text = _unbracketed(text.strip(" ,?"))
        if (key := (text, depth == 0)) not in self._parsed:
            is_plain = depth > DEEPEST or _constant(text)
            readings = [_constant(text) or self._item(text)] if is_plain else list(self._readings(text, depth + 1))
            self._parsed[key] = readings[0] if len(readings) == 1 else Either(tuple(readings[:MOST_READINGS]))
        return self._parsed[key]

    def _readings(self, text: str, depth: int) -> Iterator[Node]:
        against = _AGAINST_A_PLAN.search(text)
        if against and re.search(r"variance|how (?:much|far)|by what", text) and len(re.findall(_P, text)) < 2:
            yield self._variance(against)
            return
        cue, operations = cue_in(text), list(self._operations(text, depth))
        periods, is_range = self._named(text)
        if cue and (not operations or _governs(cue, text, operations[0])):
            # A row may be called "Weighted average shares" or "Net change in cash".
            if len(periods) < 2 and not operations:
                yield self._item(text)._replace(is_literal=True)
            yield self._span(cue, text, depth)
            yield from operations
            if cue.kind == "average" and len(periods) < 2 and not operations:
                yield self._item(text)
        elif operations:
            yield from operations
            if len(periods) < 2:
                yield self._item(text)._replace(is_literal=not re.search(rf" (?:over|less|{_SHARE})", text))
        elif len(periods) < 2:
            yield self._item(text)
            yield from self._last_resorts(text, depth)
        elif re.search(r"\b(?:vs|versus|compared?|against)\b", text):
            yield Span(
                "growth" if self._wants_percent else "change", self._item(_without_periods(text)), periods, is_range
            )
        elif re.search(r"\b(?:due|expected)\b", text) and "~" not in text and "&" not in text:
            # The earlier is the date of the report.
            yield Item(_without_periods(text), max(periods, key=lambda own: own.end))
        elif re.search(r"\b(?:total|over|across|during)\b", text):
            yield Span("sum", self._item(_without_periods(text)), periods, is_range)

    def _variance(self, against: re.Match[str]) -> Operation:
        text = against.string.replace(against[0], " ")
        actual, planned = (self._item(f"{without_cues(text)} {own}") for own in ("", against["plan"]))
        gap = Operation("subtract", *((planned, actual) if against["under"] else (actual, planned)))
        return Operation("share", gap, planned) if self._wants_percent or re.search("percent|%", text) else gap

    def _last_resorts(self, text: str, depth: int) -> Iterator[Operation]:
        """Where no row has the whole name."""
        for name, word in (
            ("divide", "per"),
            ("exclude", "excluding"),
            ("divide", "to(?= (?:total |sales|revenue|equity|ebit))"),
        ):
            if "(" not in text and (match := re.fullmatch(rf"(.+?),? {word} (.+)", text)):
                yield Operation(name, self._node(match[1], depth), self._node(match[2], depth))
        if depth > 1 and (match := re.fullmatch("(.+) and (.+)", text)) and _names(match[1]) and _names(match[2]):
            yield Operation("add", self._node(match[1], depth), self._node(match[2], depth))

    def _span(self, cue: Cue, text: str, depth: int) -> Span:
        kind, before, after = cue.kind, text[: cue.start], text[cue.end :]
        if kind.startswith("when"):
            rest = re.sub(rf"\b(?:{_HIGHEST}|{_LOWEST}|quarter|month|when)\b", " ", text)
        elif kind in CHANGES:
            rest = re.sub(_REST_OF_A_CHANGE, " ", f"{before.removesuffix('net ')} {after}")
        else:
            rest = f"{before} {after}"
        if kind in ("change", "growth") and re.match(rf"{_IS} (?!.*\b(?:by|how|or)\b)", text):
            kind = "fell" if re.search(r"decreas|declin|f[ae]ll|drop|down|shr[iau]nk|lower|less", text) else "rose"
        elif kind == "change" and self._wants_percent:
            kind = "growth"
        periods, is_range = self._named(text)
        return Span(kind, self._node(_without_periods(rest), depth), periods, is_range or "since" in text.split())

    def _operations(self, text: str, depth: int) -> Iterator[Operation]:
        for name, first, second in _operands(text, self._wants_percent):
            # "Revenue in 2024 minus 2023" names its item once.
            if "§" in second and not _names(second):
                second = f"{_without_periods(first)} {second}"
            # So does "actual minus budgeted revenue", and "revenue less budget".
            if "actual" in first and not _names(first.replace("actual", "")):
                first += " " + re.sub(_SCENARIO, " ", second)
            elif not _names(re.sub(_SCENARIO, " ", second)) and re.search(_SCENARIO, second):
                second += f" {first}"
            yield Operation(name, self._node(first, depth), self._node(second, depth))

    def _item(self, text: str) -> Item:
        periods, _ = self._named(text)
        return Item(_without_periods(text), periods[0] if periods else None)

    def _named(self, text: str) -> tuple[tuple[Period, ...], bool]:
        periods = (self._periods[int(at)] for at in re.findall(r"§(\d+)", text))
        return tuple({period[:2]: period for period in periods}.values()), "~" in text


def _operands(text: str, wants_percent: bool) -> Iterator[tuple[str, str, str]]:
    """Each way to read the text as one operation on two parts."""
    masked, has_signs = _masked(text), any(_splits(text, level) for level in _SIGNS)

    def part(match: re.Match[str], name: str) -> str:
        return text[slice(*match.span(name))]

    share = _WHAT_SHARE.fullmatch(masked)
    if share and not _names(share["before"]) and (wants_percent or not share["much"]):
        yield "share", part(share, "a"), share["before"] + part(share, "b")
    for name, pattern in () if has_signs else _PHRASES:
        if (match := re.fullmatch(pattern, masked)) and _has_two_parts(name, match, text):
            lead = re.findall(rf"{_GROUP}|{_P}", text[: min(match.start("a"), match.start("b"))])
            second = (
                re.sub(r" (?:ratio|multiple)\b", "", part(match, "b")) if "multiple)" in pattern else part(match, "b")
            )
            yield name, " ".join([part(match, "a"), *lead]), second
            break
    # In words, a division takes all that stands on either side of it.
    levels = [_SIGNS[0] | _SUMS, _SIGNS[1] | _PRODUCTS] if has_signs else [_PRODUCTS, _SUMS]
    if splits := next(filter(None, (_splits(text, level) for level in (_AFTER_A_COMMA, *levels))), None):
        start, end, name = splits[-1]
        yield name, text[:start], text[end:]
        return
    difference = re.search(r"\b(?:difference|gap|spread) (?:\S+ ){0,2}between\b", text)
    if cue := difference or re.search(rf"{_CUES['sum']}|\btotal of\b|^add\b", text):
        rest = f"{text[: cue.start()]} {' '.join(re.findall(_P, cue[0]))} {text[cue.end() :]}"
        # A name may have an "and" of its own.
        for join in list(re.finditer(r",? and |, | with ", _masked(rest)))[:-5:-1]:
            first, second = rest[: join.start()], rest[join.end() :]
            if _names(first) and _names(second):
                yield (
                    ("subtract", first, second) if difference else ("add", f"{'sum ' * (', ' in first)}{first}", second)
                )


def _has_two_parts(name: str, match: re.Match[str], text: str) -> bool:
    """Either may be a period, a number or an earlier answer. But "the share of Europe" names no whole."""
    has_first = _names(match["a"]) or re.search(r"§|\b(?:that|this|it)\b", match["a"])
    has_second = _names(match["b"]) or (_names(match["a"]) and name != "share")
    return bool(has_first) and (has_second or "as" in text.split() or "ratio" in text)


def _governs(cue: Cue, text: str, operation: Operation) -> bool:
    """Whether it is the average of A over B, and not the average of A, over B."""
    groups = re.findall(_GROUP, _masked(text))
    if cue.kind.startswith("when") or cue.kind == "cagr":
        return True
    if len(re.findall(_CUES[cue.kind], _masked(text))) > 1 and cue.kind not in CHANGES:
        return False
    first, second = span_of(operation.first), span_of(operation.second)
    if operation.name == "share" or re.search(r"\bratio\b", text):
        return not second or (bool(groups) and not second.periods)
    if re.search(r"than|exceed|differ|gap|spread|sum|combin|togeth|add", text) and operation.name != "divide":
        return bool(groups) or (
            len(re.findall(_P, text)) == 2 and not _names("".join(re.split("than|exceed", text)[1:]))
        )
    # One part has the cue, and the other its periods.
    is_torn = not any(span and span.periods and span.kind != "sum" for span in (first, second))
    return len(groups) == 1 and (is_torn or not all(map(readings_of, operation[1:])))


def _constant(text: str) -> Constant | None:
    if not (match := _NUMBER.fullmatch(text)):
        return None
    return Constant(match["digits"].replace(",", ""), scale_named(match["scale"]) if match["scale"] else None)


def _names(text: str) -> bool:
    """Whether it may name something."""
    return bool(re.search(r"\w", re.sub(rf"{_P}|\b{_IDLE}\b", "", text)))


def _without_periods(text: str) -> str:
    return " ".join(re.sub(rf"{_GROUP}|{_P}", " ", text).split())


def _grouped(text: str) -> str:
    """Joins the periods of a range by `~`, and those of a list by `&`."""
    gap = r"(?: (?:the|in|for|of|at|on|that|‡))*"
    text = re.sub(rf"\bbetween{gap} ({_P}) and{gap} (?={_P})", r"\1~", text)
    text = re.sub(rf"({_P}){gap} (?:to|through|thru|until|[-\u2013\u2014]){gap} (?={_P})", r"\1~", text)
    text = re.sub(rf"({_P}) ?(?:, and|, or|,|and|or|&){gap} (?={_P})", r"\1&", text)
    return re.sub(rf"({_P}) (?:vs\.?|versus|over|against|compared (?:to|with)){gap} ({_P})", r"vs \1&\2", text)


def _masked(text: str) -> str:
    """With what stands in brackets blanked out."""
    depth, kept = 0, []
    for character in text:
        depth += character == "("
        kept.append("_" if depth else character)
        depth -= depth > 0 and character == ")"
    return "".join(kept)


def _unbracketed(text: str) -> str:
    while (match := re.fullmatch(r"([^(]*)\((.*)\)([^)]*)", text)) and not _names(match[1] + match[3]):
        if ")" in _masked(match[2]) or any(_splits(text, level) for level in _SIGNS):
            break
        text = " ".join([match[2].strip(), *re.findall(rf"{_GROUP}|{_P}", match[1] + match[3])])
    return text


def _splits(text: str, level: dict[str, str]) -> list[tuple[int, int, str]]:
    masked = _masked(text)
    found = sorted((*match.span(), name) for pattern, name in level.items() for match in re.finditer(pattern, masked))
    return [own for own in found if masked[: own[0]].strip() and re.search(r"\w", masked[own[1] :])]
