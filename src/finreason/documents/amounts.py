"""Numbers as people write them, their units, and which mark is the decimal one."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, NamedTuple

from finreason.documents.rows import Exact, Row, Unreadable

Mark = Literal["point", "comma"]

LONGEST_MARKED = 300
# One mark must be this many times as frequent as the other, for the other to pass as a slip.
CLEAR_MAJORITY = 3

# By power of ten.
SCALE_NAMES = {3: "thousands", 5: "lakhs", 6: "millions", 7: "crores", 9: "billions", 12: "trillions"}
SCALE_WORD = r"(?:thousand|lakh|million|crore|billion|trillion)"
SCALE_SUFFIX = r"(?:k|m[mn]?|mio|mln|bn?|bln|tn?)"

_RAISED = "\u00b2\u00b3\u00b9\u2070-\u207f\u1d43-\u1d5b\u1d9c"
_FOOTNOTE = re.compile(
    rf"(?<=\S) ?(?:[*\u2020\u2021\u00a7]+|[{_RAISED}]+|\[\^?\w{{1,2}}\]|\((?:\d\d?|[a-z])(?:, ?\w\w?)*\)),?$"
)
_CURRENCY = (
    r"(?:(?:us|[achnrs]|hk|nz)?\$|[\u20ac\u00a3\u00a5\u20b9\u20a9]|usd|eur|gbp|chf|jpy|cny|rmb|cad|aud|inr|sek|kr\.?)"
)
CURRENCY = re.compile(_CURRENCY, re.IGNORECASE)
_NAMED_CURRENCY = re.compile(
    rf"(?<![a-z])[mt]?({_CURRENCY}|dollar|euro|yen|sterling|(?<!per )pound(?=s\b)|rupee)(?:s|m|bn)?(?![a-z])|([$€£])"
)
# A sign alone may stand for any of these.
SHARED_SIGNS = {"$": ("USD", "AUD", "CAD", "HKD", "NZD"), "¥": ("JPY", "CNY")}
_CURRENCIES = {"us$": "USD", "a$": "AUD", "c$": "CAD", "hk$": "HKD", "nz$": "NZD", "dollar": "$"}
_CURRENCIES |= {"€": "EUR", "euro": "EUR", "£": "GBP", "sterling": "GBP", "pound": "GBP"}
_CURRENCIES |= {"rmb": "CNY", "yen": "JPY", "₹": "INR", "rupee": "INR"}
_DASH = "\u2212\u2010-\u2015-"
_NEGATIVE = f"(<\u25b3\u25b2{_DASH}"
_NOTHING = re.compile(rf"(?:{_CURRENCY} ?)?(?:[{_DASH}]{{1,3}}|nil) ?(?:%|{_CURRENCY})?", re.IGNORECASE)
# Most cells of a large file.
_PLAIN = re.compile(r"-?[1-9]\d{0,17}(\.(?:\d{0,1}|\d{3,17})[1-9])?")
_AMOUNT = re.compile(
    rf"(?P<before>(?:[+ {_NEGATIVE}]|{_CURRENCY}){{0,6}})"
    r"(?P<digits>\d[\d.,' \u2019]{0,30}?(?<!,)|[.,]\d{1,20})(?:e(?P<exponent>[+-]?\d\d?))?"
    rf"(?P<after>(?:[)>% x{_DASH}]|{_CURRENCY}){{0,6}})"
    rf"(?P<scale>{SCALE_SUFFIX}|{SCALE_WORD})?(?P<last>\)| ?{_CURRENCY})?",
    re.IGNORECASE,
)
_HUNDREDS = re.compile(r"\W*[1-9]\d\d\)?")
_SPELLING = r"(?:\d*|[1-9]\d{{0,2}}(?:(?:[{0}]\d\d)*[{0}' \u2019]\d{{3}})+)(?:[{1}]\d*)?"
_SPELLINGS: dict[Mark, re.Pattern[str]] = {
    "point": re.compile(_SPELLING.format(",", ".")),
    "comma": re.compile(_SPELLING.format(".", ",")),
}


class Amount(NamedTuple):
    """Its plain spelling under each decimal mark that allows it, with any percent sign."""

    point: str | None
    comma: str | None
    scale: int | None = None
    currency: str | None = None


def scale_named(word: str) -> int:
    word = word.lower()
    if word.startswith(("th", "k")) or "000" in word:
        return 3
    return {"l": 5, "m": 6, "c": 7, "b": 9, "t": 12}[word[0]]


def currency_in(text: str) -> str | None:
    if country := re.search(r"(?i)\b(canadian|australian|u\.?s\.?) dollar", text):
        return {"c": "CAD", "a": "AUD", "u": "USD"}[country[1][0].lower()]
    if not (match := _NAMED_CURRENCY.search(text.lower())):
        return None
    name = match[1] or match[2]
    return _CURRENCIES.get(name, name.upper())


def narrowed(currency: str | None, other: str | None) -> str | None:
    """The first, unless it is unknown or only a sign of the second."""
    return other if not currency or other in SHARED_SIGNS.get(currency, ()) else currency


def without_footnotes(cell: str) -> str:
    if cell[-1:].isascii() and cell[-1:].isalnum():
        return cell
    while (
        len(cell) < LONGEST_MARKED and (shorter := _FOOTNOTE.sub("", cell)) != cell and not CURRENCY.fullmatch(shorter)
    ):
        cell = shorter
    return cell


def read_amount(cell: str) -> Amount | None:
    """A dash is nothing, and so zero."""
    if isinstance(cell, Exact):
        return Amount(cell, cell)
    if plain := _PLAIN.fullmatch(cell):
        return Amount(cell, None if plain[1] else cell)
    if _NOTHING.fullmatch(cell):
        return Amount("0", "0")
    if not (match := _AMOUNT.fullmatch(cell)):
        return None
    signs = match["before"] + match["after"]
    # `<1%` is a bound, and `<350>` a negative.
    if ("<" in signs) != (">" in signs):
        return None
    sign = "-" if re.search(f"[{_NEGATIVE}]", signs) else ""
    readings: dict[Mark, str] = {}
    for mark, spelling in _SPELLINGS.items():
        if spelling.fullmatch(match["digits"]):
            whole, _, fraction = match["digits"].partition("." if mark == "point" else ",")
            digits = "".join(filter(str.isdigit, whole))
            number = Decimal(f"{sign}0{digits}.{fraction}0e{match['exponent'] or 0}")
            readings[mark] = f"{number.normalize() + 0:f}" + "%" * ("%" in signs)
    if not readings:
        return None
    scale = scale_named(match["scale"]) if match["scale"] else None
    currency = currency_in(f"{signs} {match['last'] or ''}") if signs or match["last"] else None
    return Amount(readings.get("point"), readings.get("comma"), scale, currency)


def is_amount(cell: str) -> bool:
    return read_amount(without_footnotes(cell)) is not None


def looks_numeric(cell: str) -> bool:
    """Also where it is no number, as in `1,23,4`."""
    if read_amount(cell):
        return True
    is_date = re.fullmatch(r"\d{1,4}\.\d\d?\.\d{1,4}|\d{4},? \d{4}|\d\d?,(?: \d{4})?", cell)
    return bool(re.fullmatch(r"[-($ ]*\d[\d.,' ]*[)%]*", cell) and not is_date)


def decimal_mark(rows: Iterable[Row], delimiter: str | None) -> Mark:
    """The one that the numbers themselves show. `1,234` and `1.234` show none, and then the file's kind must."""
    counts, shown, doubtful, suggested = Counter[Mark](), dict[Mark, str](), [], set[Mark]()
    for row in rows:
        for cell in row.cells:
            if ("." not in cell and "," not in cell) or not (amount := read_amount(cell)):
                continue
            if not (amount.point and amount.comma):
                mark: Mark = "point" if amount.point else "comma"
                counts[mark] += 1
                shown.setdefault(mark, f"{cell!r} ({row.where})")
            elif amount.point != amount.comma and (delimiter == ";" or ("." in cell and delimiter != ",")):
                # Beside 912, or after a dollar sign, `1,410` is no fraction.
                if re.search(r"[$\u00a3].*,", cell) or any(map(_HUNDREDS.fullmatch, row.cells[1:])):
                    suggested.add("point" if "," in cell else "comma")
                doubtful.append(f"{row.where}: {cell!r} could be {amount.point} or {amount.comma}")
        if counts.total() > 2000:
            break
    if len(shown) > 1 and max(counts.values()) < CLEAR_MAJORITY * min(counts.values()):
        raise Unreadable(f"{shown['point']} has a decimal point, but {shown['comma']} a decimal comma; use one of them")
    if doubtful and not shown:
        if len(suggested) == 1:
            return suggested.pop()
        raise Unreadable(f"{doubtful[0]}; give the decimal mark with --decimal point or --decimal comma")
    return max(counts, key=counts.__getitem__, default="point")


def with_decimal_points(sentence: str, mark: Mark) -> str:
    if mark == "comma":
        sentence = re.sub(r"(?<=\d)\.(?=\d{3}(?!\d))", "", sentence)
    # A comma before one or two digits is no thousands mark, under either convention.
    fraction = r"\d+" if mark == "comma" else r"\d\d?"
    sentence = re.sub(rf"(?<![\d,.])(\d+),({fraction})(?![\d]|,\d)", r"\1.\2", sentence)
    return re.sub("(?<=\\d)[\u00a0\u202f\u2009'](?=\\d{3}(?!\\d))", "", sentence)
