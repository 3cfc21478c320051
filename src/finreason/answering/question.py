"""Takes a question apart: what it asks, the definitions that it states, and how it wants the answer."""

import re
from dataclasses import dataclass, field

from finreason.answering.expression import has_operator
from finreason.answering.glossary import Glossary
from finreason.answering.words import MARKED, Words, tokens_of
from finreason.documents.amounts import CURRENCY, SCALE_SUFFIX, SCALE_WORD, currency_in, scale_named
from finreason.documents.statements import Statement

_MONEY = rf"(?:(?:u\.?s\.? )?(?:dollars?|euros?|pounds|yen|rupees)|{CURRENCY.pattern})"
_SCALE = re.compile(
    rf"(?:\b(?:in|as|into|to|how many) (?:units of )?|\()(?P<money>{_MONEY} ?)?(?P<word>{SCALE_WORD}s?|(?(money){SCALE_SUFFIX}|(?:bn|mm|mn)))\b"
    rf"(?: (?:of )?(?P<after>{_MONEY}))?\)?|(?<!\w)(?P<bare>{_MONEY}) ?(?P<short>{SCALE_WORD}s?|bn|mm|mn|m|b|k)\b"
)
_WHOLE_UNITS = re.compile(rf"\bin (?:whole|actual|full|plain|raw|exact|single) (?:{_MONEY}|units)")
_IN_MONEY = re.compile(rf"\bin (?P<money>{_MONEY})(?: terms)?(?![\w$])(?! per)|\b(?:dollar|absolute)(?= (?:change|amount|increase|decrease|growth|diff))")
_IN_PERCENT = re.compile(
    r"\b(?:in (?:units of )?(?:percent(?:s|age)?(?: terms| points?)?|%)|as an? (?:percent(?:age)?|%|decimal|fraction|ratio|multiple)(?! (?:of|to)\b))(?!\w)(?! (?:of|change)\b)|\(%\)"
)
_BASIS_POINTS = re.compile(r"\b(?:in |how many )?(?:basis points|bps)\b")
_ROUNDING = re.compile(
    r"(?:\b(?:and )?round(?:ed|ing)?\b(?: \w+){0,3} )?(?:\b(?:to|with) )?(?:the nearest \w+(?: \w+)?|\b\w+ (?:decimals?(?: places?| points?)?|significant \w+|d\.?p)\b)"
)
_STATEMENTS: dict[Statement, str] = {
    "income": r"statements? of (?:income|operations|earnings|profit or loss)|(?:income|earnings|operating) statements?|p&l(?: statement)?|profit and loss(?: statement| account)?",
    "balance": r"balance sheets?|statements? of financial (?:position|condition)",
    "cash flow": r"cash ?flows? statements?|statements? of cash ?flows?",
}
_PLACE = re.compile(r"\bmd&a\b|\b(?:form )?(?:10-?[kq]|20-f)\b|\b(?:annual|quarterly) report\b|\bnote \d+|\bselected (?:financial )?data\b|\bxbrl\b|\bon the books\b|\bfinancial statements\b")
_SENTENCE_END = re.compile(r"(?<!\b[a-z]\.[a-z])(?<!\bvs)(?<!\binc)(?<!\bco)(?<!\bcorp)(?<!\bincl)(?<!\bexcl)(?<!\bno)[.!](?= |$)|(?<=\?)|;")
_ASKS = r"(?:what|how|which|by (?:how|what)|in (?:which|what)|tell me|give me|calculate|compute|work out|can you|could you|please)\b"
_INSTRUCTS = (
    r"(?:(?:please|just|only|but|and|both|all|primarily|strictly) )*(?:assum\w+|us(?:e|ing)|answer\w*|round\w*|bas(?:e|ed|ing) (?:on|your|it)|giv(?:e|ing) (?:it|a |the (?:answer|result)|your)|keep|approach"
    r"|address|stat(?:e|ing) (?:it|the|your)|rely\w*|according|consider\w*|taking into|in agreement|look\w*|going (?:by|back)|refer\w*|draw\w*|by (?:drawing|using|relying)|ignor\w+|count(?:ing)? "
    r"|as (?:shown|reported|stated|per|if|an? \w+ analyst|the ¶)|per the|you are|you're|act as|imagine|we need|i'm|i am|with a (?:negative|minus)|express it|report it|show it|not the|no need|i\.e\.|that is|meaning"
    r"|(?:from|in|on|off) the(?: \w+){0,3} (?:¶|notes?|table|reconciliation|section|disclosures?)|calculate \(or|calculate what was asked|including its)"
)
_WANTS = r"(?:(?:i|we)(?:'d| would)? )?(?:still |just |also |now |really )?(?:needs?|wants?|(?:would )?like to know|wonder)\b"
_LEAD_IN = re.compile(rf"(?:[,:]|\band(?= tell)| -| \u2014) (?=(?:please )?{_ASKS})|(?:[,:]|\b(?:and|but|so)) (?={_WANTS})|(?<=[a-z0-9]), (?=[^,]* (?:is|are|as) .*(?:plus|minus|less|divided))")
# What the asker is doing, and why.
_NARRATES = r"(?:(?:so|ok|okay|hi|hey),? )?(?:i|we|i'm|we're|i've|we've|my|our|this is for|for (?:a|an|our|my)|quick|one more|sanity|as part of|to (?:build|fill|finish|update|check))\b"
_TRAILER = re.compile(rf"(?:,| -| \u2014| and) (?={_INSTRUCTS})| (?=(?:using|based on|according to|assuming|going by|as (?:shown|reported|stated|the ¶))\b)| (?=(?:on|with) (?:the )?(?:average|closing|ending|‡) \w)|,? (?=(?:taking|showing|treating|counting) )|, (?=(?:with|where) )")
_DAYS = r"(?:,? (?:and|with|on) )?(?:an? )?36[05][ -]days?(?: year| basis| convention)?"
_BY_ASIDE = re.compile(r"^(?:.*?\b(?:and|then) )?(?:us(?:e|ing)|taking|treating|as|i\.e\.,?|that is,?|meaning|with|by)\b")
_DEFINED = re.compile(
    r"^(?:please |(?:.* )?(?:i|we|they|team|let's|you) )?(?:defines?|treats?|take|calculates?|computes?|work out|measures?|estimate|count) (?P<name>.+?) (?:as|by) (?!an? (?:percent|%|share|prop|frac|ratio|mult))(?P<formula>.+)"
    r"|^(?:where |if |here,? |note that )?(?P<subject>.*?),? (?:which |that )?(?:is |are |being |should be )?(?:defined|calculated|computed|measured|taken|derived|worked out|given) (?:here |simply )?(?:as|by):? (?P<stated>.+)"
    r"|^(?:where |if |with |by )?(?P<left>[^=]+?),? ?(?:=|\bequals\b|\bmeans\b|\bi mean\b|\bi\.e\.,?(?=.*(?: (?:plus|minus|less|over|divided|[-+/*]) )))(?P<right>.+)"
    rf"|^(?!{_ASKS})(?:where |if |with )?(?P<term>[^,?]{{1,50}}?) (?:is|are|being) (?:just |simply )?(?P<sum>[^?]* (?:plus|minus|less|over|divided by|[-+/*]) [^?]*)$"
)


@dataclass
class Question:
    ask: str = ""
    definitions: list[tuple[str, str]] = field(default_factory=list)  # each of a name, and its formula
    asides: list[str] = field(default_factory=list)
    named_aside: str = ""  # what an aside names that the answer must still match
    statements: frozenset[Statement] = frozenset()
    scale: int | None = None
    currency: str | None = None
    wants_amount: bool = False
    wants_percent: bool = False
    wants_basis_points: bool = False


def question_of(text: str, glossary: Glossary, names: Words) -> Question:
    """`text` is in lower case, with its periods replaced. `names` are the words that it had in capitals."""
    question = Question()
    text = _without_wishes(text, question)
    question.asides += re.findall(_DAYS, text)
    text = re.sub(r"\bin cash\b(?! (?:flow|tax|div|int|and))|, net\b(?=[,?]|$)", " ", re.sub(_DAYS, " ", text))
    clauses = [clause for sentence in _SENTENCE_END.split(text) for clause in _clauses(sentence.strip(" ,"), question) if clause.strip(" ?,")]
    stated = [name for name, _ in question.definitions]

    def rank(clause: str) -> float:
        wording = glossary.wording(clause)
        asks = bool(re.search(rf"\?|^{_ASKS}|^{_WANTS}", clause))
        return 3 * bool(wording.required or wording.concept) + 2 * asks + ("§" in clause) + bool(wording.concept) - 6 * bool(re.match(_INSTRUCTS, clause) or (re.match(_NARRATES, clause) and not re.match(_WANTS, clause))) - 1.5 * (clause in stated)

    question.ask = max(clauses, key=rank, default="")
    for aside in (clause for clause in clauses if clause is not question.ask and clause not in stated):
        if has_operator(formula := _BY_ASIDE.sub("", aside)) and _is_formula(formula, glossary):
            question.definitions.append((question.ask, formula))
        else:
            question.asides.append(aside)
    limits = MARKED & glossary.words("budget estimate adjusted forma") | names
    kept = (token for aside in question.asides if not re.match(r"not|ignor|.* analyst", aside) for token in tokens_of(aside))
    question.named_aside = " ".join(token for token in kept if glossary.words(token) & limits)
    question.ask = question.ask.replace("¶", " ").strip(" ?,")
    return question


def capitalised(question: str, glossary: Glossary) -> Words:
    """The names within its sentences, unless it has capitals throughout."""
    found = re.findall(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*|(?<=[a-z,] )[A-Z]{2,}\b", question)
    if 2 * len(re.findall(r"\b[A-Z]", question)) > len(question.split()):
        return frozenset()
    return frozenset().union(*(own.rest for own in map(glossary.wording, found)))


def _without_wishes(text: str, question: Question) -> str:
    """Units, rounding and the statements to look in. `¶` stands for a statement."""
    if match := _SCALE.search(text):
        question.scale, question.currency = scale_named(match["word"] or match["short"]), currency_in(match[0])
    elif match := _WHOLE_UNITS.search(text):
        question.scale, question.currency = 0, currency_in(match[0])
    elif match := _IN_MONEY.search(text):
        question.currency = currency_in(match["money"] or "")
    question.wants_amount = match is not None
    question.wants_percent, question.wants_basis_points = bool(_IN_PERCENT.search(text)), bool(_BASIS_POINTS.search(text))
    for pattern in (_SCALE, _WHOLE_UNITS, _IN_MONEY, _IN_PERCENT, _BASIS_POINTS, _ROUNDING):
        text = pattern.sub(lambda own: " how much " if own[0].startswith("how") else " ", text)
    question.statements = frozenset(kind for kind, names in _STATEMENTS.items() if re.search(names, text))
    text = re.sub(rf"(?:(?:condensed|consolidated|annual) )*(?:{'|'.join(_STATEMENTS.values())})", "¶", text)
    return " ".join(re.sub(r"\((?:\s|,|and)*\)", " ", _PLACE.sub("¶", text)).split())


def _clauses(sentence: str, question: Question) -> list[str]:
    """Adds the definitions that it states to the question."""
    *leading, main = _LEAD_IN.split(sentence)
    asides = [clause for clause in leading if re.match(f"{_INSTRUCTS}|{_NARRATES}", clause) or "¶" in clause]
    leading = [clause for clause in leading if clause not in asides]
    definitions = [clause for clause in leading if _DEFINED.match(clause)]
    asides += [own for clause in definitions for own in _clauses(clause, question)]
    main = ", ".join([*(clause for clause in leading if clause not in definitions), main])
    if (match := _DEFINED.match(main)) and not re.search(r"\([^)]*$", match["subject"] or match["left"] or ""):
        name, formula = (own for own in match.groups() if own is not None)
        if has_operator(formula) or match["name"] is None:
            formula, *trailers = _TRAILER.split(formula)
            formula = re.split(r", and (?:we|i) ", formula)[0]
            question.definitions.append((name, formula.strip(" ?")))
            return [*asides, name, *trailers]
    for match in list(re.finditer(r"\(([^()]*(?:\([^()]*\)[^()]*)*)\)", main)):
        before, inner = main[: main.find(match[0])], re.sub(r"^(?:(?:defined|calculated|computed|measured) as|i\.e\.,?|=):? ", "", match[1])
        # "(EBITDA)" may name the calculation before it.
        if has_operator(before) and len(inner.split()) < 3 and re.search(r"[a-z¶] $", before) and not re.search(r"\d|§|(?:by|minus|plus|less|times) $", inner + before[-7:]) and not has_operator(inner) and re.search("ebit|ratio|margin|fcf", inner):
            main = main.replace(match[0], " ")
            continue
        is_operand = not before.strip() or re.search(r"(?:[-+*/(]|\b(?:by|minus|plus|less|times|is|was|of|calculate|compute)) ?$", before)
        if not is_operand and has_operator(inner) and not re.match(r"ignor|not ", inner):
            question.definitions.append((before, inner))
            main = main.replace(match[0], " ")
        elif not is_operand and re.match(_INSTRUCTS, inner):
            asides.append(inner)
            main = main.replace(match[0], " ")
    head, colon, formula = main.partition(": ")
    if colon and has_operator(formula) and not re.match(_ASKS, formula) and not re.match(_INSTRUCTS, head):
        question.definitions.append((head, formula.strip(" ?")))
        main = head
    first, *trailers = [main] if re.match(_INSTRUCTS, main) else _TRAILER.split(main)
    rest = (own for trailer in trailers for own in (_clauses(trailer.strip(" ?"), question) if _DEFINED.match(trailer.strip(" ?")) else [trailer.strip(" ?")]))
    return [*asides, first + "?" * (bool(trailers) and main.endswith("?")), *rest]


def _is_formula(text: str, glossary: Glossary) -> bool:
    first, *_, last = re.split(r"[-+*/]|\b(?:over|divided by|minus|less|plus|times)\b|$", text, maxsplit=1)
    return bool(glossary.wording(first).concept and (glossary.wording(last).concept or re.search(r"\d", last)))
