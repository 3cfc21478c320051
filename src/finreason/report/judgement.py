"""The one rule that turns effects into a verdict."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from finreason.report.effects import Effect

ALPHA = 0.05

Verdict = Literal["supported", "contradicted", "inconclusive"]


class Judgement(NamedTuple):
    effect: float
    ci_low: float
    ci_high: float
    p_value: float
    seeds: int
    verdict: Verdict


def judge_claim(effects: Sequence[Effect], threshold: float, *, above: bool, claims: int) -> Judgement:
    """The claim is that every effect is above `threshold`, or every one below it.

    It is supported if the interval lies wholly on that side, and contradicted if it lies wholly on the other.
    Intervals and p-values are Bonferroni's for `claims` claims. Of several effects the least favourable counts:
    all must hold, and any may fail, so that side is corrected for their number too.
    """
    if not above:
        mirrored = [effect._replace(value=-effect.value) for effect in effects]
        found = judge_claim(mirrored, -threshold, above=True, claims=claims)
        return found._replace(effect=-found.effect, ci_low=-found.ci_high, ci_high=-found.ci_low)
    alpha = ALPHA / claims
    low = min(effect.interval(alpha)[0] for effect in effects)
    high = min(effect.interval(alpha / len(effects))[1] for effect in effects)
    against = [len(effects) * effect.p_value(threshold) for effect in effects if effect.value <= threshold]
    p_value = min(against) if against else max(effect.p_value(threshold) for effect in effects)
    verdict: Verdict = "supported" if low > threshold else "contradicted" if high < threshold else "inconclusive"
    value, seeds = min(effect.value for effect in effects), min(effect.seeds for effect in effects)
    return Judgement(value, low, high, min(1, claims * p_value), seeds, verdict)
