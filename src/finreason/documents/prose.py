"""The facts that a sentence states."""

import re
from collections.abc import Iterator
from itertools import pairwise
from textwrap import wrap

from finreason.documents.amounts import CURRENCY, SCALE_SUFFIX, SCALE_WORD, currency_in, scale_named
from finreason.documents.dates import Found, completed, mentions_in
from finreason.documents.facts import Fact, LineItem, Origin, Passage
from finreason.documents.fiscal import FiscalCalendar
from finreason.documents.units import PER_SHARE

LONGEST = 2000

_END = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]{2}\.)(?<!\b[A-Z][a-z]\.)\s+(?=[A-Z\u201c])|\s*[\u2022\u00b7]\s+"
)
_AMOUNT = re.compile(
    rf"(?<![\w.,/-])(?P<sign>-|\((?={CURRENCY.pattern}?\d[\d,.]*\)))?(?P<currency>{CURRENCY.pattern} ?)?"
    r"(?P<inner>-|\((?=[\d,.]+\)))?"
    rf"(?P<digits>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d{{1,18}}(?:\.\d+)?|\.\d+)(?(sign)\)?)(?(inner)\)?)"
    rf"(?:(?P<percent> ?(?:%|per ?cent\b))| (?P<word>{SCALE_WORD})\b|"
    rf"(?(currency)(?P<suffix>{SCALE_SUFFIX})\b|(?!)))?(?![\w/-]|[.,]\d)"
)
_NUMBERS_A_THING = re.compile(
    r"\b(?:notes?|items?|sections?|pages?|no\.|topic|level|form|rule|part|asc|asu|ifrs|ias|exhibit) $"
)
_LISTED = re.compile(r"(?:\s|,|\band\b|\bor\b|\bapproximately\b|\bper share\b)*")
_COMPARED = re.compile(
    r"(?:\W|\b(?:and|or|in|for|at|on|the|of|as|up|down|from|to|compared|with|versus|vs|against|approximately"
    r"|about|respectively|during)\b)*"
)
_NEXT_CLAUSE = re.compile(r"[,;(]|\b(?:compared|versus|due|primarily|which|as a result|while|and(?=\s*$))\b")
_MOVES = re.compile(r"\b(?:(?:in|de)creas\w+|gr[eo]w\w*|rose|fell|declin\w+|up|down)\b")


def sentences_of(paragraph: str) -> Iterator[str]:
    """Each of a sentence's numbers carries all of it, so one that never ends is cut up."""
    for sentence in filter(None, _END.split(paragraph)):
        yield from wrap(sentence, LONGEST) if len(sentence) > LONGEST else [sentence]


def sentence_items(passage: Passage, calendar: FiscalCalendar) -> list[LineItem]:
    """An amount is named by the words around it. A list of amounts takes a list of as many periods, in order."""
    sentence = passage.text
    text = sentence.lower() if len(sentence.lower()) == len(sentence) else sentence
    found, undated = mentions_in(text), list(sentence)
    for own in found:
        undated[own.start : own.end] = " " * (own.end - own.start)
    mentions = zip(found, completed([own.mention for own in found]), strict=True)
    periods = [own._replace(mention=mention) for own, mention in mentions if mention.has_year]
    lists, origin, items = _lists_of_amounts(text, found), Origin(sentence, sentence=sentence), list[LineItem]()
    for listed, (name, end) in zip(lists, _names(lists, "".join(undated)), strict=True):
        for match, period in zip(listed, _periods_of(listed, periods, text, end), strict=True):
            scale = match["word"] or match["suffix"] or listed[-1]["word"]
            if match is listed[0] or not period:
                items.append(LineItem(name, (), (), origin, passage.place))
                items[-1].is_unitless = bool(match["percent"] or (not scale and PER_SHARE.search(name)))
            sign, percent = "-" * bool(match["sign"] or match["inner"]), "%" * bool(match["percent"])
            number, currency = f"{sign}{_plain(match['digits'])}{percent}", currency_in(match["currency"] or "")
            dated = calendar.period(period.mention) if period else None
            # A report in millions may write "$19.4" in its text too.
            is_unclear = not items[-1].is_unitless and re.fullmatch(r"[\d,]{1,6}\.\d", match["digits"])
            power = scale_named(scale) if scale else None if is_unclear else 0
            items[-1].facts.append(Fact(number, dated, power, currency, "", ""))
    return items


def _lists_of_amounts(text: str, periods: list[Found]) -> list[list[re.Match[str]]]:
    lists: list[list[re.Match[str]]] = []
    for match in _AMOUNT.finditer(text):
        is_date = not match["currency"] and any(own.start <= match.start("digits") < own.end for own in periods)
        if is_date or _NUMBERS_A_THING.search(text[max(0, match.start() - 10) : match.start()]):
            continue
        last = lists[-1][-1] if lists else None
        if (
            last
            and _LISTED.fullmatch(text, last.end(), match.start())
            and bool(match["percent"]) == bool(last["percent"])
        ):
            lists[-1].append(match)
        else:
            lists.append([match])
    return lists


def _names(lists: list[list[re.Match[str]]], words: str) -> Iterator[tuple[str, int]]:
    """Of each list, with where the next one starts."""
    bounds, subject = [0, *(edge for own in lists for edge in (own[0].start(), own[-1].end())), len(words)], ""
    for at in range(len(lists)):
        start, first, last, end = bounds[2 * at : 2 * at + 4]
        before = re.split(r";|\b(?:while|whereas|but)\b", words[start:first])[-1]
        # "... rose by 5 to 50, from 45": the later numbers are levels of the same thing.
        if at and _COMPARED.fullmatch(before.lower()):
            is_level = re.search(r"(?:to|from|with)\W*$", before)
        else:
            subject = re.split(r"[,;]|\band\b", before, maxsplit=1)[-1] if at else before
            is_level = re.search(r"\bto\W*$", before)
        after = _NEXT_CLAUSE.split(words[last:end])[0]
        yield " ".join(f"{_MOVES.sub(' ', subject) if is_level else subject} {after}".split()), end


def _plain(digits: str) -> str:
    digits = digits.replace(",", "")
    return (f"0{digits}" if digits[0] == "." else digits).rstrip("0").rstrip(".") or "0" if "." in digits else digits


def _periods_of(listed: list[re.Match[str]], periods: list[Found], text: str, end: int) -> list[Found | None]:
    runs: list[list[Found]] = [[period] for period in periods[:1]]
    for earlier, later in pairwise(periods):
        if _LISTED.fullmatch(text, earlier.end, later.start):
            runs[-1].append(later)
        else:
            runs.append([later])
    position = listed[-1].end()
    following = [
        run for run in runs if position <= run[0].start < end and len(text[position : run[0].start].split()) < 12
    ]
    preceding = [run for run in runs if run[0].start < position]
    # In "rose to 5 in 2024" the period follows, but not in "in 2024 it was 5, more than in 2023".
    if (
        following
        and preceding
        and re.search(r"compared|versus|\bfrom\b|\bthan\b|\bover\b", text[position : following[0][0].start])
    ):
        following = []
    for run in (*following[:1], *reversed(preceding), *(runs if len(runs) == 1 else [])):
        if len(run) == len(listed):
            return list(run)
        if len(run) == 1 and len(listed) > 1:
            return [run[0]] * len(listed)
    return [None] * len(listed)
