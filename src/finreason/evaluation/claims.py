"""The papers' claims, each as a statement about an effect in the per-item results."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from finreason.evaluation.items import Contrast, ItemResults, Name, weighted_sum
from finreason.evaluation.stats import Effect, paired_effect, seed_effect

# A gain of less than two points counts as none.
EQUIVALENCE_MARGIN = 0.02
ABANDONED_SHARE = 0.05


class Measure(NamedTuple):
    name: str
    margin: float  # the least effect that would matter, which stands in where the paper gives no figure


MEASURES = {
    "right": Measure("accuracy", EQUIVALENCE_MARGIN),
    "unparsed": Measure("parse error rate", 0.01),
    "steps": Measure("steps a program", 0.05),
    "drift": Measure("share of picks that differ from SFT's", 0.02),
    "cost": Measure("log ratio of CPU time", float(np.log(1.25))),
    "pulls": Measure("share of the last window's pulls", ABANDONED_SHARE),
}
# Each finding's paper.
FINDINGS = {
    "prompts": "Yadav et al.",
    "dialogue": "Yadav et al.",
    "strong": "Kim et al.",
    "weak": "Kim et al.",
    "bandit": "Kim et al.",
}
STARTS = ("zero_shot", "untrained", "sft")


class Claim(NamedTuple):
    finding: str
    text: str
    statistic: str
    effects: Callable[[], list[Effect]]  # all must hold
    measure: str
    systems: Sequence[Name] = ()
    treated: Sequence[Name] = ()  # must have moved their models
    paper_effect: float = np.nan
    above: bool = True
    threshold: float = 0
    control: Contrast | None = None  # the method against more SFT

    @property
    def claimed(self) -> float:
        """The effect that a replication must not rule out."""
        side = 1 if self.above else -1
        is_claimed = side * (self.paper_effect - self.threshold) > 0
        return self.paper_effect if is_claimed else self.threshold + side * MEASURES[self.measure].margin


def claims_in(results: ItemResults) -> list[Claim]:
    """For each model and setting. A claim's primary setting comes first."""
    return [*_yadav(results), *_strong(results), *_weak(results), *_bandit(results)]


def _compared(
    results: ItemResults, finding: str, text: str, statistic: str, *contrasts: Contrast, measure: str = "right"
) -> Claim:
    def effects() -> list[Effect]:
        return [results.effect(contrast, measure) for contrast in contrasts]

    systems = list(dict.fromkeys(name for contrast in contrasts for name in contrast))
    treated = [name for name in systems if name.system.partition("-")[0] not in STARTS]
    quoted = min(_quoted(results, contrasts), default=np.nan) if measure == "right" else np.nan
    return Claim(finding, text, statistic, effects, measure, systems, treated, quoted)


def _quoted(results: ItemResults, contrasts: Sequence[Contrast]) -> list[float]:
    sums = (sum(weight * results.figure(name, "paper_accuracy") for name, weight in own.items()) for own in contrasts)
    return [effect for effect in sums if not np.isnan(effect)]


def _less(model: str, setting: str, first: str, second: str, weight: float = 1) -> Contrast:
    return {Name(model, first, setting): weight, Name(model, second, setting): -weight}


def _yadav(results: ItemResults) -> Iterator[Claim]:
    prompts, claim = partial(_compared, results, "prompts"), partial(_compared, results, "dialogue")
    for model in results.models("dialogue", "hybrid"):
        less = partial(_less, model, "own")
        hybrid = less("zero_shot-hybrid", "zero_shot-final_answer")
        yield prompts("The hybrid prompt beats the final-answer one", "hybrid less final answer, zero-shot", hybrid)
        if not results.has(Name(model, "sft", "own")):
            continue
        calculation = less("sft", "sft-final_answer")
        yield prompts("A calculation beats a direct answer", "calculation less final answer, after SFT", calculation)
        yield prompts("SFT beats zero-shot", "SFT less zero-shot", less("sft", "zero_shot"))
        dpo = less("dpo", "sft")
        yield claim("DPO beats SFT", "DPO less SFT", dpo)._replace(control=less("dpo", "sft_continued"))
        yield claim("DPO cuts parse errors", "DPO less SFT", dpo, measure="unparsed")._replace(above=False)
        yield claim("DPO lengthens programs", "DPO less SFT", dpo, measure="steps")
        yield claim("Iterative DPO beats DPO", "two rounds less one", less("idpo", "dpo"))
        longer = less("idpo", "dpo_long")
        yield claim("Iterative DPO beats DPO at equal steps", "two rounds less one of twice the steps", longer)
        rounds = {Name(model, run, "own"): weight for run, weight in (("dpo", -1.0), ("idpo", 2.0), ("idpo3", -1.0))}
        yield claim("Further rounds of DPO gain less", "the second round's gain less the third's", rounds)
        rivals = [less("ldpo", other) for other in ("sft", "dpo", "idpo")]
        yield claim(
            "Length-regularised DPO is shortest",
            "LDPO less the shortest of SFT, DPO and iDPO",
            *rivals,
            measure="steps",
        )._replace(above=False)
        yield claim(
            "Length-regularised DPO is most accurate", "LDPO less the best of SFT, DPO and iDPO", *rivals
        )._replace(control=less("ldpo", "sft_continued"))


def _strong(results: ItemResults) -> Iterator[Claim]:
    claim = partial(_compared, results, "strong")
    for pools, model in product(("hard", "paper"), results.models("strong")):
        less, first_runs = partial(_less, model, pools), [Name(model, f"{own}-001", pools) for own in ("ppo", "grpo")]
        start = results.start_of(first_runs[0])
        gains = [less(f"{method}-{run}", start) for method in ("ppo", "grpo") for run in ("001", "002")]
        yield claim(
            "RL does not beat SFT on the strong ranker", "the best of PPO and GRPO, runs 001 and 002, less SFT", *gains
        )._replace(
            above=False,
            threshold=EQUIVALENCE_MARGIN,
            paper_effect=max(_quoted(results, gains), default=np.nan),
            treated=first_runs,
        )
        drift = partial(_drift, results, Name(model, start, pools))
        statistic = "GRPO less PPO, over runs 001 and 002"
        yield Claim("strong", "PPO is steadier than GRPO", statistic, drift, "drift", first_runs, first_runs)
        longer = less("grpo-002", "grpo-001")
        yield claim("GRPO degrades with longer training", "run 002 less run 001", longer)._replace(above=False)
        timed = [Name(model, f"{method}-002", pools) for method in ("ppo", "grpo")]
        statistic = "PPO over GRPO, for the same questions, run 002"
        cost = partial(_cost, results, *timed)
        yield Claim("strong", "GRPO is cheaper than PPO", statistic, cost, "cost", timed, first_runs)


def _drift(results: ItemResults, start: Name) -> list[Effect]:
    def changed(system: str) -> pd.DataFrame:
        picks = (results.items(name, "pick") for name in (start._replace(system=system), start))
        return weighted_sum(zip((1, -1), picks, strict=True)).ne(0).astype(float)

    weights = product((("grpo", 0.5), ("ppo", -0.5)), ("001", "002"))
    return [paired_effect(weighted_sum((weight, changed(f"{method}-{run}")) for (method, weight), run in weights))]


def _cost(results: ItemResults, ppo: Name, grpo: Name) -> list[Effect]:
    return [seed_effect((results.cpu_seconds(ppo) / results.cpu_seconds(grpo)).map(np.log))]


def _weak(results: ItemResults) -> Iterator[Claim]:
    def gain(model: str, pools: str, run: str, weight: float = 1) -> Contrast:
        return _less(model, pools, run, results.start_of(Name(model, run, pools)), weight)

    claim = partial(_compared, results, "weak")
    for pools, model, method in product(("hard", "paper"), results.models("weak"), ("rloo", "dpo")):
        name, run = method.upper(), f"{method}-001"
        own, control = gain(model, pools, run), _less(model, pools, run, "sft_continued-001")
        yield claim(f"{name} lifts the weak ranker", f"{name} less its start", own)._replace(control=control)
        for other in results.models("strong"):
            # Harming the strong ranker more than the weak one is no lift.
            yield claim(
                f"{name} lifts the weak ranker more than the strong one",
                "the weak one's gain, or that less the strong one's if lower",
                own,
                own | gain(other, pools, run, weight=-1),
            )


def _bandit(results: ItemResults) -> Iterator[Claim]:
    if (runs := results.bandit) is not None:
        shares = runs.loc[runs["arm"] == "random", "share_of_last_pulls"]
        claim = Claim(
            "bandit", "The bandit abandons the random arm", "that arm's", lambda: [seed_effect(shares)], "pulls"
        )
        yield claim._replace(above=False, threshold=ABANDONED_SHARE)
