"""The table of verdicts: each claim's effect, whether its method had a fair trial, and what follows."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from finreason.evaluation.claims import FINDINGS, MEASURES, Claim, claims_in
from finreason.evaluation.items import ItemResults, Name, NotRun
from finreason.evaluation.parts import DECIMALS
from finreason.evaluation.stats import Effect, Judgement, holm, judge_claim

CHANCE = 1 / 8
COLUMNS = [
    *("paper", "claim", "paper_effect", *Judgement._fields, "model", "setting", "primary", "finding", "statistic"),
    *("holds_if", "claimed", "detectable", "p_holm", "n", "blind_accuracy", "note"),
]


def claims_table(results: Sequence[Path], source: Mapping[str, str]) -> pd.DataFrame:
    """One `primary` row a claim, and under it one for each further model and kind of pool."""
    items = ItemResults(results)
    table = pd.DataFrame([_row(items, claim) for claim in claims_in(items)], columns=COLUMNS)
    table["primary"] = ~table["claim"].duplicated()
    table["p_holm"] = holm(table["p_value"].where(table["verdict"] != "untested")[table["primary"]])
    # Rounding must not make one 0.
    table[["p_value", "p_holm"]] = table[["p_value", "p_holm"]].astype(float).clip(lower=10**-DECIMALS)
    if source["data"] == "sample":
        table["note"] = ("DEMO, not a reproduction; " + table["note"]).str.removesuffix("; ")
    return table.iloc[np.argsort(pd.factorize(table["claim"])[0], kind="stable")].assign(**source)


def _row(items: ItemResults, claim: Claim) -> dict[str, object]:
    setting = claim.systems[0].setting if claim.systems else ""
    blind = (Name("none", method, setting) for method in ("chance", "calculator", "learned_blind"))
    row = {
        "paper": FINDINGS[claim.finding],
        "claim": claim.text,
        "paper_effect": claim.paper_effect,
        "model": " and ".join(dict.fromkeys(name.model for name in claim.systems)),
        "setting": setting,
        "finding": claim.finding,
        "statistic": f"{MEASURES[claim.measure].name}: {claim.statistic}",
        "holds_if": f"{'above' if claim.above else 'below'} {claim.threshold:g}",
        "claimed": claim.claimed,
        "blind_accuracy": max((items.figure(name, "accuracy") for name in blind if items.has(name)), default=np.nan),
    }
    try:
        effects = claim.effects()
    except NotRun as missing:
        return row | {"seeds": 0, "verdict": "untested", "note": f"{missing} was not run"}
    found = judge_claim(effects, claim.threshold, claim.claimed, above=claim.above)
    if faults := list(dict.fromkeys(_why_untested(items, claim))):
        found = found._replace(verdict="untested")
    notes = faults or _remarks(items, claim, effects, found)
    figures = {**found._asdict(), "detectable": max(effect.detectable() for effect in effects)}
    finite = {name: value for name, value in figures.items() if value not in (np.inf, -np.inf)}
    return row | finite | {"n": str(min(effect.n or 0 for effect in effects) or ""), "note": "; ".join(notes)}


def _why_untested(items: ItemResults, claim: Claim) -> Iterator[str]:
    for name in claim.treated:
        if name not in items.trials:
            yield "no sweep is on record to show that the methods moved their models"
        elif not items.trials[name]["moved"]:
            yield f"{name.system} did not move {name.model} from {items.trials[name]['compared_with']}"
    is_ranking = claim.treated and claim.systems[0].setting != "own"
    if is_ranking and all(items.figure(name, "ci_low") <= CHANCE for name in claim.systems):
        yield "the rankers are no better than chance, before and after"


def _remarks(items: ItemResults, claim: Claim, effects: Sequence[Effect], found: Judgement) -> Iterator[str]:
    if np.isinf(found.ci_low):
        yield "an interval needs more seeds or pages"
        return
    if found.verdict == "supported" and (claim.paper_effect < found.ci_low or claim.paper_effect > found.ci_high):
        yield "the paper's effect is outside the interval"
    with_endless_seeds = max(effect._replace(error=effect.page_error).detectable() for effect in effects)
    if found.verdict == "inconclusive" and abs(claim.paper_effect - claim.threshold) < with_endless_seeds:
        yield "the paper's effect is too small for this many items"
    if found.verdict == "supported" and claim.control:
        if not all(map(items.has, claim.control)):
            yield "the control was not run"
        else:
            low, high = items.effect(claim.control, claim.measure).interval()
            outcome = "also beats" if low > 0 else "loses to" if high < 0 else "is not shown to beat"
            yield f"it {outcome} the control, which is more SFT"
    if any(items.trials[name]["at_end_of_range"] for name in claim.treated):
        yield "a chosen value is at an end of its sweep"
