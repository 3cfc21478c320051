"""The scale and currency that a table's titles, headers and row names state."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from finreason.documents.amounts import CURRENCY, SCALE_SUFFIX, SCALE_WORD, currency_in, scale_named

_STATED = re.compile(
    rf"(?<![\d.,])(?<![\d] )\b(?P<word>{SCALE_WORD})s?\b"
    rf"(?! of (?!(?:\w+ )?dollars|the reported|u\.?s|euro|pound|yen|shares|{CURRENCY.pattern}))"
    rf"|(?:{CURRENCY.pattern} ?|\((?=\w+\))|\bin (?=\w\w))(?P<suffix>{SCALE_SUFFIX}|'?000)s?\b(?![.,]\d)"
    r"|(?<![\w,.])(?P<zeros>['\u2019]000|000'?s)\b|\b(?P<prefix>[mkt])(?:eur|usd|sek|chf|gbp)\b"
)
_SHARES = re.compile(rf"\bshares?(?: \w+){{0,2}},?(?: which)?(?: are)?(?: \w+)? in (?P<word>{SCALE_WORD})")
_EXCEPT_SHARES = re.compile(r"except.*(?<!per )(?<!per-)(?<!per common )\bshares?\b")
_ONLY_UNITS = re.compile(
    rf"\W*(?:(?:{SCALE_WORD}s?|{SCALE_SUFFIX}|'?000s?|{CURRENCY.pattern}|dollars|euros|amounts|figures|shares|all"
    r"|in|of|and"
    r"|u\.s\.|us|unaudited|audited|except.*|unless.*)(?:\W+|$|(?<=\W)))+"
)
_EDGAR_UNITS = re.compile(
    r" \| (?:\$|shares|\$ / shares|[A-Za-z]+)$|(?<=\d{4})(?: (?:[A-Z]{3} \(.\)|\$ / shares|shares))+.*"
)
PER_SHARE = re.compile(r"\bper[ -](?:\w+ ){0,3}(?:share|unit|ads)\b|\beps\b|/ ?shares?\b|pershare", re.IGNORECASE)


class Units(NamedTuple):
    """A scale is a power of ten, and None where the text states none."""

    amounts: int | None = None
    shares: int | None = None
    currency: str | None = None


def is_units(text: str) -> bool:
    """As "(In millions, except per share data)" is."""
    return len(text) < 200 and not text[:1].isdigit() and _is_units(text.lower())


@lru_cache(maxsize=1 << 12)
def _is_units(text: str) -> bool:
    return bool((_STATED.search(text) or "audited" in text) and _ONLY_UNITS.fullmatch(text))


@lru_cache(maxsize=1 << 16)
def units_in(text: str) -> Units:
    text = text.lower()
    shares = _SHARES.search(text)
    scales = [
        (match.start(), 3 if match["prefix"] == "t" else scale_named(match[str(match.lastgroup)]))
        for match in _STATED.finditer(text)
        # A sentence may speak of "millions" without stating a unit.
        if len(text) < 100 or re.search(r"\bin (?:\W+|\w{3} )?$|\($", text[max(0, match.start() - 20) : match.start()])
    ]
    # "$ and shares in millions" gives both.
    own = [
        scale
        for at, scale in scales
        if not shares or at != shares.start("word") or re.search(r"and shares?", shares.string)
    ]
    amounts = own[0] if own else None
    counts = scale_named(shares["word"]) if shares else 0 if _EXCEPT_SHARES.search(text) else amounts
    return Units(amounts, counts, currency_in(text) if scales or len(text) < 100 else None)


def first_stated(*units: Units) -> Units:
    return Units(
        *(next((own for own in field if own is not None), None) for field in zip(*units, Units(), strict=True))
    )


def nearest_units(texts: Iterable[str]) -> Units:
    """A text that states the scale of amounts also has the say on shares."""
    found = [units_in(text) for text in texts if text]
    return first_stated(*(units for units in found if units.amounts is not None), *found)


@lru_cache(maxsize=1 << 16)
def without_units(name: str) -> str:
    """Of a name such as "Revenue, $m"."""
    # As EDGAR's reports mark the units of a row or a column.
    name = _EDGAR_UNITS.sub("", name) if "$" in name or "|" in name or "shares" in name else name
    if not _STATED.search(name.lower()) and not CURRENCY.fullmatch(name.rpartition(" ")[2]):
        return name
    unit = (
        rf"(?:\bin )?(?:{CURRENCY.pattern} ?)?"
        rf"(?:\b{SCALE_WORD}s?|(?<![a-z])'?000s?|(?<![^\W\d]{{4}}){SCALE_SUFFIX})?(?: {CURRENCY.pattern})?"
    )
    stripped = re.sub(rf"(?:^|[ ,]+)(?:\([^()]*\)|{unit})$", "", name, flags=re.IGNORECASE)
    return "" if is_units(name) else stripped
