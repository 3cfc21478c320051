"""Names as sets of stems, and the words that ask, qualify or mean nothing."""

import re
import threading
from collections.abc import Iterable

import Stemmer

type Words = frozenset[str]

# Abbreviations such as R&D and P/E stay whole.
_TOKEN = re.compile(r"(?<!\w)[a-z]{1,2}[&/][a-z](?![a-z])|\bu\.[sk]\b\.?|\d+(?:\.\d+)?[a-z]*|[^\W_]+|%")
_CAMEL_CASE = re.compile(r"(?<=[a-z][a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
_NO_WORD = re.compile(r"§\d+|['\u2019](?:s|m|re|ve|ll|d)\b|\bi\.e\.")
# The stemmer would take these for "adjusted", "received", "market", "capital" and so on.
_KEPT_APART = (
    "opening",
    "adjustment",
    "receivable",
    "marketing",
    "marketable",
    "international",
    "booking",
    "comparable",
)
_UNSTEMMED = {form: word for word in _KEPT_APART for form in (word, f"{word}s")}
_UNSTEMMED |= {f"capitali{end}": "capitalize" for end in ("ze", "zed", "se", "sed")}
_LOCAL = threading.local()


def stems_of(tokens: Iterable[str]) -> list[str]:
    # A stemmer is not safe to share between threads.
    if not hasattr(_LOCAL, "stemmer"):
        _LOCAL.stemmer = Stemmer.Stemmer("english")
    tokens = list(tokens)
    return [_UNSTEMMED.get(token, stem) for token, stem in zip(tokens, _LOCAL.stemmer.stemWords(tokens), strict=True)]


def tokens_of(text: str) -> list[str]:
    text = re.sub(r"\b([a-z]) & (?=[a-z]\b)", r"\1&", _NO_WORD.sub(" ", _CAMEL_CASE.sub(" ", text).lower()))
    return ["percent" if token == "%" else token.rstrip(".") for token in _TOKEN.findall(text)]


def stemmed(text: str) -> Words:
    return frozenset(stems_of(text.split()))


def one_of(alternatives: str) -> str:
    """A pattern's alternatives, written over several lines that each start with a bar."""
    return f"(?:{re.sub(r'\s*\n\s*', '', alternatives)})"


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Neither a question nor a name means anything else without these.
FILLER = _listed(
    """a an the of and or for in on at by to from with as into its it their our his her s is are was were be been being
    total totals subtotal consolidated company companies group overall worldwide amount amounts figure figures actual
    actuals reported gaap ifrs year years period periods fiscal ended ending inc corp corporation co ltd plc llc
    incorporated provided used generated activities during less add unaudited usd dollar dollars item items line lines
    date that this these those which historical assuming"""
)
# As idle as the words below beside a flow, but beside a balance they ask for its movement.
EVENTS = _listed(
    "sell sold spend spent spending pay paid receive received collect collected returned burn burned declare declared"
)
# A question may hold these without naming anything. Where a name holds them too, they count for it.
_ASKING = EVENTS | _listed(
    """what whats how much many when where who why did do does done has have had having will would can could should
    shall may might i me my we you your they them he she there here please thanks thank just only also too so then now
    but if no yes ok okay quick quickly question answer out according per via about around roughly approximately
    approximate exactly exact precisely actually really still ever alone itself own firm entity big large size sized
    level number numbers money sum terms basis all whole entire full any some both each over under up down across
    within through throughout between among against after off than back again same such one ones two three four five
    six ten annual annually yearly quarterly time times point moment day currently latest recent recently most last
    respective respectively versus vs comparison relative outstanding metric financial result results aggregate
    headline side front regarding positive negative sign simple simply unadjusted plain raw unrounded file filing
    document sheet table note section data information details row column customers customer due far fast well hand
    management board instead thing value values multiple kind sort bit together altogether officially formally
    ultimately finally eventually typically either whether while since though although because away ahead above below
    near toward towards onto upon inside behind ago already yet even quite very rather pretty maybe perhaps right fine
    precise specific specifically particular standalone single pure audited face caption entry component portion piece
    part tally reading globally companywide wide worth left like idea sense curious sure hey hi hello got gotten
    getting count bill calculation separately individually interval span window fall falls booked book books accounted
    account present presented attributed included trade traded flowed noted return earn earned closing outlay outlays
    equally arithmetic manage managed inputs added employer statutory pence cents
    expected assumed assigned valuing earlier later consume consumed implied"""
)
# In any form. None says that something happened to a balance, as "impaired" or "repaid" would.
_VERBS = stemmed(
    """tell give gave given show shown find found get look know need want see saw seen let calculate compute work
    determine derive extract pull provide identify check confirm express report state disclose list record recognize
    recognise post log print carry hold held sit sat stand stood come came go goes gone went put bring brought take
    took taken make made generate produce deliver achieve incur contribute represent throw threw rack run ran finish
    close end land reach hit amounted totaled totalled equal use based compare tie lock remain owe relate associate
    consider observe locate belong classify classed categorize contain consist comprise constitute indicate reflect
    appear register clock quote cite mention say said help ask wonder verify fetch grab retrieve read remind recall
    figure assess evaluate measure quantify summarize stay keep kept leave display publish announce enter arrive apply
    treat describe explain label call name turn wind wound stem originate arise arose pertain correspond devote
    dedicate plough plow pour sink sank exist possess maintain boast notch pocket rake experience suffer lay laid shell
    fork dole establish obtain convert respond imply start"""
)
# These look like such a verb, and name something.
_NOUNS = _listed(
    """holdings land states recording records employees measurement contributions locations generation treatment
    publishing maintenance derivative derivatives computing classes class"""
)
# Either side may lack these, at a small cost.
SOFT = stemmed("net cost gross segment business division region category balance end value restated reclassified")
# Alone, these name a line item. With other words they name none in particular.
GENERIC = stemmed("cost income tax cash administrative acquisitions dividends repurchases employees")
# A name that has one of these is another thing than a question without it asks for.
MARKED = stemmed(
    """other deferred accumulated non not per change growth increase decrease percent margin ratio rate adjusted budget
    estimate forma before excluding discontinued beginning average current noncurrent noncontrolling proceeds payable
    receivable accrued prepaid restricted unrealized impairment amortization intersegment variance prior tax
    nonoperating eliminations future effect impact allowance turnover yield constant organic previously comprehensive
    comparable"""
)
# These mark numbers as something else than what happened.
SCENARIOS = stemmed("budget estimate forma")
(ESTIMATE,) = stemmed("estimate")
# A reconciliation's title has this word, and does not make each of its rows an adjusted one.
(ADJUSTED,) = stemmed("adjusted")
SHARE = one_of("percent(?:age)?|portion|proportion|fraction")
RATES = stemmed("rate percent margin growth yield return ratio")
_OPPOSITES = [stemmed(pair) for pair in ("gross net", "payment received", "payment incurred", "written earned")]
# After these, "a" is a name.
LETTERED = _listed("class series loan tranche segment product company plan fund division region store project customer")
HOW_MANY = re.compile(r"\bhow many\b(?! (?:days|times|dollars))")


def are_opposed(asked: Words, name: Words) -> bool:
    """As "gross" and "net" are."""
    return any(len(pair & asked) == 1 and pair & name == pair - asked for pair in _OPPOSITES)


def only_asks(token: str, stem: str) -> bool:
    return token in _ASKING or (stem in _VERBS and token not in _NOUNS)
