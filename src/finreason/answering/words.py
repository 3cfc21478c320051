"""Names as sets of stems, and the words that ask, qualify or mean nothing."""

import re
import threading
from collections.abc import Iterable

import Stemmer

type Words = frozenset[str]

_TOKEN = re.compile(r"(?<!\w)[a-z]{1,2}[&/][a-z]\b|\bu\.[sk]\b\.?|\d+(?:\.\d+)?[a-z]*|[^\W_]+|%")
_CAMEL = re.compile(r"(?<=[a-z][a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})")
# The stemmer would take these for "adjusted", "received", "market" and "internal".
_UNSTEMMED = {
    form: word
    for word in ("adjustment", "receivable", "marketing", "marketable", "international", "booking")
    for form in (word, f"{word}s")
}
_LOCAL = threading.local()


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


def stems_of(tokens: Iterable[str]) -> list[str]:
    """A stemmer is not safe to share between threads."""
    if not hasattr(_LOCAL, "stemmer"):
        _LOCAL.stemmer = Stemmer.Stemmer("english")
    tokens = list(tokens)
    return [_UNSTEMMED.get(token, stem) for token, stem in zip(tokens, _LOCAL.stemmer.stemWords(tokens), strict=True)]


def tokens_of(text: str) -> list[str]:
    text = re.sub(r"§\d+|['\u2019](?:s|m|re|ve|ll|d)\b|\bi\.e\.", " ", _CAMEL.sub(" ", text).lower())
    return ["percent" if token == "%" else token.rstrip(".") for token in _TOKEN.findall(text)]


# Neither a question nor a name means anything else without these.
FILLER = _listed(
    """a an the of and or for in on at by to from with as into its it their our his her s is are was were be been being
    total totals subtotal consolidated company companies group overall worldwide amount amounts figure figures
    actual actuals reported gaap ifrs year years period periods fiscal ended ending inc corp corporation co ltd plc llc
    incorporated provided used generated activities during less add unaudited usd dollar dollars item items line date
    that this these those which"""
)
# A question may hold these without naming anything. Where a name holds them too, they count for it.
_PLAIN = """what whats how much many when where who why did do does done has have had having will would can could should shall may
    might i me my we you your they them he she there here please thanks thank just only also too so then now but if no yes ok
    okay quick quickly question answer out according per via about around roughly approximately approximate exactly exact
    precisely actually really still ever alone itself own firm entity enterprise big large size sized level number numbers
    money sum terms basis all whole entire full any some both each over under up down across within through throughout
    between among against after off than back again same such one ones two three four five six ten annual annually yearly
    quarterly time times point moment day currently latest recent recently most last respective respectively versus vs
    comparison relative outstanding metric financial result results aggregate headline side front regarding positive negative
    sign simple simply unadjusted plain raw unrounded file filing document sheet table note section data information
    details row column dollar customers customer due far fast well hand management board instead thing value values
    opening multiple kind sort bit together altogether officially formally ultimately finally eventually typically either
    whether while since though although because away ahead above below near toward towards onto upon inside behind
    ago already yet even quite very rather pretty maybe perhaps right fine good precise specific specifically particular
    standalone single pure statutory audited face item caption entry component portion piece part tally reading
    globally companywide wide worth left like idea sense curious sure hey hi hello had got gotten getting"""
# In any form. None says that something happened to a balance, as "impaired" or "repaid" would.
_VERBS = """tell give gave given show shown find found get look know need want see saw seen let calculate compute work
    determine derive extract pull provide identify check confirm express report state disclose list present record
    recognize recognise booked post log print carry hold held sit sat stand stood come came go goes gone went put bring
    brought take took taken make made generate produce deliver achieve incur contribute represent accounted attribute
    throw threw rack run ran finish close end land reach hit amounted totaled totalled equal use based compare tie lock
    remain owe employ relate associate manage consider observe locate belong classify categorize include contain consist
    comprise constitute indicate reflect appear register clock tally earn quote cite mention note say said help ask
    wonder verify fetch grab retrieve read remind recall figure assess evaluate measure quantify summarize supply share
    stay keep kept leave display publish announce enter arrive apply treat describe explain label call name turn trade
    end wind wound stem flow come derive originate arise arose pertain correspond allocate devote dedicate plough plow
    pour sink sank commit run exist possess maintain boast notch score pocket rake pull clear experience suffer see"""
# These are as idle beside a flow, but beside a balance they ask for its movement.
EVENTS = _listed("sell sold spend spent spending pay paid receive received collect collected return returned burn burned declare declared fall falls")
_ASKING = _listed(_PLAIN) | EVENTS
_ASKING_STEMS = frozenset(stems_of(_listed(_VERBS) - _listed("share flow trade booked accounted present note suppy attribute include")))
# These look like such a verb, and name something.
_NOUNS = _listed(
    """earnings bookings holdings closing land states state commitments commitment allocated supplies supply notes
    provision recording records product products production employee employees employer employment measurement
    contribution contributions registered manager compute posted locations location stock general generation
    treatment listed publishing scores experience maintenance clearing reporting locked derivative derivatives relative"""
) - _listed("state posted listed locked reporting relative compute")


def only_asks(token: str, stem: str) -> bool:
    return token in _ASKING or (stem in _ASKING_STEMS and token not in _NOUNS) or token in _EXACT_VERBS


_EXACT_VERBS = _listed("booked book books accounted account present presented attributed included trade traded flowed noted")
# Either side may lack these, at a small cost.
SOFT = frozenset(stems_of(_listed("net cost gross segment business division region category balance end value")))
# Alone, these name a line item. With other words they name none in particular.
GENERIC = frozenset(stems_of(_listed("cost income tax cash administrative acquisitions dividends repurchases")))
# A name that has one of these is another thing than a question without it asks for.
MARKED = frozenset(
    stems_of(
        _listed(
            """other deferred accumulated non per change growth increase decrease percent margin ratio rate adjusted budget
            estimate forma before excluding discontinued beginning average current noncurrent noncontrolling proceeds
            payable receivable accrued prepaid restricted unrealized impairment amortization intersegment variance prior
            tax nonoperating eliminations future effect impact allowance turnover yield constant organic previously
            not comprehensive"""
        )
    )
)
# These mark a whole table as something else than what happened.
SCENARIOS = frozenset(stems_of(_listed("budget estimate forma")))
