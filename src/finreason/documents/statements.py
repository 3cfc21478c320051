"""The primary statements, by their titles."""

import re
from typing import Literal

Statement = Literal["income", "balance", "cash flow"]

# Without spaces, which a PDF may put inside a word.
_NAMES: dict[Statement, str] = {
    "income": r"statements?of(?:consolidated)?"
    r"(?:operations|income|earnings|loss|profit(?:orloss|andloss)|comprehensive(?:income|loss))"
    r"|(?:income|earnings|operations)statements?|profit(?:and|&)loss(?:account|statement)?|p&l",
    "balance": r"balancesheets?|statements?of(?:consolidated)?(?:financial(?:position|condition)|condition)",
    "cash flow": r"statements?of(?:consolidated)?cashflows?|cashflows?statements?",
}
_KINDS = r"(?:condensed|consolidated|combined|unaudited|interim|group|annual|quarterly)"
_TITLES = {
    kind: re.compile(rf"(?:.{{0,60}}(?={_KINDS}))?{_KINDS}*(?:{name})(?P<rest>.*)") for kind, name in _NAMES.items()
}
_ONLY_PARTS = re.compile(
    r"data|informat|detail|parenthet|locat|classif|highlight|summar|select|impact|effect|line|proforma|^"
    r"(?:and(?!comp|other)|for(?!the)|as(?!of|at)|that|which|are|is|was|were|in|of|by)"
)
# As a sheet's name, or a heading within a table.
_SHORT: dict[Statement, str] = {
    "income": r"income|(?:pl|pnl|is)",
    "balance": r"balances?|bs",
    "cash flow": r"cashflows?|cf|.*(?:operating|investing|financing)activities|changesin.*"
    r"(?:assets|liabilities|workingcapital).*",
}
_PERIODS = r"annual|quarterly|yearly|monthly|ttm|ltm|data"


def titled_statement(line: str) -> Statement | None:
    if (
        len(line) > 200
        or line.endswith((".", ":"))
        or not re.search("state|sheet|loss|p&l", line.lower().replace(" ", ""))
    ):
        return None
    squeezed = re.sub(r"[^a-z&]", "", re.split(r"(?i)\(?\b(?:in|dollars|amounts)\b|\$", line)[0].lower())
    for kind, title in _TITLES.items():
        match = title.fullmatch(squeezed)
        if match and len(match["rest"]) < 60 and not _ONLY_PARTS.search(match["rest"]) and line[:1] == line[:1].upper():
            return None if re.search(r"\b(?:the|our|to|on)\b", re.split(r"(?i)stat|shee", line)[0]) else kind
    return None


def named_statement(name: str) -> Statement | None:
    """The one that a sheet or a part of a table is from."""
    squeezed = re.sub(_PERIODS, "", re.sub(r"[^a-z&]", "", name.lower()))
    return next(
        (kind for kind in _NAMES if re.fullmatch(rf"{_KINDS}*(?:{_NAMES[kind]}|{_SHORT[kind]})", squeezed)), None
    )
