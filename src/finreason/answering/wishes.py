"""How a question wants its answer, and which statements it says to look in."""

import re
from typing import NamedTuple

from finreason.answering.words import one_of
from finreason.documents.amounts import CURRENCY, SCALE_SUFFIX, SCALE_WORD, currency_in, scale_named
from finreason.documents.statements import Statement

_MONEY = rf"(?:(?:u\.?s\.? )?(?:dollars?|euros?|pounds|yen|rupees)|{CURRENCY.pattern})"
_SCALE = re.compile(
    rf"(?:\b(?:in|as|into|to|how many) (?:units of )?|\()(?P<money>{_MONEY} ?)?"
    rf"(?P<word>{SCALE_WORD}s?|(?(money){SCALE_SUFFIX}|(?:bn|mm|mn)))\b(?: (?:of )?{_MONEY})?(?:(?<=\(\w)\))?"
    rf"|(?<!\w){_MONEY} ?(?P<short>{SCALE_WORD}s?|bn|mm|mn|m|b|k)\b"
)
_WHOLE_UNITS = re.compile(rf"\bin (?:whole|actual|full|plain|raw|exact|single) (?:{_MONEY}|units)")
_IN_MONEY = re.compile(
    rf"\bin (?:total )?{_MONEY}(?: terms)?(?![\w$])(?! per)|\b(?:dollar|absolute)"
    r"(?= (?:change|amount|[id]\w+se|growth|diff))"
)
_IN_PERCENT = re.compile(
    one_of(r"""\bin (?:units of )?(?:percent(?:s|age)?(?: terms| points?)?|%)
    |\bas an? (?:percent(?:age)?|%|decimal|fraction|ratio|multiple)(?! to\b)|\(%\)|\bpercent(?:age)?-wise""")
    + r"(?!\w)(?! (?:of|change)\b)"
)
_BASIS_POINTS = re.compile(r"\b(?:in |how many )?(?:basis points|bps)\b")
_IN_CENTS = re.compile(r"\b(?:in|how many) (?:cents|pence)\b")
_POINTS = re.compile(r"\bhow many (?:percentage )?points\b")
_WITHOUT_SIGN = re.compile(r"\bas an? (?:positive|absolute)(?: \w+)?|\bin absolute (?:terms|value)|\bignoring the sign")
_ROUNDING = re.compile(
    r"(?:\b(?:and )?round(?:ed|ing)?\b(?: \w+){0,3} )?(?:\b(?:to|with) )?"
    r"(?:the nearest \w+(?: \w+)?|\b\w+ (?:decimals?(?: places?| points?)?|significant \w+|d\.?p)\b)"
)
_STATEMENTS: dict[Statement, str] = {
    "income": one_of(r"""statements? of (?:income|operations|earnings|profit or loss)
        |(?:income|earnings|operating) statements?|p&l(?: statement)?|profit and loss(?: statement| account)?"""),
    "balance": r"balance sheets?|statements? of financial (?:position|condition)",
    "cash flow": r"cash ?flows? statements?|statements? of cash ?flows?",
}
_PLACE = re.compile(
    rf"(?:(?:condensed|consolidated|annual) )*(?:{'|'.join(_STATEMENTS.values())})|"
    + one_of(r"""\bmd&a\b|\b(?:form )?(?:10-?[kq]|20-f)\b|\b(?:annual|quarterly) report\b|\bnote \d+|\bxbrl\b
    |\bselected (?:financial )?data\b|\bon the books\b|\b(?:financial|primary) statements\b""")
)


class Wishes(NamedTuple):
    scale: int | None = None
    currency: str | None = None
    is_amount: bool = False  # and no percentage
    is_percent: bool = False
    is_basis_points: bool = False
    is_unsigned: bool = False
    is_cents: bool = False
    statements: frozenset[Statement] = frozenset()


def split_wishes(text: str) -> tuple[Wishes, str]:
    """And the text without them, with `¶` for each part of the report that it names. Rounding is left to the reader."""
    scaled = _SCALE.search(text)
    money = scaled or _WHOLE_UNITS.search(text) or _IN_MONEY.search(text)
    scale = scale_named(scaled["word"] or scaled["short"]) if scaled else 0 if _WHOLE_UNITS.search(text) else None
    forms = (_IN_PERCENT, _BASIS_POINTS, _WITHOUT_SIGN, _IN_CENTS)
    is_percent, is_basis_points, is_unsigned, is_cents = (bool(form.search(text)) for form in forms)
    statements = frozenset(kind for kind, names in _STATEMENTS.items() if re.search(names, text))
    currency = currency_in(money[0]) if money else None
    wishes = Wishes(scale, currency, bool(money), is_percent, is_basis_points, is_unsigned, is_cents, statements)
    for pattern in (_SCALE, _WHOLE_UNITS, _IN_MONEY, *forms, _POINTS, _ROUNDING):
        text = pattern.sub(
            lambda own: " how much " if own[0].startswith("how") else " (" * (own[0][0] == "(") + " ", text
        )
    return wishes, " ".join(re.sub(r"\((?:\s|,|and)*\)", " ", _PLACE.sub("¶", text)).split())
