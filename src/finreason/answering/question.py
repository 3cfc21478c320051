"""Takes a question apart: what it asks, the definitions that it states, and what it says besides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from finreason.answering.glossary import Glossary
from finreason.answering.grammar import cue_in, has_operator, without_cues
from finreason.answering.wishes import Wishes, split_wishes
from finreason.answering.words import RATES, SCENARIOS, SOFT, Words, one_of, stemmed, tokens_of

_ASKS = one_of(r"""what|how|which|when|by (?:how|what)|(?:in|at) (?:which|what)|(?:tell|give|show|get) me|calculate
    |compute|work out|can you|could you|please|find|determine|establish|derive|identify|report|provide|state|express
    |give|take|divide|subtract|add|extract|pull|evaluate|measure|estimate""")
_WANTS = r"(?:(?:i|we)(?:'d| would)? )?(?:still |just |also |now |really )?(?:needs?|wants?|like to know|wonder)\b"
# Who asks, and why. Nothing in it bears on the answer.
_ROLE = one_of(r"""assum\w+ (?:that )?you|you are|you're|act(?:ing)? as|imagine|put yourself|suppose you
    |to (?:judge|gauge|assess|see|test)|pretend
    |.*\b(?:perspective|standpoint|role|shoes|point of view) of
    |as (?:if|an? (?:\w+ ){0,3}(?:analyst|investor|banker))""")
_NARRATES = one_of(r"""i|we|my|our|this is for|for (?:an?|our|my|this)|quick|one more|sanity|as part of
    |to (?:build|fill|finish|update|check)""")
_INSTRUCTS = r"(?:(?:please|just|only|but|and|both|all|primarily|strictly|when) )*" + one_of(
    r"""assum\w+|us(?:e|ing)|answer\w*|round\w*|bas(?:e|ed|ing)|keep|approach|address|respond|present|convert|rely\w*
    |according|consider\w*|taking into|in agreement|look\w*|going (?:by|back)|working from|following|refer\w*|draw\w*
    |by (?:drawing|using|relying)|ignor\w+|with reference|leaving out|counting|showing|with no
    |with a (?:negative|minus)|not the|no \w+
    |(?:give|giving|state|stating|express|report|show|provide) (?:it|an? (?:response|solution)|your
    |the (?:answer|result|figure|rate)(?= ?$| ?[,.]| (?:to|in|as) ))|as (?:shown|reported|stated|per|the ¶)|per the
    |i\.e\.|that is|meaning|including its|in both cases|each at|calculate what was asked|\w+ \(?or extract|the answer
    |(?:from|in|on|off|with) the(?: \w+){0,4} (?:¶|notes?|table|reconciliation|section|disclosures?)"""
)
_ASIDE = re.compile(
    rf"{_ROLE}|{_INSTRUCTS}(?!\w)|(?!{_WANTS}){_NARRATES}\b|we (?:need|want) to \w+ (?:an?|the) (?:\w+ )*metric"
)
_ARITHMETIC = r" (?:plus|minus|less|over|times|divided by|multiplied by|as a (?:percent\w*|share|%) of|[-+/*]) "
_BY_VERB = one_of("defines?|treats?|take|calculates?|computes?|work out|measures?|estimate|count")
_PARTICIPLE = one_of("defined|calculated|computed|measured|taken|derived|worked out|given")
# Each gives a name and its formula.
_DEFINITIONS = [
    re.compile(pattern)
    for pattern in (
        rf"(.*?),? (?:which|that) (?:i|we) {_BY_VERB} (?:as|by) (.+)",
        rf"([^(]*?(?:\([^()]*\)[^(]*?)*),? (?:which |that )?(?:is |are |being |should be )?{_PARTICIPLE} (?:\w+ )?"
        r"(?:as|by):? (.+)",
        rf"(?:please |so |(?:.* )?(?:i|we|they|team|let's|you) )?{_BY_VERB} (.+?) (?:as|by|to be) "
        r"(?!an? (?:%|\w+) of)(.+)",
        r"(.+), as (?!an? )(.+)",
        r"let (.+?) (?:be|equal) (.+)",
        r"([^=(]+?(?:\([^()]*\))?),? ?(?:=|\bequals\b|\bmeans\b|\bmeaning\b|\bi mean\b|\bi\.e\.,?) ?(.+)",
        rf"(?!{_ASKS}\b)([^?]{{1,70}}?) (?:is|are|being|should be|as) (?:just |simply )?(?!an? \S+ of)"
        rf"([^?]*{_ARITHMETIC}[^?]*)",
    )
]
_SENTENCE_END = re.compile(
    r"(?<!\b[a-z]\.[a-z])(?<!\b(?:vs|co|no|op|ex))(?<!\b(?:inc|adj|avg|est|exp|rev|ltd))"
    r"(?<!\b(?:corp|incl|excl))[.!](?= |$)|(?<=\?)|;"
)
_STARTS_A_DEFINITION = (
    rf"(?!\w+ed as|which )(?:[\w&-]+ ){{1,5}}(?:is|are|as|means|being|equals|=) (?!an? \S+ of)[^,]*"
    rf"(?:{_ARITHMETIC}|mean of)"
)
_BREAK = re.compile(
    one_of(rf"""(?:[,:]| -| \u2014)(?: and)?(?: then)? (?!(?:divide (?:by|that|it)|subtract|add back)\b)(?={_ASKS}\b)
    | and (?:then )?(?=tell|report|give|provide|compute|calculate)|(?:[,:]|\b(?:and|but|so)) (?={_WANTS})
    |, (?:and |so |where |with )?(?=(?:define|treat) |{_STARTS_A_DEFINITION})|, with (?=(?:\w+ ){{1,4}}defined as)""")
)
_TRAILER = re.compile(
    one_of(rf"""(?:,| -| \u2014| and) (?={_INSTRUCTS}(?!\w))| (?=(?:using|based on|according to|assuming|going by)\b)
    | (?=as (?:shown|reported|stated|the ¶))|(?<!return) (?=(?:on|with|from) (?:the )?(?:average|closing|ending|‡) \w)
    |,? (?=(?:taking|showing|treating|counting|to get) )
    |, (?=(?:with|where|including|excluding the current|which excludes|and we|and i) )""")
)
_BRACKETS = re.compile(r"\(([^()]*(?:\([^()]*\)[^()]*)*)\)")
_OPENS_AN_OPERAND = re.compile(r"(?:^|[-+*/(]|\b(?:by|minus|plus|less|times|over|is|was|of|calculate|compute)) ?$")
_INTRODUCES = re.compile(r"^(?:us(?:e|ing)|taking|treating|as|i\.e\.,?|that is,?|meaning|with|by|=|\w+ed as):? ")
_DAYS = re.compile(r"(?:,? (?:and|with|on) )?(?:an? )?36[05][ -]days?(?: year| basis| convention)?")
_IDLE = re.compile(r"\bin cash\b(?! (?:flow|tax|div|int|and))|, net\b(?=[,?]|$)|\bin turn\b|\bequally weighted\b")
# "... and give the average of the three ratios."
_RESULTS = RATES | stemmed("resulting weighted")
_PARTS_OF_A_REPORT = stemmed("note table section information data details statement report results management")


class Definition(NamedTuple):
    name: str
    formula: str
    is_inline: bool = False  # `name` is all that stands before it, and its last word is the one defined


@dataclass
class Question:
    wishes: Wishes
    ask: str = ""
    last_step: str = ""  # a clause that combines the results of `ask` for several periods
    definitions: list[Definition] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)


def question_of(text: str, glossary: Glossary, names: Words, company: Words) -> Question:
    """`text` is in lower case, with its periods replaced. `names` are the words that it had in capitals."""
    wishes, text = split_wishes(text)
    question = Question(wishes, asides=_DAYS.findall(text))
    text = " ".join(_IDLE.sub(" ", _DAYS.sub(" ", text)).split())
    clauses = [
        own for sentence in _SENTENCE_END.split(text) for own in _clauses(sentence, question) if own.strip(" ?,")
    ]
    defined = [definition.name for definition in question.definitions]
    # A question may spell out what a growth rate is.
    question.definitions = [own for own in question.definitions if not _restates_a_cue(own, glossary)]

    def rank(clause: str) -> float:
        wording, asks = glossary.wording(clause), re.search(rf"\?|^{_ASKS}\b|^{_WANTS}", clause)
        has_subject = bool(wording.required or wording.concept) or (bool(defined) and "§" in clause)
        merits = 3 * has_subject + 2 * bool(asks) + ("§" in clause) + bool(wording.concept)
        is_defined = clause in defined and (2 if asks or "§" in clause else -1.5)
        return merits - 6 * bool(_ASIDE.match(clause)) + is_defined

    steps = [clause for clause in clauses[1:] if text.count("§") > 1 and _is_last_step(clause, glossary, company)]
    question.last_step = steps[0] if steps else ""
    question.ask = max((clause for clause in clauses if clause not in steps), key=rank, default="")
    for at, own in enumerate(question.definitions):
        # "It" and "the ratio" are what is asked.
        if own.name == question.ask or not glossary.wording(own.name).required - RATES:
            question.definitions[at] = Definition(question.ask, own.formula, is_inline=True)
    for aside in (own for own in clauses if own not in (question.ask, *steps, *defined) and not re.match(_ROLE, own)):
        if _is_formula(formula := _INTRODUCES.sub("", aside), glossary) and not defined:
            question.definitions.append(Definition(question.ask, formula, is_inline=True))
        else:
            question.asides.append(aside)
    # A segment or a scenario in an aside still has to be matched.
    kept = (
        token for aside in question.asides if not re.match("not|ignor|leav|no ", aside) for token in tokens_of(aside)
    )
    limits = [token for token in kept if glossary.wording(token).required & (names | SCENARIOS)]
    question.ask = " ".join([question.ask.replace("¶", " ").strip(" ?,"), *limits])
    return question


def capitalised(question: str, glossary: Glossary) -> Words:
    """The names within its sentences, unless it has capitals throughout."""
    if 2 * len(re.findall(r"\b[A-Z][a-z]|\b[A-Z]{3,}\b", question)) > len(question.split()) + 2:
        return frozenset()
    runs = re.findall(
        r"(?<=[a-zA-Z,&] )(?:[A-Z][a-z]+(?: [A-Z][a-z]+)*|[A-Z]{2,}\b)|^[A-Z][a-z]+(?= & [A-Z])", question
    )
    named = ((own.rest | own.optional) - own.spellings[0] for own in map(glossary.wording, runs))
    return frozenset().union(*named) - _PARTS_OF_A_REPORT


def _clauses(sentence: str, question: Question) -> Iterator[str]:
    """Adds the definitions that it states to the question."""
    *leading, last = _BREAK.split(
        re.sub(r"^[ ,]*(?:and |so |hi, |hey, )?(?=\w+ .*(?: means | is ))|^[ ,]+", "", sentence)
    )
    carried = ""
    for clause, following in zip(leading, [*leading[1:], last], strict=False):
        defines = _definition(clause) or _definition(following)
        stands_alone = defines or _ASIDE.match(clause) or re.match(rf"{_ASKS}\b", clause) or "¶" in clause
        if stands_alone or has_operator(clause) or (cue_in(last) and clause.count("§") > 1 and "compar" in clause):
            yield from _parts(carried + clause, question)
            carried = ""
        else:
            # "For the cloud segment, what was ..."
            carried += f"{clause}, "
    yield from _parts(carried + last, question)


def _definition(clause: str) -> tuple[str, str] | None:
    matches = (match for pattern in _DEFINITIONS if (match := pattern.fullmatch(clause)))
    return next(
        ((match[1], match[2]) for match in matches if has_operator(match[2]) or re.search(r"\bmean of", match[2])), None
    )


def _parts(clause: str, question: Question) -> Iterator[str]:
    """A clause's main part, then what it adds."""
    if stated := _definition(clause):
        name, formula = (
            re.sub(r"^(?:for (?:this|our) \w+,?|here,?|where|with) ", "", stated[0].strip()),
            stated[1].strip(" ?"),
        )
        formula, *trailers = _TRAILER.split(_BRACKETS.sub(lambda own: " " if _is_remark(own[1]) else own[0], formula))
        question.definitions.append(Definition(name, formula))
        yield from (name, *trailers)
        return
    asides = []
    for match in list(_BRACKETS.finditer(clause)):
        before, inner = clause.partition(match[0])[0], _INTRODUCES.sub("", match[1])
        if _OPENS_AN_OPERAND.search(before):
            continue
        if (
            has_operator(inner)
            and not re.match("ignor|not ", inner)
            and not question.last_step
            and re.search("[a-z]{3}.* [a-z]{3}.* [a-z]{3}|[-+/*]", inner)
        ):
            question.definitions.append(Definition(before, inner, is_inline=True))
        elif _ASIDE.match(match[1]) or has_operator(inner):
            asides.append(match[1])
        elif not (has_operator(before) and re.search("ebit|ratio|margin|fcf", inner)):
            continue
        clause = clause.replace(match[0], " ")
    head, colon, formula = clause.partition(": ")
    if colon and has_operator(formula) and not _ASIDE.match(head):
        question.definitions.append(Definition(head, formula.strip(" ?"), is_inline=True))
        clause = head
    first, *trailers = [clause] if _ASIDE.match(clause) else _TRAILER.split(clause)
    yield first + "?" * (bool(trailers) and clause.endswith("?"))
    yield from (*asides, *(trailer.strip(" ?") for trailer in trailers))


def _is_remark(text: str) -> bool:
    """Of what stands in brackets within a formula."""
    return not has_operator(text) and bool(_ASIDE.match(text) or re.search(r"\b(?:excluding|before|gross,)", text))


def _is_formula(text: str, glossary: Glossary) -> bool:
    first, *others = re.split(_ARITHMETIC, text)
    return bool(others and glossary.wording(first).concept and glossary.wording(others[-1]).concept)


def _restates_a_cue(definition: Definition, glossary: Glossary) -> bool:
    return (
        bool(cue_in(definition.name)) and not glossary.wording(definition.formula).concept and "/" in definition.formula
    )


def _is_last_step(clause: str, glossary: Glossary, company: Words) -> bool:
    rest = glossary.wording(without_cues(clause), company).required - _RESULTS - SOFT
    return bool(cue_in(clause) and re.match(rf" ?{_ASKS}\b", clause)) and not rest and not _ASIDE.match(clause)
